//! Reconciles a `ConfigValidation`: one check, from its slot to its cleanup.

mod cleanup;
mod launch;
mod observe;
mod staged;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::core::error_boundary::InvalidObject;
use kube::runtime::controller::Action;
use kube::{Resource, ResourceExt};
use tracing::{Instrument, info, info_span};

use super::StoredValidation;
use super::context::Context;
use crate::api::{
    ConditionType, Conditions, ConfigValidation, ConfigValidationStatus, Reason, Verdict,
};
use crate::check::{Outcome, refusal_reason};
use crate::cluster::events::Tone;
use crate::cluster::{self, ApiError};
use crate::source;

/// Where a check stands after this reconcile.
enum Step {
    Queued,
    /// Nothing new. Look again after this long, if no watch calls sooner.
    Wait(Duration),
    /// Staged or started, which must be stored before the next step.
    Advanced(Box<ConfigValidationStatus>),
    Ended {
        outcome: Outcome,
        image_id: Option<String>,
    },
}

/// Why a step goes no further.
enum Stop {
    /// The check ends here.
    With(Outcome),
    Retry(ApiError),
}

pub async fn reconcile(
    stored: Arc<StoredValidation>,
    context: Arc<Context>,
) -> Result<Action, ApiError> {
    let validation = match &stored.0 {
        Ok(validation) if validation.metadata.deletion_timestamp.is_none() => validation,
        Ok(_) => return Ok(Action::await_change()),
        Err(invalid) => return report_undecodable(&context, invalid).await,
    };
    let status = validation.status.as_ref();
    let span = info_span!(
        "validation",
        namespace = validation.namespace(),
        validation = validation.name_any(),
        gate = validation.owner_references().first().map(|gate| &gate.name),
        digest = validation.staged_digest().or(status.and_then(|status| status.digest.as_deref())),
        check_id = validation.check_id(),
    );
    advance(&context, validation).instrument(span).await
}

async fn advance(context: &Context, validation: &ConfigValidation) -> Result<Action, ApiError> {
    if validation.verdict().is_some() {
        return cleanup::run(context, validation).await;
    }
    let step = match validation.status.as_ref().and_then(|status| status.job_name.as_ref()) {
        Some(job) => observe::run(context, validation, job).await,
        None if context.slots.is_granted(validation) => launch::first(context, validation).await,
        None => Ok(Step::Queued),
    };
    match step {
        Ok(Step::Wait(delay)) => return Ok(Action::requeue(delay)),
        Ok(Step::Queued) => report_queued(context, validation).await?,
        Ok(Step::Advanced(status)) => drop(context.write_status(validation, &status).await?),
        Ok(Step::Ended { outcome, image_id }) => {
            finish(context, validation, outcome, image_id).await?
        }
        Err(Stop::With(outcome)) => finish(context, validation, outcome, None).await?,
        Err(Stop::Retry(error)) => return hold_or_give_up(context, validation, error).await,
    }
    // The status write comes back through the watch, and starts the next step.
    Ok(Action::await_change())
}

fn in_progress(
    validation: &ConfigValidation,
    reason: Reason,
    message: &str,
) -> ConfigValidationStatus {
    let previous = validation.status.clone().unwrap_or_default();
    let generation = validation.metadata.generation;
    let mut conditions = Conditions::after(&previous.conditions, generation, Timestamp::now());
    conditions.set(ConditionType::Ready, false, reason, message);
    conditions.set(ConditionType::Reconciling, true, reason, message);
    ConfigValidationStatus {
        observed_generation: generation,
        check_id: Some(validation.check_id().to_owned()),
        conditions: conditions.finish(),
        ..previous
    }
}

async fn report_queued(context: &Context, validation: &ConfigValidation) -> Result<(), ApiError> {
    let status = in_progress(validation, Reason::Queued, "waiting for other checks to end");
    if validation.status.as_ref() != Some(&status) {
        context.write_status(validation, &status).await?;
    }
    Ok(())
}

/// A request that fails again and again shows in the status, and keeps its slot only for a time.
async fn hold_or_give_up(
    context: &Context,
    validation: &ConfigValidation,
    error: ApiError,
) -> Result<Action, ApiError> {
    let ready = validation.condition(ConditionType::Ready);
    let has_failed_before = ready.is_some_and(|ready| ready.reason == Reason::ApiError);
    let age = cluster::age(&validation.metadata, Timestamp::now()).unsigned_abs();
    if !has_failed_before {
        let status = in_progress(validation, Reason::ApiError, &error.to_string());
        context.write_status(validation, &status).await.map_err(|_| error.clone())?;
    } else if age > Duration::from(validation.spec.check.timeout) {
        let outcome = Outcome::unchecked(Reason::ApiError, error.to_string());
        finish(context, validation, outcome, None).await?;
    }
    Err(error)
}

async fn finish(
    context: &Context,
    validation: &ConfigValidation,
    outcome: Outcome,
    image_id: Option<String>,
) -> Result<(), ApiError> {
    let (verdict, reason, message) = (outcome.verdict, outcome.reason, outcome.message.clone());
    let status =
        ConfigValidationStatus { image_id, ..outcome.into_status(validation, Timestamp::now()) };
    if !context.write_status(validation, &status).await? {
        return Ok(());
    }
    info!(%verdict, %reason, "{message}");
    context.metrics.check_ended(verdict, reason, status.duration.map(Into::into));
    // A gate tells of its own validations.
    if validation.spec.candidate.is_none() {
        let tone = if verdict == Verdict::Valid { Tone::Normal } else { Tone::Warning };
        let note = format!("{message} (check {})", validation.check_id());
        context.events.publish(validation.object_ref(&()), tone, reason, &note).await;
    }
    Ok(())
}

async fn report_undecodable(
    context: &Context,
    invalid: &InvalidObject,
) -> Result<Action, ApiError> {
    let stand_in = ConfigValidation {
        metadata: invalid.metadata.clone(),
        spec: Default::default(),
        status: None,
    };
    let outcome =
        Outcome::unchecked(Reason::InvalidSpec, format!("cannot be decoded: {}", invalid.error));
    // With a fixed time, writing it again changes nothing.
    let status = outcome
        .into_status(&stand_in, stand_in.creation_timestamp().map(|t| t.0).unwrap_or_default());
    cluster::patch_status::<ConfigValidation>(context.client(), &invalid.metadata, &status).await?;
    Ok(Action::await_change())
}

impl Stop {
    fn unchecked(reason: Reason, message: impl Into<String>) -> Self {
        Self::With(Outcome::unchecked(reason, message))
    }

    /// For a request that makes something: a refusal of it is the check's result.
    fn not_created(error: ApiError) -> Self {
        match refusal_reason(&error) {
            Reason::ApiError => Self::Retry(error),
            reason => Self::unchecked(reason, error.to_string()),
        }
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Retry(error)
    }
}

impl From<source::Error> for Stop {
    fn from(error: source::Error) -> Self {
        match error.reason {
            Reason::ApiError => Self::Retry(ApiError::new("read the inputs", error)),
            Reason::SourceNotFound | Reason::SourceForbidden | Reason::InvalidSpec => {
                Self::unchecked(error.reason, error.message)
            }
            reason => Self::With(Outcome {
                verdict: Verdict::Invalid,
                reason,
                findings: vec![error.finding()],
                message: error.message,
                exit_code: None,
            }),
        }
    }
}
