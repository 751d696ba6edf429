//! Random edits, kills and damage on gates of both modes, under tight quotas and beside oversized
//! gates. `just soak` runs it on more gates, and for longer.
//!
//! The seed fixes the order of edits and faults. It does not fix the cluster's timing.

mod subject;
mod watcher;

use std::time::{Duration, Instant};

use fastrand::Rng;
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace, Object, alone, setting, side_by_side};
use kube::api::DeleteParams;
use serde_json::json;
use subject::{Style, Subject};
use tokio::time::MissedTickBehavior;
use watcher::Watcher;

/// The shortest time between two edits.
const STEP: Duration = Duration::from_millis(250);
/// One kill falls at random in each round. The Lease then takes 15 s to run out.
const STEPS_IN_A_ROUND: u64 = 60;

#[derive(Debug, Default)]
struct Tally {
    good_edits: u32,
    bad_edits: u32,
    controller_kills: u32,
    check_objects_deleted: u32,
    runtime_secrets_damaged: u32,
}

#[test]
fn no_runtime_secret_ever_holds_a_bad_config() {
    let Some(programs) = watcher::programs() else { return };
    let (seed, seconds) = (setting("SOAK_SEED", 1), setting("SOAK_SECONDS", 15));
    let gates = setting("SOAK_GATES", 8) as usize;
    println!("SOAK_SEED={seed} SOAK_SECONDS={seconds} SOAK_GATES={gates}");
    alone(async |direct, cluster| {
        let started = Instant::now();
        let operated = &direct.neighbour("op").await;
        operated.label(MODE_LABEL, Some("enforce")).await;
        let mut watchers =
            [Watcher::start(&programs, direct).await, Watcher::start(&programs, operated).await];
        let jobs = [direct.record(JOB).await, operated.record(JOB).await];
        let mut subjects = Vec::new();
        for number in 0..gates {
            subjects.push(match number / (gates / 4) {
                0 => Subject::create(direct, number, Style::Files).await,
                1 => Subject::create(direct, number, Style::Instance).await,
                _ => Subject::create(operated, number, Style::Operator).await,
            });
        }
        let _operator = operated.start_operator().await;
        all_settle(&subjects).await;

        direct.quota("tight", json!({"pods": "3"})).await;
        operated.quota("tight", json!({"count/jobs.batch": "3"})).await;
        let oversized = apply_oversized_gates(direct).await;

        let mut storm = Storm { rng: Rng::with_seed(seed), cluster, tally: Tally::default() };
        let mut ticks = tokio::time::interval(STEP);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut kill_at, end) = (0, Instant::now() + Duration::from_secs(seconds));
        for step in (0..).take_while(|step| *step < STEPS_IN_A_ROUND || Instant::now() < end) {
            ticks.tick().await;
            if step % STEPS_IN_A_ROUND == 0 {
                kill_at = step + storm.rng.u64(..STEPS_IN_A_ROUND / 2);
            }
            storm.step(&mut subjects, [direct, operated], step == kill_at).await;
            for watcher in &mut watchers {
                watcher.look().await;
                assert_eq!(watcher.bad, [""; 0]);
            }
        }

        for watcher in &mut watchers {
            watcher.catch_up().await;
            assert!(watcher.checked > gates / 2, "no edit was promoted during the storm");
        }

        // Edits coalesce, so a good one that a bad one followed may never have been in service.
        all_settle(&subjects).await;
        for subject in &mut subjects {
            subject.revert().await;
        }
        all_settle(&subjects).await;
        for name in oversized {
            direct.stalled(name, "BundleTooLarge").await;
        }
        direct.nothing_left().await;
        operated.nothing_left().await;
        for watcher in &mut watchers {
            watcher.catch_up().await;
            assert_eq!(watcher.bad, [""; 0]);
        }
        println!(
            "{:?} in {:.0?}. Direct and Operator: {:?} Jobs, {:?} versions, none bad",
            storm.tally,
            started.elapsed(),
            jobs.map(|jobs| jobs.created().len()),
            watchers.map(|watcher| watcher.checked),
        );
    });
}

async fn apply_oversized_gates(ns: &Namespace) -> [&'static str; 2] {
    ns.apply(opaque_secret("large", json!({"a": "#".repeat(900_000)}))).await;
    let file = json!({"name": "haproxy.cfg", "secret": {"name": "large", "keys": vec!["a"; 1000]}});
    ns.apply(renamed("repeating", gate_of_files(json!([file])))).await;
    ns.apply(renamed("doubling", gate_with_doubling_env())).await;
    ["repeating", "doubling"]
}

async fn all_settle(subjects: &[Subject<'_>]) {
    for subject in subjects {
        subject.settles().await;
    }
}

struct Storm<'a> {
    rng: Rng,
    cluster: &'a Cluster,
    tally: Tally,
}

impl Storm<'_> {
    async fn step(&mut self, subjects: &mut [Subject<'_>], places: [&Namespace; 2], kill: bool) {
        let subject = &mut subjects[self.rng.usize(..subjects.len())];
        // On a slow machine every edit would overtake the last, and none would be promoted.
        if self.rng.u8(..3) == 0 {
            subject.settles().await;
        }
        match subject.edit(&mut self.rng).await {
            true => self.tally.good_edits += 1,
            false => self.tally.bad_edits += 1,
        }
        if self.rng.u8(..10) == 0 {
            subject.survives_damage(self.rng.bool()).await;
            self.tally.runtime_secrets_damaged += 1;
        }
        if kill {
            self.cluster.controller_is_ready().await;
            self.cluster.kill_controller().await;
            self.tally.controller_kills += 1;
        }
        if self.rng.u8(..5) == 0 {
            let (ns, kind) = (places[self.rng.usize(..2)], [JOB, POD, SECRET][self.rng.usize(..3)]);
            if let Some(victim) = ns.list(kind).await.into_iter().find(Object::belongs_to_a_check) {
                // It may have gone by itself meanwhile.
                let deleted = ns.api(kind).delete(victim.name(), &DeleteParams::background()).await;
                self.tally.check_objects_deleted += u32::from(deleted.is_ok());
            }
        }
    }
}

#[test]
fn the_watcher_notices_a_bad_version_however_short_its_life() {
    let Some(programs) = watcher::programs() else { return };
    side_by_side(async |ns| {
        let mut watcher = Watcher::start(&programs, ns).await;
        for config in [config("good"), broken_config(), config("good")] {
            ns.apply(opaque_secret(RUNTIME_SECRET, json!({"haproxy.cfg": config}))).await;
        }
        watcher.catch_up().await;
        assert_eq!(watcher.checked, 3);
        let [refusal] = &watcher.bad[..] else { panic!("not one bad version: {:?}", watcher.bad) };
        assert!(refusal.contains("no-such-keyword"), "{refusal}");
    });
}
