//! The reconcilers, and all that keeps them running: watches, queues, leader election, the sweep.

mod context;
mod driver;
mod editions;
mod enrolment;
mod gate;
mod gauges;
mod leader;
mod slots;
mod sweep;
mod triggers;
mod validation;
mod versions;
mod wake;
mod watches;

use std::sync::Arc;

use kube::core::DeserializeGuard;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use context::Options;
pub use leader::Election;

use crate::api::{ConfigGate, ConfigValidation};
use crate::check::GateCaches;
use crate::cluster::Scope;
use crate::cluster::events::Recorder;
use crate::metrics::Metrics;
use context::Context;

/// An object that can't be decoded must not stop its watch.
type StoredGate = DeserializeGuard<ConfigGate>;
type StoredValidation = DeserializeGuard<ConfigValidation>;

pub struct Controller(Arc<Context>);

impl Controller {
    pub fn new(
        scope: Scope,
        options: Options,
        records: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
        registry: &mut Registry,
    ) -> Self {
        let context = Arc::new(Context::new(scope, options, records, events, metrics));
        registry.register_collector(Box::new(gauges::Gauges(context.clone())));
        Self(context)
    }

    /// Fills the caches, which the webhook reads too, until the set is dropped.
    pub fn watch(&self) -> JoinSet<()> {
        watches::spawn(&self.0)
    }

    /// Reconciles for as long as this replica leads.
    pub async fn run(&self, election: Option<Election>, shutdown: &CancellationToken) {
        match election {
            Some(election) => election.run(shutdown, || lead(self.0.clone())).await,
            None => drop(shutdown.run_until_cancelled(lead(self.0.clone())).await),
        }
    }
}

/// Dropping this future stops every write.
async fn lead(context: Arc<Context>) {
    context.filled().await;
    let _leading = context.lead();
    let Context { records, caches, queues, .. } = &*context;
    context.slots.deal_afresh(&records.validations);
    let _sweep = AbortOnDropHandle::new(tokio::spawn(sweep::run(context.clone())));
    tokio::join!(
        driver::drive("gate", &context, &records.gates, &queues.gates, gate::reconcile),
        driver::drive(
            "validation",
            &context,
            &records.validations,
            &queues.validations,
            validation::reconcile
        ),
        driver::drive(
            "namespace",
            &context,
            &caches.namespaces,
            &queues.namespaces,
            enrolment::reconcile
        ),
    );
}
