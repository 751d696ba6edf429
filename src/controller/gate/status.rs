//! A report, to the gate's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::core::error_boundary::InvalidObject;
use kube::runtime::controller::Action;

use super::report::{Health, Report};
use crate::api::{ConditionType, Conditions, ConfigGate, ConfigGateStatus, HistoryEntry, Reason};
use crate::check::{Attempt, CheckHistory};
use crate::cluster::{self, ApiError};
use crate::controller::context::Context;

pub(super) fn derive(ledger: &CheckHistory<'_>, report: &Report) -> ConfigGateStatus {
    let gate = ledger.gate();
    let previous = gate.status.clone().unwrap_or_default();
    let conditions =
        Conditions::after(&previous.conditions, gate.metadata.generation, ledger.now());
    ConfigGateStatus {
        observed_generation: gate.metadata.generation,
        conditions: conditions_of(report, conditions).finish(),
        attempted_digest: report.attempted.clone().or(previous.attempted_digest),
        applied_digest: report.applied.clone().or(previous.applied_digest),
        findings: report.findings.clone(),
        history: ledger.attempts().iter().map(history_entry).collect(),
        inventory: report.inventory.clone().unwrap_or(previous.inventory),
        observed_references: report.observed_references.clone().or(previous.observed_references),
        errors_reported: report.errors_reported.unwrap_or(previous.errors_reported),
    }
}

/// As kstatus has it, `Reconciling` and `Stalled` are there only while they are true.
fn conditions_of<'a>(report: &Report, mut conditions: Conditions<'a>) -> Conditions<'a> {
    let Report { health, reason, message, .. } = report;
    conditions.set(ConditionType::Ready, *health == Health::Ready, *reason, message);
    match health {
        Health::Working | Health::Retrying => {
            conditions.set(ConditionType::Reconciling, true, *reason, message)
        }
        Health::Stalled => conditions.set(ConditionType::Stalled, true, *reason, message),
        Health::Ready | Health::Suspended => {}
    }
    for note in &report.notes {
        conditions.set(note.type_, note.holds, note.reason, &note.message);
    }
    conditions
}

fn history_entry(attempt: &Attempt) -> HistoryEntry {
    let outcome = attempt.end.as_ref().map(|end| &end.outcome);
    HistoryEntry {
        validation: attempt.name.clone(),
        digest: attempt.digest.clone(),
        verdict: outcome.map(|outcome| outcome.verdict),
        reason: outcome.map(|outcome| outcome.reason),
        // Whole seconds, as the API stores it, or every status would differ from the last.
        time: Time(Timestamp::from_second(attempt.created.as_second()).unwrap_or_default()),
    }
}

pub(super) async fn report_undecodable(
    context: &Context,
    invalid: &InvalidObject,
) -> Result<Action, ApiError> {
    let metadata = &invalid.metadata;
    let report = Report::new(
        Health::Stalled,
        Reason::InvalidSpec,
        format!("cannot be decoded: {}", invalid.error),
    );
    // With a fixed time, writing it again changes nothing.
    let created = metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default();
    let status = ConfigGateStatus {
        observed_generation: metadata.generation,
        conditions: conditions_of(&report, Conditions::after(&[], metadata.generation, created))
            .finish(),
        ..ConfigGateStatus::default()
    };
    cluster::patch_status::<ConfigGate>(context.client(), metadata, &status).await?;
    Ok(Action::await_change())
}
