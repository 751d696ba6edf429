//! The runtime Secret: who may write it, and what we last wrote.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;

use super::loops::{keys_read_as_variables, secrets_read_by, way_back};
use super::observed::{Observed, Sources};
use crate::api::names::{self, label};
use crate::api::{ConfigGate, InventoryEntry, Kind, Mode, OnRefusal};
use crate::check::deciding_gate;
use crate::cluster::{controller_of, owning_instance};
use crate::revision::Listed;
use crate::source::Stored;

/// Why a gate is not the one in charge of its runtime Secret.
pub struct Conflict {
    pub cause: String,
    /// Whether another gate or controller looks after the Secret.
    pub is_in_other_hands: bool,
}

pub fn conflict(observed: &Observed<'_>) -> Option<Conflict> {
    let gate = observed.gate;
    match gate.spec.mode {
        Mode::Direct => {
            let other = other_writer(observed);
            let is_in_other_hands = other.is_some();
            let cause =
                other.or_else(|| foreign(observed)).or_else(|| overwritten_input(observed))?;
            Some(Conflict {
                cause: format!("Secret {} {cause}", gate.secret_name()),
                is_in_other_hands,
            })
        }
        Mode::Guard => None,
        Mode::Operator => {
            let instance = gate.instance().unwrap_or_default();
            let other = deciding_gate(observed.decoded_gates(), instance)
                .filter(|deciding| deciding.uid() != gate.uid())?;
            let cause = format!("ConfigGate {} decides for Instance {instance}", other.name_any());
            Some(Conflict { cause, is_in_other_hands: true })
        }
    }
}

/// Whether we may write the runtime Secret. It can be asked of a paused gate too, whose inputs are
/// unknown.
pub fn may_write(observed: &Observed<'_>) -> bool {
    observed.gate.spec.mode == Mode::Direct && conflict(observed).is_none()
}

fn foreign(Observed { gate, inputs, .. }: &Observed<'_>) -> Option<String> {
    let secret = inputs.as_ref().ok()?.runtime_secret.as_ref()?;
    (!is_ours(gate, &secret.metadata) && !gate.adopts())
        .then(|| "was not made by this gate: set target.adopt to take it over".to_owned())
}

/// Says why, if a promotion would overwrite one of the gate's own inputs. That is harmless as long
/// as it writes the same data back.
fn overwritten_input(observed: &Observed<'_>) -> Option<String> {
    let Sources::Direct(inputs) = &observed.inputs.as_ref().ok()?.sources else { return None };
    let files = inputs.desired().next().map(|it| it.bundle().files());
    let is_harmless = match files {
        Some(files) => observed.runtime_secret().is_some_and(|secret| secret.data == *files),
        None => observed.gate.spec.on_refusal == OnRefusal::Hold && observed.gate.pin().is_none(),
    };
    if is_harmless {
        return None;
    }
    let gates = Vec::from_iter(observed.decoded_gates());
    let dropped_variable = || {
        let (files, secret) = (files?, observed.runtime_secret()?);
        let mut keys = keys_read_as_variables(observed.gate, secret.name());
        let key = keys.find(|key| secret.data.contains_key(*key) && !files.contains_key(*key))?;
        Some(format!("has the key {key} that check.env reads"))
    };
    let way =
        way_back(observed.gate, &inputs.referenced_secrets, &gates).or_else(dropped_variable)?;
    Some(format!("{way}, so a promotion would overwrite it: choose another target.secretName"))
}

fn other_writer(observed: &Observed<'_>) -> Option<String> {
    let (gate, secret) = (observed.gate, observed.runtime_secret().map(|it| &it.metadata));
    if let Some(instance) = secret.and_then(owning_instance) {
        return Some(format!("is the operator's, for Instance {instance}: use mode Operator"));
    }
    if let Some(owner) = secret.and_then(controller_of) {
        return Some(format!(
            "is kept by {} {}, which would write it back",
            owner.kind, owner.name
        ));
    }
    // Creation times have whole seconds. Within one, the gate that wrote the Secret is the older.
    let seniority = |gate: &ConfigGate| {
        let wrote_it = secret.is_some_and(|secret| is_ours(gate, secret));
        (gate.creation_timestamp(), !wrote_it, gate.name_any())
    };
    let name = gate.secret_name();
    let mut rivals = observed.decoded_gates().filter(|other| other.serving_key() == name);
    let older = rivals.find(|other| seniority(other) < seniority(gate))?;
    Some(format!("is the target of the older ConfigGate {}", older.name_any()))
}

/// The label identifies the Secret even for a gate that was restored from a backup. The UID
/// identifies it after an edit that dropped the label.
fn is_ours(gate: &ConfigGate, secret: &ObjectMeta) -> bool {
    has_label_of(gate, secret)
        .unwrap_or_else(|| inventory(gate).iter().any(|it| Some(&it.uid) == secret.uid.as_ref()))
}

/// `None` if the Secret has the label of no gate.
pub fn has_label_of(gate: &ConfigGate, secret: &ObjectMeta) -> Option<bool> {
    Some(*secret.labels.as_ref()?.get(label::GATE)? == names::label_value(&gate.name_any()))
}

/// Whether a Secret that the gate has no record of writing is what its pods start with.
pub fn is_meant_for(gate: &ConfigGate, secret: &ObjectMeta) -> bool {
    is_ours(gate, secret) || (gate.adopts() && gate.spec.check.workload.is_some())
}

/// Pruning spares a Secret that has become someone else's, or that the gate takes files from.
pub fn may_delete(gate: &ConfigGate, secret: &ObjectMeta) -> bool {
    let is_input = secrets_read_by(gate).any(|name| Some(name) == secret.name.as_deref());
    is_ours(gate, secret) && owning_instance(secret).is_none() && !is_input
}

/// The Secrets that a gate may have written.
pub fn secrets_written_by(gate: &ConfigGate) -> Vec<String> {
    former_entries(gate).map(|entry| entry.name.clone()).chain([gate.secret_name()]).collect()
}

fn inventory(gate: &ConfigGate) -> &[InventoryEntry] {
    gate.status.as_ref().map_or(&[], |status| &status.inventory)
}

pub fn current_entry(gate: &ConfigGate) -> Option<&InventoryEntry> {
    inventory(gate).iter().find(|entry| entry.name == gate.secret_name())
}

/// The runtime Secrets from before a change of `target.secretName`.
pub fn former_entries(gate: &ConfigGate) -> impl Iterator<Item = &InventoryEntry> {
    inventory(gate).iter().filter(|entry| entry.name != gate.secret_name())
}

pub fn entry(name: String, secret: &ObjectMeta, files_digest: String) -> InventoryEntry {
    let uid = secret.uid.clone().unwrap_or_default();
    InventoryEntry { kind: Kind::Secret.to_string(), name, uid, files_digest }
}

/// The newest revision, unless later files went into service and could not be stored.
pub fn revision_in_service<'a>(observed: &'a Observed<'_>) -> Option<&'a Listed> {
    let (shelf, secret) = (observed.shelf()?, observed.runtime_secret());
    let written = match observed.gate.spec.mode {
        Mode::Operator => {
            secret.filter(|it| it.editor().is_none()).map(|it| it.files().digest().to_string())
        }
        _ => LastWrite::of(observed.gate, secret).map(|last| last.files_digest().to_owned()),
    };
    written.map_or(shelf.newest(), |digest| shelf.newest_with(&digest))
}

/// What a gate last wrote to its runtime Secret.
pub struct LastWrite {
    pub digest: String,
    pub entry: InventoryEntry,
    /// Says so if someone has edited or deleted the Secret since.
    pub drift: Option<String>,
}

impl LastWrite {
    /// The Secret's own annotation records a write that the status missed, as after a crash.
    pub fn of(gate: &ConfigGate, secret: Option<&Stored>) -> Option<Self> {
        let name = gate.secret_name();
        let applied = gate.status.as_ref().and_then(|status| status.applied_digest.clone());
        let in_status = current_entry(gate).cloned().zip(applied);
        let annotated = secret.filter(|it| is_ours(gate, &it.metadata)).and_then(|secret| {
            let (digest, files) = secret.promotion()?;
            Some((entry(name.clone(), &secret.metadata, files.to_owned()), digest.to_owned()))
        });
        let files = secret.map(|secret| secret.files().digest().to_string());
        let mut records = in_status.iter().chain(&annotated).cloned();
        if let Some((entry, digest)) = records.find(|it| Some(&it.0.files_digest) == files.as_ref())
        {
            return Some(Self { digest, entry, drift: None });
        }
        let what = if secret.is_some() { "edited" } else { "deleted" };
        let drift = Some(format!("Secret {name} was {what}"));
        in_status.or(annotated).map(|(entry, digest)| Self { digest, entry, drift })
    }

    pub fn files_digest(&self) -> &str {
        &self.entry.files_digest
    }

    pub fn inventory(&self, gate: &ConfigGate) -> Vec<InventoryEntry> {
        former_entries(gate).chain([&self.entry]).cloned().collect()
    }
}
