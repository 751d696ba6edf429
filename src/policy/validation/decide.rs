//! Decides the next step of a validation.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;

use super::observed::{Leftovers, Observed, Progress, Started, State, Timers};
use super::status::Phase;
use crate::api::names::{annotation, label};
use crate::api::{Code, ConditionType, ConfigValidation, Finding, Reason, names};
use crate::candidate::Candidate;
use crate::check::{Outcome, Run, Stage, judge_runs, second_look};
use crate::cluster::{is_owned_by, retry};
use crate::runner::CheckError;
use crate::runner::job::secret::{Staged, belongs_to};
use crate::runner::job::{self, STUBBED_NAMES, does_the_same};

/// A gate creates the Secret just after the validation. If it takes longer, that replica has died.
const STAGING_GRACE: Duration = Duration::from_secs(5);
/// Ends the name of the Job that shows whether a crash repeats.
const AFTER_CRASH: &str = "-2";
const LAST_LOOK: Duration = Duration::from_secs(2);
/// No watch tells us when a quota has counted a deletion.
const QUOTA_POLL: Duration = Duration::from_secs(2);
/// In seconds. A restore from backup leaves a gate's validations with no owner, and of no use.
const OWNERLESS_TTL: u32 = 10;

#[derive(Debug)]
pub enum Decision {
    /// Create the temporary Secret. The findings are the renderer's warnings.
    Stage(Candidate, Vec<Finding>),
    /// Create the Job of this name. The findings are those of an earlier Job that the verdict needs.
    StartJob(String, Box<Staged>, Vec<Finding>),
    /// Put a new mark on the Job, so that the Job controller tries its Pod again without backoff.
    PromptJob { job: String, mark: String, phase: Phase },
    /// Delete these objects, and the validation too if no time of its TTL is left.
    CleanUp { leftovers: Leftovers, ttl_left: Option<Duration> },
    /// Write nothing but the status.
    WriteStatus(Phase),
}

pub fn decide(observed: &Observed, now: Timestamp) -> Decision {
    let Observed { validation, timers, state, .. } = observed;
    let decision = state.as_ref().map_err(Clone::clone).and_then(|state| match state {
        State::Queued => Ok(Decision::WriteStatus(Phase::Queued)),
        State::Unstaged(candidate, found) => Ok(Decision::Stage(candidate.clone(), found.clone())),
        State::Staged(Some(staged)) => Ok(Decision::StartJob(
            names::check(validation.check_id()),
            staged.clone().into(),
            Vec::new(),
        )),
        State::Staged(None) if may_await_secret(validation, *timers) => {
            Ok(Decision::WriteStatus(Phase::AwaitingSecret))
        }
        State::Staged(None) => Err(CheckError::secret_missing()),
        State::Started(started) => follow_job(observed, started, now),
        State::JobDeleted(name) => {
            Err(CheckError::unchecked(Reason::JobDeleted, format!("Job {name} was deleted")))
        }
        State::Finished(leftovers) => Ok(clean_up(validation, leftovers, now)),
    });
    decision.unwrap_or_else(|error| Decision::WriteStatus(after_error(validation, *timers, error)))
}

/// Whether a gate may still be about to create the temporary Secret.
pub fn may_await_secret(validation: &ConfigValidation, timers: Timers) -> bool {
    validation.spec.candidate.is_some() && timers.elapsed < STAGING_GRACE
}

/// A check whose requests fail for longer than its timeout ends, so that its slot becomes free.
pub fn after_error(validation: &ConfigValidation, timers: Timers, error: CheckError) -> Phase {
    let outcome = match error {
        // The quota has refused the Job itself, or a Secret.
        CheckError::Final(Outcome { reason: reason @ Reason::QuotaExceeded, message, .. })
            if timers.has_company
                && let Some(revisit_in) = time_to_wait(validation, timers) =>
        {
            let revisit_in = revisit_in.min(retry::jittered(QUOTA_POLL, validation.check_id()));
            return Phase::AwaitingRoom { cause: (reason, message), revisit_in };
        }
        CheckError::Final(outcome) => outcome,
        CheckError::Transient(error) => {
            if timers.failing_for <= Some(validation.spec.check.timeout.into()) {
                return Phase::Failing { error, is_first: timers.failing_for.is_none() };
            }
            Outcome::unchecked(Reason::ApiError, error.to_string())
        }
    };
    Phase::Ended { outcome, image_id: None }
}

/// The wait ends a little before the timeout, while its cause can still be read.
fn time_to_wait(validation: &ConfigValidation, timers: Timers) -> Option<Duration> {
    let left =
        Duration::from(validation.spec.check.timeout).checked_sub(timers.elapsed + LAST_LOOK);
    left.filter(|left| !left.is_zero())
}

fn follow_job(
    observed: &Observed,
    started: &Started,
    now: Timestamp,
) -> Result<Decision, CheckError> {
    let (validation, Started { job, pods, .. }) = (&observed.validation, started);
    let (name, timers) = (job.name_any(), observed.timers);
    let verify_pods = |ours: Option<&PodSpec>| {
        let is_ours =
            |pod: &Pod| pod.spec.as_ref().zip(ours).is_some_and(|(a, b)| does_the_same(a, b));
        // With `backoffLimit: 0` a Job creates one Pod, so a second one is someone else's.
        let is_intact = pods.len() <= 1 && pods.iter().all(is_ours);
        match is_intact && is_owned_by(&job.metadata, &validation.metadata) {
            true => Ok(()),
            false => Err(CheckError::foreign_job(&name)),
        }
    };
    verify_pods(job::pod_of(job))?;

    let deadline = job.spec.as_ref().and_then(|spec| spec.active_deadline_seconds).unwrap_or(0);
    let time_left = Duration::from_secs(deadline.unsigned_abs()).checked_sub(timers.elapsed);
    let (reason, message) = match (&started.progress, time_left) {
        (Progress::Running, Some(time_left)) => {
            started.verify_secret()?;
            return Ok(Decision::WriteStatus(Phase::Running { job: name, time_left }));
        }
        (Progress::Unscheduled(cause), _) => match time_to_wait(validation, timers) {
            Some(revisit_in) => {
                let cause = cause.clone();
                return Ok(Decision::WriteStatus(Phase::AwaitingRoom { cause, revisit_in }));
            }
            None => cause.clone(),
        },
        (Progress::Failed(cause @ (Reason::QuotaExceeded, _)), _)
            if timers.pods_gone > 0
                && job.annotations().get(annotation::WAKE)
                    != Some(&timers.pods_gone.to_string())
                && let Some(revisit_in) = time_to_wait(validation, timers) =>
        {
            let phase = Phase::AwaitingRoom { cause: cause.clone(), revisit_in };
            return Ok(Decision::PromptJob {
                job: name,
                mark: timers.pods_gone.to_string(),
                phase,
            });
        }
        (Progress::Running | Progress::Failed((Reason::PodDeleted, _)), None) => {
            job::timed_out(job)
        }
        (Progress::Failed((Reason::PodDeleted, _)), _)
            if seconds_until_deletion(started) >= Some(deadline - 1) =>
        {
            // At the deadline, the Job controller deletes the Pod before it says why. The stored
            // times are whole seconds, so one second is allowed for rounding.
            job::timed_out(job)
        }
        (Progress::Failed(fault), _) => {
            if matches!(fault.0, Reason::MountFailed | Reason::ContainerConfigError) {
                started.verify_secret()?;
            }
            fault.clone()
        }
        (Progress::Exited { staged, runs, image_id }, _) => {
            let staged = staged.as_ref().as_ref().map_err(Clone::clone)?;
            started.verify_secret()?;
            let ours = job::template(validation.check_id(), &staged.candidate, observed.job_policy);
            verify_pods(ours.spec.as_ref())?;
            let runs = runs.as_ref().map_err(|error| match error.is_forbidden() {
                true => CheckError::unchecked(Reason::ApiError, error.to_string()),
                false => CheckError::Transient(error.clone()),
            })?;
            return Ok(after_runs(validation, &name, staged, (runs, image_id), now));
        }
    };
    Err(CheckError::unchecked(reason, message))
}

fn after_runs(
    validation: &ConfigValidation,
    job: &str,
    staged: &Staged,
    (runs, image_id): (&[(Stage, Run)], &str),
    now: Timestamp,
) -> Decision {
    let first_job = names::check(validation.check_id());
    let again = |suffix, findings| {
        Decision::StartJob(format!("{first_job}{suffix}"), staged.clone().into(), findings)
    };
    // The status has the renderer's warnings, and the names that an earlier Job could not resolve.
    let stored = validation.findings().iter().cloned();
    let (names, warnings): (Vec<_>, Vec<_>) =
        stored.partition(|it| it.has_code(Code::UnresolvedName));
    let mut outcome = judge_runs(&staged.candidate, runs, job.ends_with(AFTER_CRASH), now);
    if job.ends_with(STUBBED_NAMES) {
        outcome = second_look::with_names(outcome, names);
    } else if outcome.reason == Reason::Crashed {
        return again(AFTER_CRASH, Vec::new());
    } else if let hiding @ [_, ..] =
        &second_look::hiding_names(&outcome, &staged.candidate, false)[..]
    {
        return again(STUBBED_NAMES, hiding.to_vec());
    }
    outcome.findings.extend(warnings);
    Decision::WriteStatus(Phase::Ended { outcome, image_id: Some(image_id.to_owned()) })
}

/// From the Job's creation to the request to delete its Pod. The API server sets both times.
fn seconds_until_deletion(Started { job, pods, .. }: &Started) -> Option<i64> {
    let pod = &pods.first()?.metadata;
    let grace = pod.deletion_grace_period_seconds.unwrap_or(0);
    Some(
        pod.deletion_timestamp.as_ref()?.0.as_second()
            - grace
            - job.creation_timestamp()?.0.as_second(),
    )
}

fn clean_up(validation: &ConfigValidation, found: &Leftovers, now: Timestamp) -> Decision {
    let had_job = validation.status.as_ref().is_some_and(|status| status.job_name.is_some());
    let owns = |object: &ObjectMeta| is_owned_by(object, &validation.metadata);
    // Deleting a Job without a propagation policy leaves its Pod and Secret with no owner.
    let is_orphan = |it: &ObjectMeta| had_job && it.owner_references.iter().flatten().count() == 0;
    let is_ours =
        |it: &ObjectMeta| owns(it) || is_orphan(it) || had_job && belongs_to(it, validation);
    let leftovers = Leftovers {
        secrets: found.secrets.iter().filter(|it| is_ours(it)).cloned().collect(),
        jobs: found.jobs.iter().filter(|it| owns(it)).cloned().collect(),
        pods: found.pods.iter().filter(|it| is_orphan(it)).cloned().collect(),
    };
    let is_ownerless = validation.spec.candidate.is_some()
        && validation.labels().contains_key(label::GATE)
        && validation.owner_references().is_empty();
    let ttl = validation.spec.ttl_seconds_after_finished.or(is_ownerless.then_some(OWNERLESS_TTL));
    let ttl_left = ttl.zip(validation.condition(ConditionType::Complete)).map(|(ttl, complete)| {
        let since = now.duration_since(complete.last_transition_time.0).try_into();
        // One second is added, because the stored time is rounded down.
        Duration::from_secs(u64::from(ttl) + 1).saturating_sub(since.unwrap_or_default())
    });
    Decision::CleanUp { leftovers, ttl_left }
}
