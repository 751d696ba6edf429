//! Derives the status of a validation.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;

use crate::api::{
    ConditionType, Conditions, ConfigValidation, ConfigValidationStatus, Finding, Reason,
};
use crate::candidate::Candidate;
use crate::check::Outcome;
use crate::cluster::ApiError;
use crate::runner::Fault;

/// Where a check stands once the decision has been carried out.
#[derive(Debug)]
pub enum Phase {
    Queued,
    AwaitingSecret,
    Staged(Candidate, Vec<Finding>),
    Started {
        job: String,
        candidate: Candidate,
        /// Of the Job before it.
        findings: Vec<Finding>,
    },
    Running {
        job: String,
        time_left: Duration,
    },
    /// The cluster has no room for the check now, and may have some before the check's timeout.
    AwaitingRoom {
        cause: Fault,
        revisit_in: Duration,
    },
    Failing {
        error: ApiError,
        is_first: bool,
    },
    Ended {
        outcome: Outcome,
        image_id: Option<String>,
    },
    CleanedUp {
        ttl_left: Option<Duration>,
    },
}

/// Returns `None` if the status stays as it is.
pub fn status(
    validation: &ConfigValidation,
    phase: &Phase,
    now: Timestamp,
) -> Option<ConfigValidationStatus> {
    let mut next = validation.status.clone().unwrap_or_default();
    if let Phase::Staged(candidate, _) | Phase::Started { candidate, .. } = phase {
        next.digest = Some(candidate.digest().to_string());
        next.image = Some(candidate.setting().image.clone());
    }
    let running = |job| (Reason::Checking, format!("Job {job} runs haproxy -c"));
    let (reason, message) = match phase {
        // A verdict is final.
        _ if next.verdict.is_some() => return None,
        // Only the first error is shown. Each status write starts a reconcile, so errors whose
        // text varies would otherwise be retried without any backoff.
        Phase::Failing { is_first: false, .. } => return None,
        Phase::AwaitingSecret | Phase::CleanedUp { .. } => return None,
        Phase::Failing { error, .. } => (Reason::ApiError, error.to_string()),
        // The cause's text changes with the quota's usage, which is not worth a write.
        Phase::AwaitingRoom { cause, .. }
            if validation.obstacle().is_some_and(|it| it.reason == cause.0) =>
        {
            return None;
        }
        Phase::AwaitingRoom { cause, .. } => cause.clone(),
        Phase::Queued => (Reason::Queued, "waiting for other checks to end".into()),
        Phase::Staged(_, warnings) => {
            next.findings = Finding::for_status(warnings);
            (Reason::Checking, "the candidate is staged".into())
        }
        Phase::Started { job, findings, .. } => {
            next.findings = Finding::for_status(&[findings, &next.findings[..]].concat());
            (next.job_name, next.start_time) = (Some(job.clone()), Some(MicroTime(now)));
            running(job)
        }
        Phase::Running { job, .. } => running(job),
        Phase::Ended { outcome, image_id } => {
            let ended = outcome.clone().into_status(validation, now);
            return Some(ConfigValidationStatus { image_id: image_id.clone(), ..ended });
        }
    };
    let mut conditions = Conditions::after(&next.conditions, validation.metadata.generation, now);
    conditions.set(ConditionType::Ready, false, reason, &message);
    conditions.set(ConditionType::Reconciling, true, reason, &message);
    next.conditions = conditions.finish();
    next.observed_generation = validation.metadata.generation;
    next.check_id = Some(validation.check_id().to_owned());
    Some(next).filter(|next| validation.status.as_ref() != Some(next))
}
