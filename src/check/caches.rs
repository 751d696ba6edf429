//! The caches from which a gate's ledger is read.

use k8s_openapi::jiff::Timestamp;
use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};

use super::{Attempt, CheckHistory};
use crate::api::{ConfigGate, ConfigValidation, Mode, names::label};
use crate::cluster::{Cache, ServingPod, is_owned_by};

/// Every replica keeps these, since each answers the webhook.
#[derive(Default)]
pub struct GateCaches {
    pub gates: Cache<DeserializeGuard<ConfigGate>>,
    pub validations: Cache<DeserializeGuard<ConfigValidation>>,
    pub serving_pods: Cache<ServingPod>,
}

impl GateCaches {
    pub fn ledger<'a>(&self, gate: &'a ConfigGate, now: Timestamp) -> CheckHistory<'a> {
        let namespace = gate.namespace().unwrap_or_default();
        let own = self.validations.select(&namespace, |v| is_owned_by(v.meta(), &gate.metadata));
        let attempts = own.iter().filter_map(|guard| Attempt::of(guard.0.as_ref().ok()?, gate));
        let secret = gate.secret_name();
        let pods = self.serving_pods.select(&namespace, |pod| pod.secrets.contains(&secret));
        let serving = pods.iter().flat_map(|pod| pod.images.clone()).collect();
        CheckHistory::new(gate, attempts.collect(), serving, now)
    }

    /// The one gate that decides on the operator's writes for an Instance: the oldest that a
    /// person made, or else the automatic one.
    pub fn operator_gate(&self, namespace: &str, instance: &str) -> Option<ConfigGate> {
        let gates = self.gates.decoded(namespace, |gate| {
            gate.spec.mode == Mode::Operator
                && gate.instance() == Some(instance)
                && gate.metadata.deletion_timestamp.is_none()
        });
        gates.into_iter().min_by_key(|gate| {
            (
                gate.labels().contains_key(label::AUTOMATIC),
                gate.creation_timestamp(),
                gate.name_any(),
            )
        })
    }

    pub async fn filled(&self) {
        tokio::join!(self.gates.filled(), self.validations.filled(), self.serving_pods.filled());
    }
}
