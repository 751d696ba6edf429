//! One attempt of a gate to check a candidate, as its validation records it.

use std::collections::BTreeSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::{Outcome, stored_list};
use crate::api::names::annotation;
use crate::api::{Check, Condition, ConditionType, ConfigGate, ConfigValidation, Reason};
use crate::cluster::is_owned_by;

/// A check may be queued for this long before its gate reports that.
pub const QUIET_QUEUE: SignedDuration = SignedDuration::from_secs(5);

#[derive(Clone, Debug)]
pub struct Attempt {
    pub name: String,
    pub uid: String,
    pub check_id: String,
    pub digest: String,
    /// The digest that all variants of its candidate share, if it can have variants.
    pub change: Option<String>,
    /// Counts the attempts at this digest, from 1.
    pub number: u32,
    pub created: Timestamp,
    pub check: Check,
    pub requested_at: Option<String>,
    /// The image IDs that the serving pods ran when the attempt was made.
    pub serving: BTreeSet<String>,
    pub end: Option<End>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub outcome: Outcome,
    pub image_id: Option<String>,
    pub at: Timestamp,
}

impl Attempt {
    /// A gate trusts only the validations that it controls.
    pub fn of(validation: &ConfigValidation, gate: &ConfigGate) -> Option<Self> {
        let metadata = &validation.metadata;
        if !is_owned_by(metadata, &gate.metadata) || metadata.deletion_timestamp.is_some() {
            return None;
        }
        let digest = validation.staged_digest()?;
        let note = |key: &str| validation.annotations().get(key);
        let serving = note(annotation::SERVING).into_iter().flat_map(|ids| ids.split(','));
        Some(Self {
            name: validation.name_any(),
            uid: validation.uid()?,
            check_id: validation.check_id().to_owned(),
            digest: digest.to_owned(),
            change: note(annotation::CHANGE).cloned(),
            number: note(annotation::ATTEMPT)?.parse().ok()?,
            created: validation.created_at()?,
            check: validation.spec.check.clone(),
            requested_at: note(annotation::REQUESTED_AT).cloned(),
            serving: serving.map(str::to_owned).collect(),
            end: End::of(validation, digest),
        })
    }
}

/// What a check waits for. A short time in the queue is usual, and not worth a write to its gate.
pub fn reported_obstacle(validation: &ConfigValidation, now: Timestamp) -> Option<&Condition> {
    let is_young = validation.created_at().is_some_and(|created| now < created + QUIET_QUEUE);
    validation.obstacle().filter(|it| !(is_young && it.reason == Reason::Queued))
}

impl End {
    fn of(validation: &ConfigValidation, digest: &str) -> Option<Self> {
        let status = validation.status.as_ref()?;
        let complete = validation.condition(ConditionType::Complete)?;
        let mut outcome = Outcome {
            verdict: status.verdict?,
            reason: complete.reason,
            message: complete.message.clone(),
            findings: status.findings.clone(),
            exit_code: status.exit_code,
            warning_ids: status.warning_ids.as_deref().and_then(stored_list::decode),
        };
        // `status.digest` is computed from the staged bytes. The spec's is only a claim.
        if status.digest.as_deref().map_or(outcome.is_about_config(), |found| found != digest) {
            outcome = Outcome::unchecked(Reason::CandidateChanged, "other bytes were checked");
        }
        Some(Self {
            outcome,
            image_id: status.image_id.clone(),
            at: complete.last_transition_time.0,
        })
    }
}
