//! One edit at a time.

use std::time::{Duration, Instant};

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace};
use serde_json::json;

use crate::baseline;
use crate::controller::Requests;
use crate::stopwatch::until_promoted;
use crate::subjects::*;
use crate::table::{self, median, shown};

const ROUNDS: usize = 15;

pub async fn run(ns: &Namespace, _: &Cluster) {
    let enforced = enforcing_neighbour(ns).await;
    enforced.start_operator().await;
    add_instance(&enforced, 0).await;
    for number in [0, 1] {
        add_gate(ns, number).await;
    }
    serve_files_of_gate_1(ns).await;
    settle(&enforced, 1).await;

    let mut times: [Vec<Duration>; 6] = Default::default();
    let [floor, complete, direct, rollback, operator, visible] = &mut times;
    let requests = Requests::counted(ns).await;
    let mut costs = Vec::new();
    for round in 0..ROUNDS {
        let answer = format!("round-{round}.");
        rest(ns, 2).await;
        floor.push(baseline::until_exit(ns, 1).await);
        rest(ns, 2).await;
        let before = requests.now().await;
        direct.push(until_promoted(ns, 1, &answer, edit_gate(ns, 0, &answer)).await);
        rest(ns, 2).await;
        costs.push(requests.now().await.since(before));
        rollback.push(until_promoted(ns, 1, "first", edit_gate(ns, 0, "first")).await);
        rest(ns, 2).await;
        operator.push(
            until_promoted(&enforced, 1, &answer, edit_instance(&enforced, 0, &answer)).await,
        );
        rest(&enforced, 1).await;
        visible.push(until_served(ns, &answer).await);
        rest(ns, 2).await;
        complete.push(baseline::until_complete(ns).await);
    }
    let jobs = ns.record(JOB).await;
    edit_gate(ns, 0, &format!("round-{}.", ROUNDS - 1)).await;
    ns.promoted("g0", "round").await;

    let base = ("the floor", median(floor));
    table::fact("the floor: a bare Job, until its container's exit shows", &shown(base.1));
    table::fact("the same Job, until it is Complete", &shown(median(complete)));
    table::ratio("edit to runtime Secret written", median(direct), base, 1.2);
    table::ratio("the same through the operator's webhook", median(operator), base, 1.3);
    table::ratio("a rollback to a known digest", median(rollback), base, 0.1);
    let started = jobs.created().len();
    table::row("Jobs for a rollback", &started.to_string(), "0", started == 0);
    table::ratio("edit to new file visible in a running pod", median(visible), base, 2.5);
    costs.sort_by_key(|cost| cost.total());
    table::fact("API requests for one check", &costs[ROUNDS / 2].to_string());
}

async fn serve_files_of_gate_1(ns: &Namespace) {
    ns.apply(WORKLOAD_EXAMPLE.replace("edge-haproxy-config", "g1-haproxy-config").replace(
        "image: haproxy:3.0",
        "image: haproxy:3.0\n          command: [httpd, -f, -p, '8080', -h, /usr/local/etc/haproxy]",
    ))
    .await;
    ns.wait(DEPLOYMENT, "edge", "be ready", |it| it["status"]["readyReplicas"] == json!(1)).await;
}

async fn until_served(ns: &Namespace, answer: &str) -> Duration {
    let start = Instant::now();
    edit_gate(ns, 1, answer).await;
    loop {
        if ns.page("services/edge:80", "/haproxy.cfg").await.is_ok_and(|file| file.contains(answer))
        {
            return start.elapsed();
        }
        assert!(start.elapsed() < Duration::from_secs(120), "the pod never saw {answer}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

pub async fn burst(ns: &Namespace, _: &Cluster) {
    add_gate(ns, 0).await;
    settle(ns, 1).await;
    let jobs = ns.record(JOB).await;
    let edits = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(50));
        for edit in 1..=100 {
            ticks.tick().await;
            edit_gate(ns, 0, &format!("edit-{edit}")).await;
        }
    };
    let took = until_promoted(ns, 1, "edit-100", edits).await;
    let count = jobs.created().len();
    let measured = format!("{count} Jobs; the last edit is promoted after {}", shown(took));
    table::row("100 edits to one gate in 5 s", &measured, "8 Jobs", count <= 8);
}
