//! Carries out the decision about a gate.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use tracing::info;

use super::{revisions, runtime_secret};
use crate::api::{ConfigGate, ConfigValidation};
use crate::check::{Attempt, NotStarted};
use crate::cluster::{self, ApiError};
use crate::controller::context::Context;
use crate::policy::gate::{Acted, Decision, Observed};
use crate::runner::start_attempt;

pub async fn act<'a>(
    context: &Context,
    observed: &'a Observed<'a>,
    decision: &Decision<'_>,
    now: Timestamp,
) -> Acted<'a> {
    let mut acted = Acted::nothing_yet(observed, now);
    acted.failure = write(context, decision, &mut acted).await.err();
    if observed.inputs.is_ok() {
        revisions::keep(context, observed, decision, &mut acted).await;
    }
    acted
}

async fn write(
    context: &Context,
    decision: &Decision<'_>,
    Acted { history, promoted, .. }: &mut Acted<'_>,
) -> Result<(), NotStarted> {
    if let Some(promotion) = decision.promotion() {
        *promoted = Some(runtime_secret::promote(context, history.gate(), promotion).await?);
    }
    let Some(checks) = &decision.checks else { return Ok(()) };
    for attempt in &checks.cancel {
        discard(context, history.gate(), attempt).await?;
        history.forget(&attempt.uid);
        info!(digest = attempt.digest, check_id = attempt.check_id, "cancelled a stale check");
    }
    for candidate in &checks.start {
        history.add(start_attempt(context.client(), history, candidate).await?);
    }
    Ok(())
}

/// Deletes an attempt's validation, and with it its Job and Secret.
pub async fn discard(
    context: &Context,
    gate: &ConfigGate,
    attempt: &Attempt,
) -> Result<(), ApiError> {
    let validation = ObjectMeta {
        namespace: gate.metadata.namespace.clone(),
        name: Some(attempt.name.clone()),
        uid: Some(attempt.uid.clone()),
        ..ObjectMeta::default()
    };
    cluster::delete::<ConfigValidation>(context.client(), &validation).await
}
