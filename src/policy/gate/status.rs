//! Derives the gate's status from its summary.

use k8s_openapi::jiff::Timestamp;
use kube::core::error_boundary::InvalidObject;

use super::summary::{Headline, Health, Summary};
use crate::api::{
    Condition, ConditionType, Conditions, ConfigGate, ConfigGateStatus, Finding, HistoryEntry,
    Reason, whole_seconds,
};
use crate::check::{Attempt, CheckHistory};

pub fn derive(
    history: &CheckHistory<'_>,
    summary: &Summary<'_>,
    errors_reported: bool,
) -> ConfigGateStatus {
    let gate = history.gate();
    let previous = gate.status.clone().unwrap_or_default();
    let generation = gate.metadata.generation;
    ConfigGateStatus {
        observed_generation: generation,
        conditions: conditions(summary, &previous.conditions, generation, history.now()),
        attempted_digest: summary.headline.attempted.clone().or(previous.attempted_digest),
        applied_digest: summary.applied.clone().or(previous.applied_digest),
        findings: Finding::for_status(&summary.headline.findings),
        history: history.attempts().iter().map(history_entry).collect(),
        inventory: summary.inventory.clone().unwrap_or(previous.inventory),
        observed_references: summary.observed_references.clone().or(previous.observed_references),
        errors_reported,
        held: summary.held.clone().unwrap_or(previous.held),
        ..previous
    }
}

/// After a failed read nothing new is known, so the findings and the other conditions stay.
pub fn keep_what_was_known(next: &mut ConfigGateStatus, gate: &ConfigGate) {
    use ConditionType::{Other, Ready, Reconciling, Stalled};
    let ConfigGateStatus { mut conditions, findings, .. } = gate.status.clone().unwrap_or_default();
    conditions.retain(|it| ![Ready, Reconciling, Stalled, Other].contains(&it.type_));
    next.conditions.extend(conditions);
    next.findings = findings;
}

pub fn of_undecodable(invalid: &InvalidObject, message: String) -> ConfigGateStatus {
    let summary = Headline::new(Health::Stalled, Reason::InvalidSpec, message).into();
    let generation = invalid.metadata.generation;
    // With a fixed time, writing this status again changes nothing.
    let created = invalid.metadata.creation_timestamp.as_ref().map(|time| time.0);
    ConfigGateStatus {
        observed_generation: generation,
        conditions: conditions(&summary, &[], generation, created.unwrap_or_default()),
        ..ConfigGateStatus::default()
    }
}

/// As kstatus expects, `Reconciling` and `Stalled` are there only while they are true.
fn conditions(
    summary: &Summary<'_>,
    previous: &[Condition],
    generation: Option<i64>,
    now: Timestamp,
) -> Vec<Condition> {
    let Headline { health, reason, message, .. } = &summary.headline;
    let mut next = Conditions::after(previous, generation, now);
    next.set(ConditionType::Ready, *health == Health::Ready, *reason, message);
    match health {
        Health::Working | Health::Retrying => {
            next.set(ConditionType::Reconciling, true, *reason, message);
        }
        Health::Stalled => next.set(ConditionType::Stalled, true, *reason, message),
        Health::Ready | Health::Suspended => {}
    }
    for extra in &summary.conditions {
        next.set(extra.type_, extra.is_true, extra.reason, &extra.message);
    }
    next.finish()
}

fn history_entry(attempt: &Attempt) -> HistoryEntry {
    let outcome = attempt.end.as_ref().map(|end| &end.outcome);
    HistoryEntry {
        validation: attempt.name.clone(),
        digest: attempt.digest.clone(),
        verdict: outcome.map(|outcome| outcome.verdict),
        reason: outcome.map(|outcome| outcome.reason),
        time: whole_seconds(attempt.created),
    }
}
