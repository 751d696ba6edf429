//! Many gates at rest, and how the cost grows with the input.

use std::env;
use std::time::Duration;

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace, PATIENCE, eventually};
use serde_json::json;

use crate::controller::{Requests, Usage, usage};
use crate::stopwatch::until_promoted;
use crate::subjects::*;
use crate::table::{self, shown};

const GATES: usize = 200;

/// Of one piece of work.
struct Cost {
    time: Duration,
    usage: Usage,
    requests: u64,
}

async fn cost(
    cluster: &Cluster,
    requests: &Requests,
    work: impl Future<Output = Duration>,
) -> Cost {
    let before = requests.now().await;
    let time = work.await;
    Cost { time, usage: usage(cluster).await, requests: requests.now().await.since(before).total() }
}

fn growth(what: &str, small: &Cost, large: &Cost) {
    let time = large.time.div_duration_f64(small.time);
    let memory = large.usage.heap_mib / small.usage.heap_mib;
    let requests = large.requests as f64 / small.requests as f64;
    let measured = format!(
        "{time:.1} × the time ({}), {memory:.1} × the heap, {requests:.1} × the requests",
        shown(large.time)
    );
    table::row(what, &measured, "12 ×", time.max(memory).max(requests) <= 12.0);
}

async fn restart(cluster: &Cluster) {
    cluster.stop_controller().await;
    cluster.restore_controller().await;
}

pub async fn gates(ns: &Namespace, cluster: &Cluster) {
    restart(cluster).await;
    let requests = Requests::counted(ns).await;
    let tenth = ns.neighbour("tenth").await;
    let fill = async |ns: &Namespace, count: usize| {
        let took =
            until_promoted(ns, count, "first", for_each(0..count, async |n| add_gate(ns, n).await))
                .await;
        settle(ns, count).await;
        took
    };
    let small = cost(cluster, &requests, fill(&tenth, GATES / 10)).await;
    for_each(0..GATES / 10, async |number| tenth.delete(GATE, &format!("g{number}")).await).await;
    let large = cost(cluster, &requests, fill(ns, GATES)).await;
    growth("200 gates against 20", &small, &large);
    let Usage { resident_mib, heap_mib, .. } = large.usage;
    let measured = format!("{resident_mib:.1} MiB resident, of which {heap_mib:.1} MiB heap");
    table::row("memory with 200 gates", &measured, "40 MiB", resident_mib <= 40.0);

    at_rest(cluster, &requests).await;
    among_unrelated_secrets(&tenth, cluster).await;
    restarted(cluster, &requests).await;
}

async fn among_unrelated_secrets(ns: &Namespace, cluster: &Cluster) {
    let before = usage(cluster).await.heap_mib;
    let unrelated = json!({"blob": "x".repeat(20_000)});
    for_each(0..5000, async |number| {
        ns.apply(opaque_secret(&format!("s{number}"), unrelated.clone())).await
    })
    .await;
    let grown = (usage(cluster).await.heap_mib / before - 1.0) * 100.0;
    let what = "the same with 5,000 unrelated Secrets of 20 kB";
    table::row(what, &format!("{grown:+.1}% of heap"), "+10%", grown <= 10.0);
}

async fn restarted(cluster: &Cluster, requests: &Requests) {
    let before = requests.now().await;
    restart(cluster).await;
    // Each gate reads its ConfigMap and its Secret.
    eventually("every gate to be reconciled", PATIENCE, async || {
        let count = requests.now().await.since(before);
        if count.reads > 2 * GATES as u64 { Ok(()) } else { Err(count.to_string()) }
    })
    .await;
    // Time for a write that should not come. To create a Job is one too.
    tokio::time::sleep(Duration::from_secs(10)).await;
    let (count, memory) = (requests.now().await.since(before), usage(cluster).await.resident_mib);
    table::row(
        "a restart with all of these",
        &format!("{count}; {memory:.1} MiB resident"),
        "no write",
        count.writes == 0,
    );
}

async fn at_rest(cluster: &Cluster, requests: &Requests) {
    let seconds =
        env::var("BENCH_REST_SECONDS").map_or(300, |given| given.parse().expect("seconds"));
    let rest = Duration::from_secs(seconds);
    let (before, used) = (requests.now().await, usage(cluster).await.cpu);
    tokio::time::sleep(rest).await;
    let writes = requests.now().await.since(before).writes;
    let share = (usage(cluster).await.cpu - used).div_duration_f64(rest) * 100.0;
    let measured =
        format!("{writes} writes but the Lease; {share:.2}% of a core for both replicas");
    table::row(
        &format!("200 settled gates for {seconds} s"),
        &measured,
        "no write; 1%",
        writes == 0 && share < 1.0,
    );
}

pub async fn backends(ns: &Namespace, cluster: &Cluster) {
    restart(cluster).await;
    let requests = Requests::counted(ns).await;
    ns.apply(INSTANCE_EXAMPLE).await;
    let mut costs = Vec::new();
    for (from, to) in [(0, 100), (100, 1000)] {
        let server = json!({"servers": [{"name": "one", "address": "192.0.2.1", "port": 80}]});
        for_each(from..to, async |number| {
            ns.apply(selected(BACKEND, &format!("b{number}"), server.clone())).await
        })
        .await;
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", &format!("backend b{}\n", to - 1)).await;
        settle(ns, 1).await;
        let answer = format!("with-{to}");
        let edit = async {
            let took = until_promoted(ns, 1, &answer, async {
                drop(ns.patch(BACKEND, "site", answering(&answer)).await)
            })
            .await;
            settle(ns, 1).await;
            took
        };
        costs.push(cost(cluster, &requests, edit).await);
    }
    growth("an edit among 1,000 Backends against 100", &costs[0], &costs[1]);
}
