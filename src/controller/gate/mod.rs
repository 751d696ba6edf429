//! Reconciles a `ConfigGate`: observe, let the policy decide, act, and publish its conclusion.

mod act;
mod alternatives;
mod finalizer;
mod observe;
mod phases;
mod publish;
mod revisions;
mod runtime_secret;

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use tracing::{Instrument, info_span, warn};

pub use phases::{mark_generation, withdraw_errors};

use super::context::Context;
use super::wake;
use crate::api::ConfigGate;
use crate::check::{NotStarted, StoredGate};
use crate::cluster::{self, ApiError};
use crate::policy::gate::{conclude, decide, of_undecodable};
use crate::source::Reader;

pub async fn reconcile(stored: Arc<StoredGate>, context: Arc<Context>) -> Result<Action, ApiError> {
    let span = info_span!("gate", namespace = stored.namespace(), gate = stored.name_any());
    if let Some(action) = finalizer::reconcile(&context, &stored).instrument(span.clone()).await? {
        return Ok(action);
    }
    let gate = match &stored.0 {
        Ok(gate) => gate,
        Err(invalid) => {
            let cause = cluster::why_undecodable::<ConfigGate>(context.client(), invalid).await;
            let status = of_undecodable(invalid, cause);
            cluster::patch_status::<ConfigGate>(context.client(), stored.meta(), &status).await?;
            return Ok(Action::await_change());
        }
    };
    let key = ObjectRef::from_obj(&*stored);
    let reader = context.reader(&gate.namespace().unwrap_or_default()).announcing({
        let (context, key) = (context.clone(), key.clone());
        move |input| context.inputs.add(&key, input)
    });
    let result = advance(&context, gate, &reader).instrument(span).await;
    context.inputs.replace(&key, reader.take_inputs());
    result
}

async fn advance(
    context: &Context,
    gate: &ConfigGate,
    reader: &Reader,
) -> Result<Action, ApiError> {
    let (mut observed, builder) = observe::observe(context, gate, reader).await;
    let now = Timestamp::now();
    let decision = loop {
        match decide(&observed, now) {
            Ok(decision) => break decision,
            Err(want) => {
                if let Err(error) = builder.supply(&mut observed, want).await {
                    observed.inputs = Err(error);
                }
            }
        }
    };
    let mut acted = act::act(context, &observed, &decision, now).await;
    let mut conclusion = conclude(&observed, &decision, &acted);
    if let Some((instance, wake)) = &conclusion.wake
        && let Err(error) = wake::carry_out(context, instance, wake).await
    {
        // A change may be waiting for this wake, so its failure belongs in the status.
        acted.failure.get_or_insert(error.into());
        conclusion = conclude(&observed, &decision, &acted);
    }
    let failure = match &acted.failure {
        // Someone else has written meanwhile, so what we observed is not worth reporting.
        Some(NotStarted::Api(error)) if error.is_conflict() => return Err(error.clone()),
        Some(NotStarted::Api(error)) => Some(error),
        _ => observed.inputs.as_ref().err(),
    };
    let published = publish::publish(context, gate, reader, conclusion).await;
    failure.cloned().map_or(published, Err)
}

/// Forgets a deleted gate, and takes its errors off the operator's resources. A finalizer would be
/// surer, but would hang every uninstall.
pub fn on_deleted(context: &Arc<Context>, stored: &StoredGate) {
    context.forget(stored.meta());
    context.inputs.replace(&ObjectRef::from_obj(stored), Vec::new());
    if let Some(gate) = stored.0.clone().ok().filter(|_| context.is_leading()) {
        let context = context.clone();
        tokio::spawn(async move {
            if let Err(error) = withdraw_errors(&context, &gate).await {
                warn!(%error, gate = gate.name_any(), "a deleted gate's errors may remain");
            }
        });
    }
}
