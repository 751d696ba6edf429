//! What many gates cost while nothing changes.

use std::time::Duration;

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace, PATIENCE, eventually};
use serde_json::json;

use crate::baseline;
use crate::controller::{Count, Requests, Usage, restart, usage};
use crate::stopwatch::until_promoted;
use crate::subjects::*;
use crate::table::{self, median};

/// The default `historyLimit`.
const HISTORY: usize = 5;
const MANY: usize = 1000;
const UNRELATED: usize = 5000;

struct Settled<'a> {
    ns: &'a Namespace,
    cluster: &'a Cluster,
    requests: Requests,
    gates: usize,
}

/// For gates that have been promoted once.
pub async fn measure(ns: &Namespace, cluster: &Cluster, gates: usize) {
    let settled = Settled { ns, cluster, requests: Requests::counted(ns).await, gates };
    settled.with_full_histories().await;
    settled.at_rest(5, "4m", Some(1.0)).await;
    settled.among_unrelated_secrets().await;
}

pub async fn thousand(ns: &Namespace, cluster: &Cluster) {
    restart(cluster).await;
    let settled = Settled { ns, cluster, requests: Requests::counted(ns).await, gates: MANY };
    settled.fill().await;
    settled.one_edit().await;
    settled.at_rest(2, "100s", None).await;
}

impl Settled<'_> {
    async fn with_full_histories(&self) {
        let Self { ns, gates, .. } = *self;
        for round in 1..HISTORY {
            let answer = format!("round-{round}");
            let edits = for_each(0..gates, async |number| edit_gate(ns, number, &answer).await);
            until_promoted(ns, gates, &answer, edits).await;
        }
        settle(ns, gates).await;
        self.memory(&format!("{gates} gates, each with {HISTORY} validations and revisions"), 40.0)
            .await;
    }

    async fn fill(&self) {
        let Self { ns, gates, .. } = *self;
        for start in (0..gates).step_by(100) {
            let add = for_each(start..start + 100, async |number| add_gate(ns, number).await);
            until_promoted(ns, 100, "first", add).await;
        }
        // No scheduler takes them, so they cost the node nothing.
        let spec = json!({"schedulerName": "none", "containers": [{"name": "a", "image": IMAGE}]});
        let pods = ns.neighbour("pods").await;
        for_each(0..UNRELATED, async |number| {
            let metadata = json!({"name": format!("p{number}")});
            pods.apply(
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
            )
            .await;
        })
        .await;
        settle(ns, gates).await;
        self.memory("1,000 gates, their revisions and 5,000 unrelated Pods", 100.0).await;
    }

    async fn memory(&self, with: &str, limit: f64) {
        let Usage { resident_mib, heap_mib, peak_mib, .. } = usage(self.cluster).await;
        let measured = format!(
            "{resident_mib:.1} MiB resident ({heap_mib:.1} heap); {peak_mib:.1} at the peak"
        );
        table::row(
            &format!("memory with {with}"),
            &measured,
            &format!("{limit} MiB"),
            resident_mib <= limit,
        );
    }

    /// In a namespace of its own, since to list a thousand gates between rounds would disturb them.
    async fn one_edit(&self) {
        let ns = &self.ns.neighbour("one").await;
        add_gate(ns, 0).await;
        let (mut floor, mut edits) = (Vec::new(), Vec::new());
        for round in 0..15 {
            rest(ns, 1).await;
            floor.push(baseline::until_exit(ns, 1).await);
            random_pause().await;
            let answer = format!("round-{round}");
            edits.push(until_promoted(ns, 1, &answer, edit_gate(ns, 0, &answer)).await);
        }
        table::ratio("one edit beside those", median(&edits), ("the floor", median(&floor)), 1.2);
    }

    /// The `interval` is shorter than the rest, so that every gate is reconciled during it.
    async fn at_rest(&self, minutes: u64, interval: &str, cpu_limit: Option<f64>) {
        let rest = Duration::from_mins(minutes);
        let Self { ns, gates, .. } = *self;
        for number in 0..gates {
            let name = format!("g{number}");
            ns.patch(GATE, &name, json!({"spec": {"interval": interval}})).await;
            ns.wait(GATE, &name, "be seen", |gate| gate.is_observed()).await;
        }
        let (before, used) = (self.requests.now().await, usage(self.cluster).await.cpu);
        tokio::time::sleep(rest).await;
        let count = self.requests.now().await.since(before);
        assert!(self.were_all_reconciled(count), "only {count}");
        let share = (usage(self.cluster).await.cpu - used).div_duration_f64(rest) * 100.0;
        table::row(
            &format!("{gates} settled gates for {minutes} minutes, each reconciled"),
            &format!("{count} but the Lease; {share:.2}% of a core for both replicas"),
            &format!("no write{}", cpu_limit.map(|it| format!("; {it}%")).unwrap_or_default()),
            count.writes == 0 && cpu_limit.is_none_or(|limit| share < limit),
        );
    }

    /// The Secrets come once through the watch, and once in the first list after a restart.
    async fn among_unrelated_secrets(&self) {
        let (count, without) = self.restarted().await;
        table::row("a restart with these gates", &count.to_string(), "no write", count.writes == 0);

        let unrelated = json!({"blob": "x".repeat(20_000)});
        for_each(0..UNRELATED, async |number| {
            self.ns.apply(opaque_secret(&format!("s{number}"), unrelated.clone())).await
        })
        .await;
        let watched = usage(self.cluster).await;
        let (_, listed) = self.restarted().await;
        for (how, with) in [("added", watched), ("there at a restart", listed)] {
            // The kernel may drop the program's own pages at any time.
            let grown = (with.heap_mib - without.heap_mib) / without.resident_mib * 100.0;
            table::row(
                &format!("memory with 5,000 unrelated Secrets of 20 kB {how}"),
                &format!("{grown:+.1}% of {:.1} MiB", without.resident_mib),
                "+10%",
                grown <= 10.0,
            );
        }
    }

    async fn restarted(&self) -> (Count, Usage) {
        let before = self.requests.now().await;
        restart(self.cluster).await;
        eventually("every gate to be reconciled", PATIENCE, async || {
            let count = self.requests.now().await.since(before);
            if self.were_all_reconciled(count) { Ok(()) } else { Err(count.to_string()) }
        })
        .await;
        // Give an unwanted write, such as a new Job, the time to appear.
        tokio::time::sleep(Duration::from_secs(10)).await;
        (self.requests.now().await.since(before), usage(self.cluster).await)
    }

    /// Each gate reads its ConfigMap and its Secret.
    fn were_all_reconciled(&self, count: Count) -> bool {
        count.reads >= 2 * self.gates as u64
    }
}
