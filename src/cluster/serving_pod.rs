//! The little that we keep of a Pod that may mount a runtime Secret.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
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
    pub(crate) workload: Option<String>,
    /// The value of the annotation by which a rollout restarts pods.
    pub(crate) rollout: Option<String>,
    /// When the first of its running containers started.
    started: Option<Timestamp>,
    pub(crate) ready_since: Option<Timestamp>,
    pub(crate) kind: Option<PodKind>,
}

impl ServingPod {
    /// Its kind, as seen from the gate's own workload.
    pub(crate) fn kind_beside(&self, workload: &str) -> Option<PodKind> {
        let is_foreign = self.workload.as_ref().is_some_and(|own| own != workload);
        self.kind.clone().map(|kind| PodKind { is_foreign, ..kind })
    }

    /// Whether it was created after this time, and so has never read an earlier config.
    pub(crate) fn is_younger_than(&self, time: Timestamp) -> bool {
        self.metadata.creation_timestamp.as_ref().is_some_and(|created| created.0 > time)
    }

    pub(crate) fn has_run_since_before(&self, time: Timestamp) -> bool {
        self.started.is_some_and(|started| started < time)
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
        let mut conditions = pod.status.iter().flat_map(|it| it.conditions.iter().flatten());
        let ready = conditions.find(|it| it.type_ == "Ready" && it.status == "True");
        let ready_since = ready.and_then(|it| Some(it.last_transition_time.as_ref()?.0));
        let ObjectMeta { name, namespace, uid, resource_version, creation_timestamp, .. } =
            pod.metadata;
        let (is_deleted, mut annotations) = (
            pod.metadata.deletion_timestamp.is_some(),
            pod.metadata.annotations.unwrap_or_default(),
        );
        let spec = pod.spec.unwrap_or_default();
        let mut secrets = BTreeSet::new();
        for volume in spec.volumes.into_iter().flatten() {
            secrets.extend(volume.secret.and_then(|secret| secret.secret_name));
            let projections = volume.projected.and_then(|projected| projected.sources);
            secrets.extend(projections.into_iter().flatten().filter_map(|p| Some(p.secret?.name)));
        }
        let statuses = pod.status.and_then(|status| status.container_statuses).unwrap_or_default();
        let running = statuses.iter().filter_map(|it| it.state.as_ref()?.running.as_ref());
        let started = running.filter_map(|it| Some(it.started_at.as_ref()?.0)).min();
        let images = spec.containers.into_iter().filter_map(|container| {
            let status = statuses.iter().find(|status| status.name == container.name)?;
            let serves = !is_deleted && !status.image_id.is_empty();
            serves.then_some((container.image?, status.image_id.clone()))
        });
        Self {
            metadata: ObjectMeta {
                name,
                namespace,
                uid,
                resource_version,
                creation_timestamp,
                ..ObjectMeta::default()
            },
            secrets,
            workload,
            kind,
            images: images.collect(),
            refreshed: annotations.remove(annotation::REFRESH),
            rollout: annotations.remove(annotation::ROLLOUT),
            started,
            ready_since,
        }
    }
}
