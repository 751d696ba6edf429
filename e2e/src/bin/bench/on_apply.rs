//! The verdict at apply, and what its standby costs.

use std::time::{Duration, Instant};

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::program::run_with_input;
use haproxy_preflight_e2e::{Cluster, Namespace, Object};
use serde_json::{Value, json};

use crate::baseline;
use crate::controller::usage_of;
use crate::stopwatch::time;
use crate::subjects::{for_each, random_pause, rest};
use crate::table::{self, median};

const ROUNDS: usize = 15;
const CHANGED: usize = 100;
const WRITES: usize = 300;

fn backend(number: usize, mark: &str) -> Value {
    let server = json!({"name": format!("s-{mark}"), "address": "192.0.2.1", "port": 80});
    selected(BACKEND, &format!("team-{number}"), json!({"servers": [server]}))
}

pub async fn run(ns: &Namespace, _: &Cluster) {
    ns.apply(INSTANCE_EXAMPLE.replace("replicas: 1", "replicas: 0")).await;
    ns.apply(GATE_EXAMPLE).await;
    verdicts(ns, 10, 0.25).await;
    unrelated_writes(ns).await;
    grow_to(ns, CHANGED).await;
    one_large_apply(ns).await;
    verdicts(ns, 800, 0.5).await;
    standby_at_rest(ns).await;
}

async fn grow_to(ns: &Namespace, backends: usize) {
    ns.label(ON_APPLY_LABEL, None).await;
    ns.standby_jobs_have(&[]).await;
    for_each(1..backends + 1, async |number| ns.apply(backend(number, "first")).await).await;
    ns.promoted("edge", &format!("team-{backends}\n")).await;
    ns.on_apply("refuse", IMAGE).await;
    rest(ns, 1).await;
}

/// Each write has other bytes, so no answer is remembered.
async fn verdicts(ns: &Namespace, backends: usize, limit: f64) {
    grow_to(ns, backends).await;
    let (mut floor, mut admitted, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        floor.push(baseline::until_exit(ns, 1).await);
        random_pause().await;
        let good = backend(1, &format!("{backends}-{round}"));
        let start = Instant::now();
        let refusal = ns.try_apply(merged(good.clone(), json!({"spec": broken_balance()}))).await;
        refused.push(start.elapsed());
        assert!(refusal.is_err_and(|it| it.to_string().contains("balance")));
        let start = Instant::now();
        ns.apply(good).await;
        admitted.push(start.elapsed());
        ns.promoted("edge", &format!("s-{backends}-{round} ")).await;
        rest(ns, 1).await;
    }
    let floor = ("the floor", median(&floor));
    table::ratio(
        &format!("the verdict at apply, {backends} Backends"),
        median(&admitted),
        floor,
        limit,
    );
    table::ratio(
        "the same for a refusal, which also checks the config before it",
        median(&refused),
        floor,
        limit,
    );
}

async fn one_large_apply(ns: &Namespace) {
    let mut bare = Duration::ZERO;
    for _ in 0..30 {
        random_pause().await;
        bare += baseline::until_exit(ns, 1).await;
    }
    let all = Vec::from_iter((1..=CHANGED).map(|number| backend(number, "second").to_string()));
    let list = all.join("\n");
    let apply = async {
        let words = format!("kubectl -n {} apply --server-side --field-manager=e2e -f -", ns.name);
        assert_eq!(run_with_input(&words, &list).await.gave(0, &[]).errors, "");
    };
    let has_all = |it: &Object| {
        it.name() == RUNTIME_SECRET
            && it.file("haproxy.cfg").matches("s-second ").count() == CHANGED
    };
    let took = time(ns, (SECRET, 1), has_all, apply).await;
    let what = format!("one `kubectl apply` of {CHANGED} changed Backends, until all are live");
    table::ratio(&what, took, ("30 bare Jobs in a row", bare), 1.0);
}

async fn unrelated_writes(ns: &Namespace) {
    let (plain, mut times) = (ns.neighbour("plain").await, [Vec::new(), Vec::new()]);
    for turn in 0..WRITES {
        for (ns, times) in [&plain, ns].into_iter().zip(&mut times) {
            tokio::time::sleep(Duration::from_millis(20)).await;
            let start = Instant::now();
            ns.apply(config_map("unrelated", json!({"turn": turn.to_string()}))).await;
            times.push(start.elapsed());
        }
    }
    table::ratio(
        "a write of an unrelated ConfigMap, with the label",
        median(&times[1]),
        ("no label", median(&times[0])),
        1.5,
    );
}

async fn standby_at_rest(ns: &Namespace) {
    let pod = ns.standby(IMAGE).await;
    let (jobs, pods) = (ns.record(JOB).await, ns.record(POD).await);
    tokio::time::sleep(Duration::from_secs(60)).await;
    let writes = jobs.versions().len() + pods.versions().len();
    let resident = usage_of(&[pod]).await.resident_mib;
    let measured = format!("{resident:.1} MiB resident; {writes} writes in a minute");
    table::row("a standby at rest", &measured, "16 MiB; no write", resident <= 16.0 && writes == 0);
}
