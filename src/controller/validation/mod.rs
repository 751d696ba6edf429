//! Reconciles a `ConfigValidation`: one check, from its slot to its cleanup.

mod act;
mod observe;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::error_boundary::{DeserializeGuard, InvalidObject};
use kube::runtime::controller::Action;
use tokio::task::spawn_blocking;
use tracing::{Instrument, info_span};

use super::context::Context;
use crate::api::{ConfigValidation, Reason};
use crate::check::Outcome;
use crate::cluster::{self, ApiError};
use crate::policy::validation::{Phase, Progress, State, after_error, decide, status};
use crate::runner::CheckError;

pub async fn reconcile(
    stored: Arc<DeserializeGuard<ConfigValidation>>,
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
    let observed = observe::observe(context, validation).await;
    let timers = observed.timers;
    // Judging megabytes of output takes too long for an async worker thread.
    let decision = match &observed.state {
        Ok(State::Started(started)) if matches!(started.progress, Progress::Exited { .. }) => {
            spawn_blocking(move || decide(&observed, Timestamp::now())).await
        }
        _ => Ok(decide(&observed, Timestamp::now())),
    };
    let acted = match decision {
        Ok(decision) => act::act(context, validation, decision).await,
        Err(_) => Err(CheckError::unchecked(Reason::NoVerdict, "the output could not be read")),
    };
    let phase = acted.unwrap_or_else(|error| after_error(validation, timers, error));
    if let Some(status) = status(validation, &phase, Timestamp::now()) {
        if !context.write_status(validation, &status).await? {
            return Ok(Action::await_change());
        }
        if let Phase::Ended { outcome, .. } = &phase {
            act::announce(context, validation, outcome, status.duration.map(Into::into)).await;
        }
    }
    context.slots.set_failing(validation, matches!(phase, Phase::Failing { .. }));
    match phase {
        Phase::Failing { error, .. } => Err(error),
        Phase::AwaitingSecret => Ok(Action::requeue(Duration::from_secs(1))),
        Phase::Running { time_left, .. }
        | Phase::AwaitingRoom { revisit_in: time_left, .. }
        | Phase::CleanedUp { ttl_left: Some(time_left) } => Ok(Action::requeue(time_left)),
        // The status write comes back through the watch, and starts the next step.
        _ => Ok(Action::await_change()),
    }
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
    let cause = cluster::why_undecodable::<ConfigValidation>(context.client(), invalid).await;
    let outcome = Outcome::unchecked(Reason::InvalidSpec, cause);
    // With a fixed time, writing it again changes nothing.
    let status = outcome
        .into_status(&stand_in, stand_in.creation_timestamp().map(|t| t.0).unwrap_or_default());
    cluster::patch_status::<ConfigValidation>(context.client(), &invalid.metadata, &status).await?;
    Ok(Action::await_change())
}
