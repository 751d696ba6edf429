//! How the cost grows with the input.

use std::time::Duration;

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace};
use serde_json::json;

use crate::controller::{Count, Requests, restart, usage};
use crate::settled;
use crate::stopwatch::until_promoted;
use crate::subjects::*;
use crate::table::{self, median, shown};

const GATES: usize = 200;

/// What one piece of work costs.
struct Cost {
    time: Duration,
    /// How far the peak of memory lies above that of an idle controller.
    added_mib: f64,
    requests: Count,
}

struct Meter<'a> {
    cluster: &'a Cluster,
    requests: Requests,
    idle_mib: f64,
}

impl<'a> Meter<'a> {
    async fn of_a_new_controller(ns: &Namespace, cluster: &'a Cluster) -> Self {
        restart(cluster).await;
        let requests = Requests::counted(ns).await;
        Self { cluster, requests, idle_mib: usage(cluster).await.peak_mib }
    }

    async fn cost(&self, work: impl Future<Output = Duration>) -> Cost {
        let before = self.requests.now().await;
        let time = work.await;
        let requests = self.requests.now().await.since(before);
        assert!(requests.reads > 0 && requests.writes > 0, "not counted: {requests}");
        Cost { time, added_mib: usage(self.cluster).await.peak_mib - self.idle_mib, requests }
    }
}

fn growth(what: &str, small: &Cost, large: &Cost) {
    let time = large.time.div_duration_f64(small.time);
    let memory = large.added_mib / small.added_mib;
    let requests = large.requests.total() as f64 / small.requests.total() as f64;
    let measured = format!(
        "{time:.1} × the time ({}), {memory:.1} × the added memory ({:.1} MiB), {requests:.1} × the requests",
        shown(large.time),
        large.added_mib,
    );
    table::row(what, &measured, "12 ×", time.max(memory).max(requests) <= 12.0);
}

pub async fn gates(ns: &Namespace, cluster: &Cluster) {
    let meter = Meter::of_a_new_controller(ns, cluster).await;
    let tenth = ns.neighbour("tenth").await;
    let fill = async |ns: &Namespace, count: usize| {
        let add_all = for_each(0..count, async |number| add_gate(ns, number).await);
        let took = until_promoted(ns, count, "first", add_all).await;
        settle(ns, count).await;
        took
    };
    let small = meter.cost(fill(&tenth, GATES / 10)).await;
    for_each(0..GATES / 10, async |number| tenth.delete(GATE, &format!("g{number}")).await).await;
    let large = meter.cost(fill(ns, GATES)).await;
    growth("200 gates against 20", &small, &large);
    settled::measure(ns, cluster, GATES).await;
}

/// Times rollbacks, since a Job would hide our own share.
pub async fn backends(ns: &Namespace, cluster: &Cluster) {
    const ANSWERS: [&str; 2] = ["answer-one", "answer-two"];
    let meter = Meter::of_a_new_controller(ns, cluster).await;
    let switch_to = async |answer: &str| {
        let edit = async { drop(ns.patch(BACKEND, "site", answering(answer)).await) };
        let took = until_promoted(ns, 1, answer, edit).await;
        settle(ns, 1).await;
        took
    };
    ns.apply(INSTANCE_EXAMPLE).await;
    let mut costs = Vec::new();
    for (from, to) in [(0, 100), (100, 1000)] {
        let server = json!({"servers": [{"name": "one", "address": "192.0.2.1", "port": 80}]});
        for_each(from..to, async |number| {
            ns.apply(selected(BACKEND, &format!("b{number}"), server.clone())).await
        })
        .await;
        ns.apply(GATE_EXAMPLE).await;
        for answer in ANSWERS {
            switch_to(answer).await;
        }
        let rollbacks = async {
            let mut times = Vec::new();
            for answer in ANSWERS.into_iter().cycle().take(10) {
                times.push(switch_to(answer).await);
            }
            median(&times)
        };
        costs.push(meter.cost(rollbacks).await);
    }
    growth("a rollback among 1,000 Backends against 100", &costs[0], &costs[1]);
}
