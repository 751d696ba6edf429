//! An Instance that the operator runs: the pod that serves now, and the one that it asks for.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Container;

use super::{Error, OperatorResource, Reader, Serving, env, resolve};
use crate::api::{Check, names};
use crate::candidate::{Bundle, Candidate};
use crate::cluster::owning_instance;

pub struct InstancePods {
    /// The running pod, if there is one, and then the wanted one.
    pods: Vec<Serving>,
}

impl InstancePods {
    pub async fn read(reader: &Reader, instance: &OperatorResource) -> Result<Self, Error> {
        let set = reader.get::<StatefulSet>(&names::stateful_set(instance.name())).await?;
        Self::new(instance, set.as_ref())
    }

    pub fn new(instance: &OperatorResource, running: Option<&StatefulSet>) -> Result<Self, Error> {
        let wanted = Serving::of_instance(instance)?;
        let own = running.filter(|set| owning_instance(&set.metadata) == Some(instance.name()));
        let running = own.and_then(haproxy_container).map(|container| wanted.running(container));
        Ok(Self { pods: running.into_iter().chain([wanted]).collect() })
    }

    /// The pod that serves, or the wanted one while there is none.
    pub(super) fn into_serving(self) -> Serving {
        self.pods.into_iter().next().unwrap_or_default()
    }

    /// The files with the running image and env, and then with the wanted ones if they differ.
    pub async fn candidates(
        &self,
        reader: &Reader,
        check: &Check,
        files: Bundle,
    ) -> Result<Vec<Candidate>, Error> {
        let files = env::with_ordered_entries(files);
        let mut settings = Vec::new();
        for pod in &self.pods {
            settings.push(resolve(reader, check, pod, &files, None).await?);
        }
        settings.dedup();
        Ok(settings.into_iter().map(|setting| Candidate::new(files.clone(), setting)).collect())
    }
}

pub fn haproxy_container(set: &StatefulSet) -> Option<&Container> {
    let pod = set.spec.as_ref()?.template.spec.as_ref()?;
    pod.containers.iter().find(|container| container.name == "haproxy")
}
