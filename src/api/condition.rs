//! Conditions, as kstatus reads them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reason;

/// In bytes. A status must fit into its object, whatever a message quotes.
const MESSAGE_LIMIT: usize = 8192;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about.
    #[serde(rename = "type")]
    #[schemars(with = "String")]
    pub type_: ConditionType,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// The cause, as one fixed word.
    #[schemars(with = "String")]
    pub reason: Reason,
    /// The cause, for people.
    pub message: String,
    /// The generation of the spec that it speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// When `status` last changed.
    pub last_transition_time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ConditionType {
    Ready,
    Reconciling,
    Stalled,
    Complete,
    DependenciesReady,
    Enforced,
    RenderMatches,
    /// HAProxy could not restart on the runtime Secret, or someone else has changed that Secret.
    Degraded,
    CertificateExpiring,
    /// With `rollout`: all pods were started on the applied revision, and are ready.
    Serving,
    /// There only while it is false.
    RevisionStored,
    /// Written by a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

impl Condition {
    pub fn find(conditions: &[Self], type_: ConditionType) -> Option<&Self> {
        conditions.iter().find(|condition| condition.type_ == type_)
    }

    pub fn is_true(&self) -> bool {
        self.status == ConditionStatus::True
    }
}

display_variant_name!(ConditionType);

/// Builds the next list of conditions. A condition keeps its `lastTransitionTime` while its status
/// stays the same, so an unchanged state gives an equal list and needs no write.
pub struct Conditions<'a> {
    previous: &'a [Condition],
    generation: Option<i64>,
    now: Timestamp,
    next: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    pub fn after(previous: &'a [Condition], generation: Option<i64>, now: Timestamp) -> Self {
        Self { previous, generation, now, next: Vec::new() }
    }

    pub fn set(&mut self, type_: ConditionType, is_true: bool, reason: Reason, message: &str) {
        let status = if is_true { ConditionStatus::True } else { ConditionStatus::False };
        let unchanged = Condition::find(self.previous, type_).filter(|old| old.status == status);
        self.next.push(Condition {
            type_,
            status,
            reason,
            message: message[..message.floor_char_boundary(MESSAGE_LIMIT)].to_owned(),
            observed_generation: self.generation,
            last_transition_time: unchanged
                .map_or(Time(self.now), |old| old.last_transition_time.clone()),
        });
    }

    pub fn finish(self) -> Vec<Condition> {
        self.next
    }
}
