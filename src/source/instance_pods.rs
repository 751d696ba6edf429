//! The pods of an Instance: the one that its StatefulSet runs, and the one that its spec asks for.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Container;

use super::snapshot::{BuildResult, View};
use super::{Error, OperatorResource, Serving, env, setting};
use crate::api::Check;
use crate::api::names::annotation::CHECKSUM;
use crate::candidate::{Bundle, Candidate};
use crate::cluster::{PodKind, owning_instance};

pub struct InstancePods {
    /// The running pod, if there is one, and then the wanted one.
    pods: Vec<Serving>,
    /// The checksum that the operator puts on the pod template under `rolloutOnConfigChange`.
    pub(crate) checksum: Option<String>,
}

impl InstancePods {
    pub fn new(instance: &OperatorResource, running: Option<&StatefulSet>) -> Result<Self, Error> {
        let wanted = Serving::of_instance(instance)?;
        let own = running.filter(|set| owning_instance(&set.metadata) == Some(instance.name()));
        let running = own.and_then(haproxy_container).map(|container| wanted.running(container));
        let template = own.and_then(|set| set.spec.as_ref()?.template.metadata.as_ref());
        let checksum = template.and_then(|it| it.annotations.as_ref()?.get(CHECKSUM).cloned());
        Ok(Self { pods: running.into_iter().chain([wanted]).collect(), checksum })
    }

    /// The pod that serves, or the wanted one while there is none.
    pub(super) fn into_serving(self) -> Serving {
        self.pods.into_iter().next().unwrap_or_default()
    }

    /// The same pod with the image and env of a kind that really runs.
    pub(super) fn serving_as(&self, kind: &PodKind) -> Option<Serving> {
        Some(self.pods.last()?.running(kind.container("haproxy")?))
    }

    /// One candidate for each pod whose setting differs.
    pub(super) fn build(
        &self,
        view: View,
        check: &Check,
        files: &Bundle,
    ) -> BuildResult<Vec<Candidate>> {
        let files = env::with_ordered_entries(files.clone());
        let settings = self.pods.iter().map(|pod| setting::build(view, check, pod, &files));
        let mut settings = settings.collect::<BuildResult<Vec<_>>>()?;
        settings.dedup();
        Ok(settings.into_iter().map(|setting| Candidate::new(files.clone(), setting)).collect())
    }
}

pub fn haproxy_container(set: &StatefulSet) -> Option<&Container> {
    let pod = set.spec.as_ref()?.template.spec.as_ref()?;
    pod.containers.iter().find(|container| container.name == "haproxy")
}
