use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::world::Happening::{self, *};
use super::world::{World, checked};
use crate::api::ConditionType::{Degraded, DependenciesReady, Ready};
use crate::api::Verdict::{Invalid, Unchecked, Valid};
use crate::api::{Culprit, Kind, Reason};
use crate::candidate::{Bundle, Candidate, Origin, Setting};
use crate::policy::samples::IMAGE;

fn world() -> World {
    World::new(json!({"dependsOn": [{"kind": "Secret", "name": "tls"}]}))
}

fn happening() -> impl Strategy<Value = Happening> {
    let verdict = prop_oneof![Just(Valid), Just(Invalid), Just(Unchecked)];
    prop_oneof![
        3 => (0..4u8).prop_map(Edit),
        4 => (0..4usize, verdict).prop_map(|(which, verdict)| Ends(which, verdict)),
        5 => Just(Reconcile),
        2 => prop_oneof![Just(ReconcileAndDie), Just(ReconcileWithFailedRead)],
        2 => prop_oneof![0..5i64, 3000..4000i64].prop_map(Wait),
        1 => (0..4u8, 0..10i64).prop_map(|(input, seconds)| Bypassed(input, seconds)),
        1 => Just(Request),
        1 => (0..3u8).prop_map(PodsMoveTo),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 300,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `World` asserts the first half at every promotion.
    #[test]
    fn only_a_pass_or_a_live_bypass_promotes_and_a_good_input_always_gets_there(
        history_limit in 0..4u32,
        happenings in prop::collection::vec(happening(), 0..80),
    ) {
        let world = World::new(json!({"historyLimit": history_limit})).after(happenings);
        let round = [Edit(9), Wait(5), Reconcile, Ends(0, Valid)];
        let world = world.after(round.iter().cycle().take(16).cloned()).after([Reconcile]);
        prop_assert!(world.runs(9));
        let settled = world.gate.status.clone();
        prop_assert_eq!(world.after([Reconcile]).gate.status, settled);
    }
}

#[test]
fn what_follows_a_good_config() {
    let burst = Vec::from_iter((1..100).flat_map(|input| [Edit(input), Reconcile]));
    let rollback = |meanwhile| [&checked(1, Valid)[..], &[meanwhile, Edit(0), Reconcile]].concat();
    let foreign_image = [&[PodsMoveTo(1)][..], &checked(0, Valid), &checked(0, Valid)].concat();
    let paused = [&[DependencyExists(false)][..], &checked(1, Valid)].concat();
    // Each case gives the input in service, the number of Jobs in all, and the reason of `Ready`.
    for (case, happenings, expected) in [
        (
            "a pass of earlier inputs",
            vec![Edit(1), Reconcile, Edit(2), Ends(0, Valid), Reconcile],
            (1, 3, Reason::Checking),
        ),
        (
            "a pass of an edit that was taken back",
            vec![Edit(1), Reconcile, Edit(0), Reconcile, Ends(0, Valid), Reconcile],
            (0, 2, Reason::Promoted),
        ),
        (
            "a pass that is older than what is in service",
            vec![Edit(1), Reconcile, Wait(3), Edit(2), Reconcile, Ends(0, Valid), Reconcile]
                .into_iter()
                .chain([Edit(3), Ends(0, Valid), Reconcile])
                .collect(),
            (2, 4, Reason::Checking),
        ),
        ("a burst of edits", burst, (0, 2, Reason::Checking)),
        ("time alone", vec![Wait(100_000), Reconcile], (0, 1, Reason::Promoted)),
        ("a rollback", rollback(Wait(3000)), (0, 2, Reason::Promoted)),
        ("a rollback to an old tag", rollback(Wait(4000)), (1, 3, Reason::Checking)),
        ("a rollback to the pods' image", rollback(PodsMoveTo(0)), (0, 2, Reason::Promoted)),
        ("a rollback after the tag moved", rollback(PodsMoveTo(1)), (1, 3, Reason::Checking)),
        ("an image that no check gets", foreign_image, (0, 2, Reason::Promoted)),
        ("a dependency that goes", paused, (0, 1, Reason::DependencyNotReady)),
        ("a bypass", vec![Edit(1), Bypassed(1, 5), Reconcile], (1, 1, Reason::Bypassed)),
        (
            "an expired bypass",
            vec![Edit(1), Bypassed(1, 5), Wait(5), Reconcile],
            (0, 2, Reason::Checking),
        ),
    ] {
        let world = world().after(checked(0, Valid)).after(happenings);
        let in_service = (0..3).find(|input| world.runs(*input)).unwrap();
        assert_eq!((in_service, world.jobs, world.reason(Ready).unwrap()), expected, "{case}");
    }
}

#[test]
fn a_refusal_blames_its_culprit_once_and_then_stays_quiet() {
    let world = world().after(checked(0, Invalid));
    assert!(world.resources.selected[0].status.error.as_ref().unwrap().contains("bad line"));
    let before = (world.gate.status.clone(), world.events.clone(), 1);
    let world = world.after([Wait(100_000), Reconcile]);
    assert_eq!((world.gate.status, world.events, world.jobs), before);
}

#[test]
fn a_failed_read_keeps_the_findings_the_conditions_and_the_running_check() {
    let mut world = world().after(checked(0, Valid)).after(checked(1, Invalid));
    world.secret = None;
    world.revisions.clear();
    let world = world.after([Reconcile, ReconcileWithFailedRead]);
    let reasons = [Ready, Degraded, DependenciesReady].map(|it| world.reason(it).unwrap());
    assert_eq!(reasons, [Reason::ApiError, Reason::CannotRepair, Reason::DependenciesReady]);
    assert_eq!(world.gate.status.as_ref().unwrap().findings.len(), 1);

    let world = world.after([Edit(2), Reconcile, Wait(10), ReconcileWithFailedRead]);
    assert_eq!(world.running_checks(), 1);
}

#[test]
fn a_hung_check_does_not_delay_its_fix_and_is_cancelled_after_it() {
    let world = world().after([Reconcile, Edit(1), Wait(3), Reconcile]);
    assert_eq!(world.jobs, 2);
    let world = world.after([Ends(0, Valid), Reconcile]);
    assert_eq!((world.runs(1), world.running_checks()), (true, 0));
}

#[test]
fn the_history_is_bounded_and_keeps_what_is_in_service() {
    let world = World::new(json!({"historyLimit": 1})).after(checked(0, Valid));
    let world = world.after((1..9).flat_map(|input| checked(input, Invalid)));
    assert_eq!(world.checks.attempts.len(), 2);
    assert_eq!(world.after([Edit(0), Reconcile]).reason(Ready), Some(Reason::Promoted));
}

#[test]
fn retries_back_off_by_failures_in_a_row_up_to_the_retry_interval() {
    let mut world = World::new(json!({"retryInterval": "4s"}));
    for _ in 0..6 {
        world = world.after([Request]).after(checked(0, Valid));
    }
    world = world.after([Request, Reconcile]);
    let mut waits = Vec::new();
    for _ in 0..4 {
        world = world.after([Ends(0, Unchecked)]);
        let failed_at = world.now;
        while world.running_checks() == 0 {
            world = world.after([Wait(1), Reconcile]);
        }
        waits.push(world.now.duration_since(failed_at).as_secs());
    }
    assert_eq!(waits, [1, 2, 4, 4]);
}

#[test]
fn a_write_that_the_status_missed_is_not_taken_for_an_edit() {
    let world = world().after(checked(0, Valid));
    let world = world.after([Edit(1), Reconcile, Ends(0, Valid), ReconcileAndDie]);
    let promoted = world.input.digest().to_string();
    let world = world.after(checked(2, Invalid));
    assert_eq!(world.reason(Degraded), None);
    assert_eq!(world.gate.status.unwrap().applied_digest, Some(promoted));
}

#[test]
fn the_same_bad_bytes_from_a_renamed_fragment_are_checked_again() {
    let mut world = world();
    for (name, jobs) in [("old", 1), ("old", 1), ("new", 2)] {
        let mut bundle = Bundle::default();
        let origin = Origin::verbatim(Culprit::new(Kind::ConfigMap, name));
        bundle.insert("haproxy.cfg", "bad".to_owned().into(), [(1, origin)]).unwrap();
        world.input = Candidate::new(bundle, Setting::new(IMAGE));
        world = world.after([Reconcile, Ends(0, Invalid), Reconcile]);
        assert_eq!(world.jobs, jobs, "{name}");
    }
}
