//! Many edits at once.

use std::time::Duration;

use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace, PATIENCE, eventually};

use crate::baseline::{self, Way};
use crate::profile::Profile;
use crate::stopwatch::until_promoted;
use crate::subjects::*;
use crate::table::{self, median};

const FLEET: usize = 50;
const ROUNDS: usize = 5;

type Rounds = (Vec<Duration>, Vec<Profile>);

pub async fn run(ns: &Namespace, _: &Cluster) {
    for_each(0..FLEET, async |number| add_gate(ns, number).await).await;
    settle(ns, FLEET).await;
    let enforced = enforcing_neighbour(ns).await;
    for_each(0..FLEET, async |number| add_instance(&enforced, number).await).await;
    enforced.start_operator().await;
    settle(&enforced, FLEET).await;

    let [mut bare, mut gates, mut instances]: [Rounds; 3] = Default::default();
    for round in 0..ROUNDS {
        let answer = format!("round-{round}");
        bare.extend([baseline::profiled(ns, FLEET).await]);
        let edits = for_each(0..FLEET, async |number| edit_gate(ns, number, &answer).await);
        gates.extend([Profile::of(until_promoted(ns, FLEET, &answer, edits)).await]);
        settle(ns, FLEET).await;
        let edits =
            for_each(0..FLEET, async |number| edit_instance(&enforced, number, &answer).await);
        instances.extend([Profile::of(until_promoted(&enforced, FLEET, &answer, edits)).await]);
        settle(&enforced, FLEET).await;
    }
    let base = ("50 bare Jobs", median(&bare.0));
    table::ratio("50 gates edited at once", median(&gates.0), base, 1.2);
    table::ratio(
        "50 Instances edited at once behind the operator",
        median(&instances.0),
        base,
        1.5,
    );
    for (what, (_, profiles)) in [("bare Job", bare), ("gate", gates), ("Instance", instances)] {
        table::fact(&format!("CPU time for each {what}"), &Profile::describe(&profiles, FLEET));
    }
}

/// Which part of our way of running Jobs costs how much, with no controller involved.
pub async fn jobs(ns: &Namespace, _: &Cluster) {
    let ways = [
        ("50 Jobs run our way: restricted Pods, 10 at a time, deleted as they end", Way::OURS),
        ("the same without the seccomp profile", Way { has_seccomp: false, ..Way::OURS }),
        ("the same without limits", Way { has_limits: false, ..Way::OURS }),
        ("the same, deleted only after the last", Way { deletes_at_once: false, ..Way::OURS }),
    ];
    let (mut bare, mut times) = (Vec::new(), ways.map(|_| Vec::new()));
    for _ in 0..3 {
        bare.push(baseline::until_exit(ns, FLEET).await);
        for ((_, way), times) in ways.iter().zip(&mut times) {
            times.push(baseline::run_in(*way, ns, FLEET).await);
        }
    }
    for ((what, _), times) in ways.iter().zip(&times) {
        table::fact(what, &table::against(median(times), ("50 bare Jobs", median(&bare))));
    }
}

pub async fn fairness(ns: &Namespace, _: &Cluster) {
    // More than a hundred, for those that run or end while the rest are edited.
    const FLOOD: usize = 140;
    let busy = ns.neighbour("busy").await;
    add_gate(ns, 0).await;
    for_each(0..FLOOD, async |number| add_gate(&busy, number).await).await;
    let (mut floor, mut times) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        settle(&busy, FLOOD).await;
        for _ in 0..3 {
            rest(ns, 1).await;
            floor.push(baseline::until_exit(ns, 1).await);
        }
        let answer = format!("round-{round}");
        for_each(0..FLOOD, async |number| edit_gate(&busy, number, &answer).await).await;
        await_queue(&busy, 100).await;
        times.push(until_promoted(ns, 1, &answer, edit_gate(ns, 0, &answer)).await);
    }
    let what = "one gate edited while another namespace has 100 checks queued";
    table::ratio(what, median(&times), ("the floor", median(&floor)), 4.0);
}

async fn await_queue(ns: &Namespace, length: usize) {
    eventually("the checks to queue", PATIENCE, async || {
        let all = ns.list(VALIDATION).await;
        let queued = all.iter().filter(|it| it.is("Ready", false, "Queued")).count();
        if queued >= length { Ok(()) } else { Err(format!("{queued} are queued")) }
    })
    .await;
}
