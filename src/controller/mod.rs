//! The reconcilers, and all that keeps them running: watches, queues, leader election, the sweep.

mod context;
mod driver;
mod enrolment;
mod gate;
mod gauges;
mod leader;
mod on_apply;
mod serving_pods;
mod slots;
mod spec_changes;
mod sweep;
mod triggers;
mod validation;
mod wake;
mod watches;

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use context::Options;
pub use leader::Election;

use crate::check::GateCaches;
use crate::cluster::Scope;
use crate::cluster::events::Recorder;
use crate::metrics::Metrics;
use crate::webhook::Applies;
use context::Context;

pub struct Controller(Arc<Context>);

impl Controller {
    pub fn new(
        scope: Scope,
        options: Options,
        gate_caches: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
        registry: &mut Registry,
    ) -> Self {
        let context = Arc::new(Context::new(scope, options, gate_caches, events, metrics));
        registry.register_collector(Box::new(gauges::Gauges(context.clone())));
        Self(context)
    }

    /// Names our own image, which a check with request tests needs. Only the first call counts.
    pub fn set_helper_image(&self, image: String) {
        self.0.helper_image.get_or_init(|| image);
    }

    /// What the webhook needs for the verdict at apply.
    pub(crate) fn applies(&self) -> &Arc<Applies> {
        &self.0.applies
    }

    /// Fills the caches, which the webhook reads too, until the set is dropped. A task of the
    /// set that ends has panicked, and its cache is stale from then on.
    pub fn watch(&self) -> JoinSet<()> {
        watches::spawn(&self.0)
    }

    /// Reconciles for as long as this replica leads.
    pub async fn run(&self, election: Option<Election>, shutdown: &CancellationToken) {
        // A replica that can't fill its caches must leave the Lease to one that can.
        if shutdown.run_until_cancelled(self.0.filled()).await.is_none() {
            return;
        }
        match election {
            Some(election) => election.run(shutdown, || lead(self.0.clone())).await,
            None => drop(shutdown.run_until_cancelled(lead(self.0.clone())).await),
        }
    }
}

/// Dropping this future stops every write.
async fn lead(context: Arc<Context>) {
    let _leading = context.lead();
    let Context { gate_caches, caches, queues, .. } = &*context;
    context.slots.start_over(&gate_caches.validations);
    tokio::join!(
        sweep::run(context.clone()),
        pass_slow_checks(&context),
        on_apply::keep_standbys(&context),
        driver::drive("gate", &context, &gate_caches.gates, &queues.gates, gate::reconcile),
        driver::drive(
            "validation",
            &context,
            &gate_caches.validations,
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

/// No watch reports that a check has become slow, which can give another its slot.
async fn pass_slow_checks(context: &Context) {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        context.slots.grant().iter().for_each(|it| context.queues.validations.push_object(it));
    }
}
