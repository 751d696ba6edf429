//! The caches from which a gate's check history is read.

use k8s_openapi::jiff::Timestamp;
use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};

use super::attempt::reported_obstacle;
use super::history::StoredChecks;
use super::staleness::Surroundings;
use super::{Attempt, CheckHistory, stored_list};
use crate::api::names::{self, annotation, label};
use crate::api::{ConfigGate, ConfigValidation, Mode, Workload};
use crate::candidate::Comparison;
use crate::cluster::{Cache, PodKind, ServingPod, controller_uid};

/// A gate as its watch shows it. One that can't be decoded must not stop the watch.
pub type StoredGate = DeserializeGuard<ConfigGate>;
pub type StoredValidation = DeserializeGuard<ConfigValidation>;

/// Every replica keeps these, since each answers the webhook.
pub struct GateCaches {
    /// Indexed by `ConfigGate::serving_key`.
    pub gates: Cache<StoredGate>,
    /// Indexed by the UID of the gate, and by the check's id.
    pub validations: Cache<StoredValidation>,
    /// The gates' pods, under the same keys.
    pub serving_pods: Cache<ServingPod>,
}

impl Default for GateCaches {
    fn default() -> Self {
        let gate_keys = |gate: &StoredGate| gate.0.iter().map(ConfigGate::serving_key).collect();
        let validation_keys = |validation: &StoredValidation| {
            let check_id = validation.0.iter().map(ConfigValidation::check_id);
            check_id.chain(controller_uid(validation.meta())).map(str::to_owned).collect()
        };
        Self {
            gates: Cache::default().indexed_by(gate_keys),
            validations: Cache::default().indexed_by(validation_keys),
            serving_pods: Cache::default()
                .indexed_by(|pod: &ServingPod| pod.keys().cloned().collect()),
        }
    }
}

impl GateCaches {
    pub fn history<'a>(&self, gate: &'a ConfigGate, now: Timestamp) -> CheckHistory<'a> {
        CheckHistory::of(gate, self.checks(gate), &[], now)
    }

    pub(crate) fn checks(&self, gate: &ConfigGate) -> StoredChecks {
        let namespace = gate.namespace().unwrap_or_default();
        let owned = self.validations.lookup(&namespace, &gate.uid().unwrap_or_default());
        let owned = owned.iter().filter_map(|stored| stored.0.as_ref().ok());
        let source_map = |validation: &ConfigValidation| {
            validation
                .uid()
                .zip(validation.annotations().get(annotation::SOURCE_MAP_DIGEST).cloned())
        };
        let services = |validation: &ConfigValidation| {
            let list = validation.annotations().get(annotation::SERVICES)?;
            validation.uid().zip(stored_list::decode(list))
        };
        let comparison = |validation: &ConfigValidation| {
            let stored = validation.annotations().get(annotation::COMPARISON);
            validation.uid().zip(stored.map(|_| Comparison::decode(stored)))
        };
        let obstacle = |validation: &ConfigValidation| {
            validation.uid().zip(reported_obstacle(validation, Timestamp::now()).cloned())
        };
        let pods = self.serving_pods.lookup(&namespace, &gate.serving_key());
        StoredChecks {
            attempts: owned.clone().filter_map(|it| Attempt::of(it, gate)).collect(),
            surroundings: Surroundings {
                services_then: owned.clone().filter_map(services).collect(),
                comparisons: owned.clone().filter_map(comparison).collect(),
                ..Surroundings::default()
            },
            obstacles: owned.clone().filter_map(obstacle).collect(),
            source_maps: owned.filter_map(source_map).collect(),
            serving: pods.iter().flat_map(|pod| pod.images.clone()).collect(),
        }
    }

    pub(crate) fn pod_kinds(&self, gate: &ConfigGate) -> Vec<PodKind> {
        let pods =
            self.serving_pods.lookup(&gate.namespace().unwrap_or_default(), &gate.serving_key());
        let of_instance =
            || format!("StatefulSet/{}", names::stateful_set(gate.instance().unwrap_or_default()));
        let named = gate.spec.source.workload.as_ref().or(gate.spec.check.workload.as_ref());
        let workload = named.map_or_else(of_instance, Workload::key);
        PodKind::merge(pods.iter().filter_map(|pod| pod.kind_beside(&workload)))
    }

    /// The one gate that decides on the operator's writes for an Instance.
    pub fn operator_gate(&self, namespace: &str, instance: &str) -> Option<ConfigGate> {
        let gates = self.gates.decoded(namespace, |gate| gate.instance() == Some(instance));
        deciding_gate(&gates, instance).cloned()
    }

    pub async fn filled(&self) {
        tokio::join!(self.gates.filled(), self.validations.filled(), self.serving_pods.filled());
    }
}

/// The gate in mode `Operator` that decides for an Instance: the oldest that a person made, or else
/// the automatic one.
pub fn deciding_gate<'a>(
    gates: impl IntoIterator<Item = &'a ConfigGate>,
    instance: &str,
) -> Option<&'a ConfigGate> {
    let eligible = gates.into_iter().filter(|gate| {
        gate.spec.mode == Mode::Operator
            && gate.instance() == Some(instance)
            && gate.metadata.deletion_timestamp.is_none()
    });
    eligible.min_by_key(|gate| {
        (gate.labels().contains_key(label::AUTOMATIC), gate.creation_timestamp(), gate.name_any())
    })
}
