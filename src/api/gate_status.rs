//! What a gate reports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Condition, Finding, HeldObject, Pin, Reason, RevisionEntry, RolloutStatus, Verdict, is_default,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigGateStatus {
    /// The generation of the spec that this status speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready always; Reconciling, Stalled and the others where they apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The digest of the latest candidate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempted_digest: Option<String>,
    /// The digest of the candidate that is in service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied_digest: Option<String>,
    /// What was found in the latest candidate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The validations that are kept, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<HistoryEntry>,
    /// The revisions that are stored, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<RevisionEntry>,
    /// The first 100 of the changed objects that stay as they were last promoted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<HeldObject>,
    /// Set while the annotation `haproxy-preflight.dev/pin` names a revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    /// How far the pods have followed the last promotion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutStatus>,
    /// The runtime Secrets that this gate wrote and looks after.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inventory: Vec<InventoryEntry>,
    /// In mode Operator: a fingerprint of the referenced Secrets and ConfigMaps that the operator has caught up with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_references: Option<String>,
    /// True while resources of the operator may carry an Error that this gate wrote.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors_reported: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The ConfigValidation's name.
    pub validation: String,
    /// The candidate's digest.
    pub digest: String,
    /// Absent while the check runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The cause of the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    /// When the check was asked for.
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InventoryEntry {
    /// Always Secret.
    pub kind: String,
    /// The Secret's name.
    pub name: String,
    /// The Secret's UID.
    pub uid: String,
    /// The digest of the files alone, by which drift is noticed.
    pub files_digest: String,
}
