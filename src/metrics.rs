//! What we count. Every label value comes from a fixed list, never from an error's text.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::api::{Reason, Verdict};

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub struct Metrics {
    checks: Counters,
    check_duration: Histogram,
    webhook_decisions: Counters,
    webhook_duration: Histogram,
    apply_decisions: Counters,
    apply_duration: Histogram,
    reconcile_errors: Counters,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let mut counters = |name: &str, help: &str| {
            let family = Counters::default();
            registry.register(name, help, family.clone());
            family
        };
        let checks = counters("checks", "Checks that have ended");
        let webhook_decisions = counters("webhook_decisions", "Answers of the webhook");
        let apply_decisions =
            counters("apply_decisions", "Verdicts at apply, on the inputs of gates");
        let reconcile_errors =
            counters("reconcile_errors", "Reconciles that failed and are retried");
        let mut seconds = |name: &str, help: &str, first: f64, count: u16| {
            let histogram = Histogram::new(exponential_buckets(first, 2.0, count));
            registry.register_with_unit(name, help, Unit::Seconds, histogram.clone());
            histogram
        };
        Self {
            checks,
            check_duration: seconds("check_duration", "From a Job's start to its verdict", 0.5, 10),
            webhook_decisions,
            webhook_duration: seconds("webhook_duration", "The time to an answer", 0.005, 12),
            apply_decisions,
            apply_duration: seconds("apply_duration", "The time to a verdict at apply", 0.02, 11),
            reconcile_errors,
        }
    }

    pub fn check_ended(&self, verdict: Verdict, reason: Reason, took: Option<Duration>) {
        let labels = vec![("verdict", verdict.to_string()), ("reason", reason.to_string())];
        self.checks.get_or_create(&labels).inc();
        if let Some(took) = took {
            self.check_duration.observe(took.as_secs_f64());
        }
    }

    pub fn webhook_answered(&self, admitted: bool, reason: Reason, took: Duration) {
        let decision = if admitted { "admitted" } else { "refused" };
        let labels = vec![("decision", decision.to_owned()), ("reason", reason.to_string())];
        self.webhook_decisions.get_or_create(&labels).inc();
        self.webhook_duration.observe(took.as_secs_f64());
    }

    pub(crate) fn apply_answered(&self, decision: &'static str, took: Duration) {
        self.apply_decisions.get_or_create(&vec![("decision", decision.to_owned())]).inc();
        self.apply_duration.observe(took.as_secs_f64());
    }

    /// Starts the series at 0, since `rate` misses a first value that is already 1.
    pub fn reconciler_started(&self, reconciler: &'static str) {
        self.errors_of(reconciler);
    }

    pub fn reconcile_failed(&self, reconciler: &'static str) {
        self.errors_of(reconciler).inc();
    }

    fn errors_of(&self, reconciler: &'static str) -> Counter {
        self.reconcile_errors.get_or_create(&vec![("reconciler", reconciler.to_owned())]).clone()
    }
}
