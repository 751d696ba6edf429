//! What a gate last wrote to its runtime Secret.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::claim::is_ours;
use super::inventory;
use crate::api::names::annotation;
use crate::api::{ConfigGate, InventoryEntry, Kind, Reason};
use crate::controller::gate::report::{Note, Report};
use crate::source::Stored;

pub(super) fn recorded(gate: &ConfigGate) -> Option<&InventoryEntry> {
    inventory(gate).iter().find(|entry| entry.name == gate.secret_name())
}

/// What we last wrote, and what has happened to it since.
pub struct Record {
    pub digest: String,
    entry: InventoryEntry,
    pub drift: Option<String>,
}

/// The Secret's own annotation knows of a write that the status has missed.
pub fn record(gate: &ConfigGate, runtime: Option<&Stored>) -> Option<Record> {
    let name = gate.secret_name();
    let files_digest = runtime.map(|secret| secret.files().digest().to_string());
    let stored =
        recorded(gate).cloned().zip(gate.status.as_ref().and_then(|it| it.applied_digest.clone()));
    let annotated = runtime.filter(|secret| is_ours(gate, &secret.metadata)).and_then(|secret| {
        let (digest, files) =
            secret.metadata.annotations.as_ref()?.get(annotation::PROMOTED)?.split_once(',')?;
        Some((entry(&name, &secret.metadata, files), digest.to_owned()))
    });
    let is_intact =
        |(entry, _): &(InventoryEntry, String)| Some(&entry.files_digest) == files_digest.as_ref();
    if let Some((entry, digest)) = stored.iter().chain(&annotated).find(|it| is_intact(it)).cloned()
    {
        return Some(Record { digest, entry, drift: None });
    }
    let drift =
        Some(format!("Secret {name} was {}", if runtime.is_some() { "edited" } else { "deleted" }));
    stored.map(|(entry, digest)| Record { digest, entry, drift })
}

impl Record {
    /// For a gate that can't promote now.
    pub fn tell(self, gate: &ConfigGate, report: &mut Report) {
        if let Some(drift) = self.drift.filter(|_| report.reason != Reason::Checking) {
            let message = format!("{drift}, and can't be repaired while the gate is held");
            report.message = format!("{}; {message}", report.message);
            report.notes.push(Note::degraded(Reason::CannotRepair, message));
        }
        let former = inventory(gate).iter().filter(|entry| entry.name != self.entry.name).cloned();
        report.inventory = Some(former.chain([self.entry.clone()]).collect());
        report.applied = Some(self.digest);
    }
}

pub(super) fn entry(name: &str, secret: &ObjectMeta, files_digest: &str) -> InventoryEntry {
    InventoryEntry {
        kind: Kind::Secret.to_string(),
        name: name.to_owned(),
        uid: secret.uid.clone().unwrap_or_default(),
        files_digest: files_digest.to_owned(),
    }
}
