//! What it costs to find a culprit, and to ship past one.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace};
use serde_json::json;

use crate::baseline;
use crate::stopwatch::until_promoted;
use crate::subjects::{for_each, random_pause, rest};
use crate::table::{self, median};

const TEAMS: usize = 200;
const CULPRIT: usize = 137;
const ROUNDS: usize = 15;

/// HAProxy says nothing of this fault but that the script has failed, so no line is blamed.
const SILENT_FAULT: &str = "global\n  setenv FAULT 1\n";
const JUDGE: &str = "if os.getenv('FAULT') then error('no') end";

pub async fn run(ns: &Namespace, _: &Cluster) {
    for_each(0..TEAMS, async |team| edit(ns, team, "# first").await).await;
    let last = format!("global\n  lua-load /usr/local/etc/haproxy/judge.lua\n{}", config("base"));
    ns.apply(fragment("zz-base", json!({"cfg": last}))).await;
    let mut gate = merged(gate_of_fragments(), isolating());
    let files = gate["spec"]["source"]["files"].as_array_mut().expect("a list");
    files.push(json!({"name": "judge.lua", "inline": JUDGE}));
    ns.apply(gate).await;
    rest(ns, 1).await;

    for (blame, fault, limit) in [("right", "  typo\n", 3), ("absent", SILENT_FAULT, 20)] {
        let jobs = jobs_to_isolate(ns, &format!("# {blame}"), fault).await;
        let what = format!("one culprit among {TEAMS} changed objects, where blame is {blame}");
        table::row(&what, &format!("{jobs} Jobs"), &format!("{limit} Jobs"), jobs <= limit);
        let (mut floor, mut edits) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let text = format!("# {blame} {round}.");
            pause(ns).await;
            floor.push(baseline::until_exit(ns, 1).await);
            pause(ns).await;
            edits.push(until_promoted(ns, 1, &text, edit(ns, 0, &text)).await);
        }
        let what = "another team's edit while that culprit is held";
        table::ratio(what, median(&edits), ("the floor", median(&floor)), 2.5);
        edit(ns, CULPRIT, "# mended").await;
        rest(ns, 1).await;
    }
}

async fn edit(ns: &Namespace, team: usize, text: &str) {
    let text = format!("backend team-{team}\n{text}\n");
    ns.apply(fragment(&format!("team-{team:03}"), json!({"cfg": text}))).await;
}

/// The gate is suspended meanwhile, so that it sees all the changes at once.
async fn jobs_to_isolate(ns: &Namespace, text: &str, fault: &str) -> usize {
    ns.patch(GATE, "edge", json!({"spec": {"suspend": true}})).await;
    ns.gate_is("edge", "Ready", false, "Suspended").await;
    for_each(0..TEAMS, async |team| {
        edit(ns, team, if team == CULPRIT { fault } else { text }).await
    })
    .await;
    let jobs = ns.record(JOB).await;
    ns.patch(GATE, "edge", json!({"spec": {"suspend": false}})).await;
    pause(ns).await;
    jobs.created().len()
}

async fn pause(ns: &Namespace) {
    ns.holds(&[&format!("team-{CULPRIT}")]).await;
    ns.nothing_left().await;
    random_pause().await;
}
