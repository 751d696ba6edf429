//! What a gate reports of its revisions, its pin and the objects that it holds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Culprit, Kind, Reason, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RevisionEntry {
    /// Counts the changes of the runtime Secret, from 1.
    pub number: u32,
    /// The digest of the candidate that was promoted or admitted.
    pub digest: String,
    /// When it went into service.
    pub time: Time,
    /// The first 20 of the objects that differ from the revision before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangedObject>,
    /// How many more objects differ.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_changes: u32,
    /// The earlier revision that a pin or a failed rollout has brought back as this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedObject {
    #[serde(flatten)]
    pub object: Culprit,
    /// What has happened to it.
    pub change: ChangeKind,
    /// The field manager that last wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ChangeKind {
    Added,
    Edited,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HeldObject {
    /// The object's kind.
    pub kind: Kind,
    /// The object's name.
    pub name: String,
    /// Set only for a Secret of another namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Why it is held, as one fixed word. With NameNotResolved it is not at fault.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// Why it is held, for people.
    pub message: String,
    /// Identifies the change that is held.
    pub version: String,
}

impl HeldObject {
    pub fn object(&self) -> Culprit {
        Culprit { namespace: self.namespace.clone(), ..Culprit::new(self.kind, &self.name) }
    }

    pub fn is_at_fault(&self) -> bool {
        self.reason != Reason::NameNotResolved
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pin {
    /// The revision that the annotation names.
    pub revision: u32,
    /// When the gate first saw the annotation.
    pub since: Time,
    /// Whether the revision is in service.
    #[serde(default, skip_serializing_if = "is_default")]
    pub served: bool,
    /// Short digests of the certificates that were already newer than the revision's at that time. The pin takes all others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped_certificates: Vec<String>,
}
