//! Carries out the decision about a gate.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use tracing::info;

use super::runtime_secret;
use crate::api::{ConfigGate, ConfigValidation};
use crate::check::{self, Attempt, CheckHistory, NotStarted};
use crate::cluster::{self, ApiError};
use crate::controller::context::Context;
use crate::policy::gate::{Acted, Decision};

pub async fn act<'a>(
    context: &Context,
    decision: &Decision<'_>,
    history: CheckHistory<'a>,
) -> Acted<'a> {
    let mut acted = Acted { history, promoted: None, failure: None };
    acted.failure = write(context, decision, &mut acted).await.err();
    acted
}

async fn write(
    context: &Context,
    decision: &Decision<'_>,
    Acted { history, promoted, .. }: &mut Acted<'_>,
) -> Result<(), NotStarted> {
    if let Decision::Promote(_, promotion, _) = decision {
        *promoted = Some(runtime_secret::promote(context, history.gate(), promotion).await?);
    }
    let Some(checks) = decision.checks() else { return Ok(()) };
    for attempt in &checks.cancel {
        discard(context, history.gate(), attempt).await?;
        history.forget(&attempt.uid);
        info!(digest = attempt.digest, check_id = attempt.check_id, "cancelled a stale check");
    }
    for candidate in &checks.start {
        history.add(check::start(context.client(), history, candidate).await?);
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
