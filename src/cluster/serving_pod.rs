//! The little that we keep of a Pod that may mount a runtime Secret.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use serde::Deserialize;

use super::{PodKind, controller_of};
use crate::api::names::annotation;

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = Pod)]
#[serde(from = "Pod")]
pub struct ServingPod {
    metadata: ObjectMeta,
    pub secrets: BTreeSet<String>,
    /// Each running container's image as the spec names it, and the image that it runs.
    pub images: BTreeSet<(String, String)>,
    /// The value of the annotation that last refreshed its volumes.
    pub refreshed: Option<String>,
    /// Such as `Deployment/edge`.
    workload: Option<String>,
    pub(crate) kind: Option<PodKind>,
}

impl ServingPod {
    /// Its kind, as seen from the gate's own workload.
    pub(crate) fn kind_beside(&self, workload: &str) -> Option<PodKind> {
        let is_foreign = self.workload.as_ref().is_some_and(|own| own != workload);
        self.kind.clone().map(|kind| PodKind { is_foreign, ..kind })
    }

    /// What a gate can know the pod by: see `ConfigGate::serving_key`.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.secrets.iter().chain(&self.workload)
    }
}

impl From<Pod> for ServingPod {
    fn from(pod: Pod) -> Self {
        let kind = PodKind::of(&pod);
        let workload =
            controller_of(&pod.metadata).map(|owner| match owner.name.rsplit_once('-') {
                // A Deployment names each ReplicaSet after itself and the hash of its template.
                Some((deployment, _)) if owner.kind == "ReplicaSet" => {
                    format!("Deployment/{deployment}")
                }
                _ => format!("{}/{}", owner.kind, owner.name),
            });
        let ObjectMeta {
            name, namespace, resource_version, deletion_timestamp, annotations, ..
        } = pod.metadata;
        let spec = pod.spec.unwrap_or_default();
        let mut secrets = BTreeSet::new();
        for volume in spec.volumes.into_iter().flatten() {
            secrets.extend(volume.secret.and_then(|secret| secret.secret_name));
            let projections = volume.projected.and_then(|projected| projected.sources);
            secrets.extend(projections.into_iter().flatten().filter_map(|p| Some(p.secret?.name)));
        }
        let statuses = pod.status.and_then(|status| status.container_statuses).unwrap_or_default();
        let images = spec.containers.into_iter().filter_map(|container| {
            let status = statuses.iter().find(|status| status.name == container.name)?;
            let serves = deletion_timestamp.is_none() && !status.image_id.is_empty();
            serves.then_some((container.image?, status.image_id.clone()))
        });
        Self {
            metadata: ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() },
            secrets,
            workload,
            kind,
            images: images.collect(),
            refreshed: annotations.and_then(|mut all| all.remove(annotation::REFRESH)),
        }
    }
}
