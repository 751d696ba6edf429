//! Whose the runtime Secret is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;

use super::inventory;
use crate::api::names::{self, label};
use crate::api::{ConfigGate, Kind, Reason};
use crate::cluster::{controller_of, owning_instance};
use crate::controller::gate::Pass;
use crate::controller::gate::report::Stop;
use crate::source::Stored;

/// Fails unless this gate is the Secret's one writer.
pub fn claim(pass: &Pass<'_>, runtime: Option<&Stored>) -> Result<(), Stop> {
    let (gate, name) = (pass.gate, pass.gate.secret_name());
    let runtime = runtime.map(|secret| &secret.metadata);
    let conflict = |cause: String| {
        Err(Stop::stalled(Reason::TargetConflict, format!("Secret {name} {cause}")))
    };
    if let Some(instance) = runtime.and_then(owning_instance) {
        return conflict(format!("is the operator's, for Instance {instance}: use mode Operator"));
    }
    if let Some(owner) = runtime.and_then(controller_of) {
        return conflict(format!(
            "is kept by {} {}, which would write it back",
            owner.kind, owner.name
        ));
    }
    // Creation times have whole seconds. Within one, the gate that wrote the Secret is the older.
    let rank = |gate: &ConfigGate| {
        (
            gate.creation_timestamp(),
            !runtime.is_some_and(|secret| is_ours(gate, secret)),
            gate.name_any(),
        )
    };
    let rivals = pass.context.records.gates.decoded(pass.reader.namespace(), |other| {
        other.secret_name() == name && rank(other) < rank(gate)
    });
    if let Some(older) = rivals.first() {
        pass.reader.depend_on(Kind::ConfigGate, &older.name_any());
        return conflict(format!("is the target of the older ConfigGate {}", older.name_any()));
    }
    if runtime.is_some_and(|secret| !is_ours(gate, secret)) && !gate.adopts() {
        return conflict("was not made by this gate: set target.adopt to take it over".to_owned());
    }
    Ok(())
}

/// By the gate's name, so that one restored from a backup knows its Secret; or by the Secret's
/// UID, so that an edit which drops the label is repaired.
pub(super) fn is_ours(gate: &ConfigGate, secret: &ObjectMeta) -> bool {
    match secret.labels.as_ref().and_then(|labels| labels.get(label::GATE)) {
        Some(maker) => *maker == names::label_value(&gate.name_any()),
        None => inventory(gate).iter().any(|entry| Some(&entry.uid) == secret.uid.as_ref()),
    }
}
