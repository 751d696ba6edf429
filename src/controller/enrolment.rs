//! Reconciles a namespace: its label gives each Instance a gate, and takes it away again.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::core::PartialObjectMeta;
use kube::runtime::controller::Action;
use tracing::info;

use super::context::Context;
use super::driver::requeue_at;
use super::{gate, wake};
use crate::api::{ConfigGate, Enforcement, Kind};
use crate::cluster::{self, ApiError, automatic_gate};
use crate::policy::enrolment::{Observed, Step, decide};
use crate::policy::wake::Wake;
use crate::source::OperatorResource;

pub async fn reconcile(
    namespace: Arc<PartialObjectMeta<Namespace>>,
    context: Arc<Context>,
) -> Result<Action, ApiError> {
    if namespace.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let name = namespace.name_any();
    let live =
        context.caches.instances.select(&name, |it| it.metadata.deletion_timestamp.is_none());
    let observed = Observed {
        enforcement: Enforcement::of(namespace.labels()),
        gates: context.gate_caches.gates.decoded(&name, |_| true),
        instances: live
            .iter()
            .map(|it| OperatorResource::new(Kind::Instance, (**it).clone()))
            .collect(),
    };
    let mut revisits = Vec::new();
    for step in decide(&observed) {
        match step {
            Step::DeleteGate(gate) => {
                gate::withdraw_errors(&context, gate).await?;
                cluster::delete::<ConfigGate>(context.client(), &gate.metadata).await?;
            }
            Step::CreateGateFor(instance) => {
                let gate = automatic_gate(context.client(), &instance.metadata).await?;
                info!(namespace = name, gate = gate.name_any(), "gave an Instance its gate");
            }
            Step::Unmark(instance) => {
                gate::mark_generation(&context, &instance.metadata, None).await?
            }
            Step::Release { instance, shows_refusal } => {
                let cause = shows_refusal.then(|| "lifted".to_owned());
                let last = context.wakes.get(&instance.metadata);
                let wake = Wake::decide(cause, last.as_ref(), Timestamp::now());
                wake::carry_out(&context, &instance.metadata, &wake).await?;
                revisits.extend(wake.next());
            }
        }
    }
    Ok(revisits.into_iter().min().map_or_else(Action::await_change, requeue_at))
}
