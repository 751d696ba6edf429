//! Metrics that are read from the caches at each scrape, so a gate's series go when it goes.

use std::fmt;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;

use super::context::Context;
use crate::api::{ConditionStatus, ConditionType, ConfigGate, ConfigGateStatus, Reason};

type Labels = Vec<(&'static str, String)>;

pub struct Gauges(pub Arc<Context>);

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let context = &self.0;
        let mut gauge = |name: &str, help: &str, series: Vec<(Labels, i64)>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            series.iter().try_for_each(|(labels, value)| {
                ConstGauge::new(*value).encode(family.encode_family(labels)?)
            })
        };
        let one = |value: usize| vec![(Labels::new(), value as i64)];
        gauge("leader", "1 on the replica that reconciles.", one(context.is_leading().into()))?;
        // Only the leader reports the rest, so that no sum or alert counts twice.
        if !context.is_leading() {
            return Ok(());
        }
        let load = context.slots.load();
        gauge("checks_running", "Checks that have a Job.", one(load.running))?;
        gauge("checks_queued", "Checks that wait for a free slot.", one(load.queued))?;

        let stored = context.gate_caches.gates.store().state();
        let each = |series: &dyn Fn(&ConfigGate) -> Vec<(Labels, i64)>| {
            let gates = stored.iter().filter_map(|stored| stored.0.as_ref().ok());
            gates.flat_map(|gate| of_gate(gate, series(gate))).collect::<Vec<_>>()
        };
        // A gate that can't be decoded guards nothing, so it must not be the one that never alerts.
        let undecodable = stored.iter().filter(|stored| stored.0.is_err()).flat_map(|stored| {
            let stalled =
                condition(ConditionType::Stalled, ConditionStatus::True, Reason::InvalidSpec);
            of_gate(&**stored, vec![stalled])
        });
        let all = each(&conditions).into_iter().chain(undecodable).collect();
        gauge("gate_condition", "1 for each condition that a gate has.", all)?;
        let suspended = each(&|gate| vec![(Labels::new(), gate.spec.suspend.into())]);
        gauge("gate_suspended", "1 while a gate is suspended.", suspended)?;
        let of_status = |value: fn(&ConfigGateStatus) -> usize| {
            each(&|gate| one(gate.status.as_ref().map_or(0, value)))
        };
        let help = "Changed objects that stay as they were last promoted.";
        gauge("gate_held_objects", help, of_status(|status| status.held.len()))?;
        let failed = of_status(|status| status.rollout.iter().flat_map(|it| &it.failed).count());
        gauge("gate_rollout_failed", "1 while the last rollout has failed.", failed)?;
        let pinned = each(&|gate| one(gate.pin().is_some().into()));
        gauge("gate_pinned", "1 while a gate is pinned to a revision.", pinned)?;
        gauge(
            "gate_held_seconds",
            "How long a gate has not been Ready, or 0.",
            each(&seconds_not_ready),
        )?;
        let expiries = each(&|gate| {
            let expiries =
                context.memories.get(&gate.metadata).unwrap_or_default().expiries.into_iter();
            expiries.map(|(file, end)| (vec![("file", file)], end.as_second())).collect()
        });
        let help = "When the first certificate in a file of the runtime Secret ends.";
        gauge("certificate_expiry_timestamp_seconds", help, expiries)
    }
}

fn of_gate(gate: &impl ResourceExt, series: Vec<(Labels, i64)>) -> Vec<(Labels, i64)> {
    let own = vec![("namespace", gate.namespace().unwrap_or_default()), ("gate", gate.name_any())];
    series.into_iter().map(|(more, value)| ([own.clone(), more].concat(), value)).collect()
}

fn conditions(gate: &ConfigGate) -> Vec<(Labels, i64)> {
    let all = gate.status.iter().flat_map(|status| &status.conditions);
    all.map(|it| condition(it.type_, it.status, it.reason)).collect()
}

fn condition(type_: ConditionType, status: ConditionStatus, reason: Reason) -> (Labels, i64) {
    let labels = vec![
        ("type", type_.to_string()),
        ("status", format!("{status:?}")),
        ("reason", reason.to_string()),
    ];
    (labels, 1)
}

fn seconds_not_ready(gate: &ConfigGate) -> Vec<(Labels, i64)> {
    let not_ready = gate.condition(ConditionType::Ready).filter(|ready| !ready.is_true());
    let since =
        not_ready.map(|ready| Timestamp::now().duration_since(ready.last_transition_time.0));
    vec![(Labels::new(), since.map_or(0, |time| time.as_secs().max(0)))]
}
