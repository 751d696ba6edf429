use serde_json::json;

use super::world::Happening::{self, *};
use super::world::{World, checked};
use crate::api::ConditionType::{Ready, RenderMatches};
use crate::api::Reason::{
    self, Admitted, AwaitingOperator, Checking, InvalidConfig, RenderDiffers,
};
use crate::api::Verdict::{Invalid, Valid};
use crate::api::{Culprit, Enforcement, Kind};
use crate::candidate::{Candidate, Origin, Setting};
use crate::policy::samples::{IMAGE, candidate};

/// A gate whose operator has written the input 0.
fn world() -> World {
    let spec = json!({"mode": "Operator", "dependsOn": [{"kind": "Secret", "name": "tls"}]});
    let mut world = World::new(spec);
    world.resources.instance.status = Default::default();
    world.after(checked(0, Valid)).after([OperatorWrites(0), Reconcile])
}

fn refused(then: &[Happening]) -> Vec<Happening> {
    [&checked(1, Invalid)[..], &[OperatorWrites(1), Reconcile], then].concat()
}

#[test]
fn the_operator_is_woken_only_for_an_answer_that_it_has_not_heard() {
    let slow = |verdict| vec![Edit(1), OperatorWrites(1), Reconcile, Ends(0, verdict), Reconcile];
    let fixed = [Edit(0), OperatorWrites(0), Reconcile, Wait(100), Reconcile];
    for (case, happenings, expected) in [
        ("nothing new", vec![Wait(100), Reconcile], (Admitted, 0)),
        ("a check under way", vec![Edit(1), OperatorWrites(1), Reconcile], (Checking, 0)),
        ("a late pass", slow(Valid), (AwaitingOperator, 1)),
        ("a late refusal", slow(Invalid), (InvalidConfig, 1)),
        ("a refusal that it has heard", refused(&[Wait(100), Reconcile]), (InvalidConfig, 0)),
        ("a record that has outlived its refusal", refused(&fixed), (Admitted, 0)),
        ("a bypass", refused(&[Bypassed(1, 60), Reconcile]), (AwaitingOperator, 1)),
        ("a fix that it can't see", refused(&checked(2, Valid)), (InvalidConfig, 1)),
        (
            "a pause",
            refused(&[DependencyExists(false), Reconcile]),
            (Reason::DependencyNotReady, 1),
        ),
        (
            "an edit of a Secret that changes no file",
            [&[Renewal][..], &checked(0, Valid)].concat(),
            (Admitted, 0),
        ),
    ] {
        let world = world().after(happenings);
        assert_eq!((world.reason(Ready).unwrap(), world.times_woken), expected, "{case}");
    }
}

#[test]
fn a_phase_counts_for_the_generation_only_once_the_operator_has_tried_it() {
    let untried = |verdict| [&checked(1, verdict)[..], &[Wait(100), Reconcile]].concat();
    for (case, happenings, expected) in [
        ("in service", vec![Reconcile], true),
        ("being checked", vec![Edit(1), Reconcile], false),
        ("invalid, and the operator is down", untried(Invalid), false),
        ("refused", refused(&[]), true),
        ("a fix that it has yet to try", refused(&[Edit(2), Reconcile]), false),
    ] {
        assert_eq!(world().after(happenings).marks_generation, expected, "{case}");
    }
}

#[test]
fn an_edit_of_the_gate_makes_a_refusal_outdated() {
    let mut world = world().after(refused(&[]));
    world.gate.metadata.generation = Some(2);
    let world = world.after([Reconcile, OperatorWrites(1), Wait(100), Reconcile]);
    assert_eq!(world.times_woken, 1);
}

#[test]
fn a_renewal_wakes_the_operator_once_it_is_checked_and_only_while_the_webhook_guards_it() {
    let mut renewed = candidate(0).bundle().clone();
    let origin = Origin::verbatim(Culprit::new(Kind::Secret, "tls"));
    renewed.insert("site.crt", "new".into(), [(1, origin)]).unwrap();
    let mut world = world().after([Renewal]);
    world.input = Candidate::new(renewed, Setting::new(IMAGE));
    let mut world = world.after([Reconcile]);
    world.enforcement = Enforcement::Lifted;
    let mut world = world.after([Ends(0, Valid), Reconcile]);
    assert_eq!(world.times_woken, 0);
    world.enforcement = Enforcement::Enforce;
    assert_eq!(world.after([Reconcile]).times_woken, 1);
}

#[test]
fn a_superseded_check_is_cancelled_once_no_webhook_call_can_be_waiting_for_it() {
    let hung = [Edit(1), OperatorWrites(1), Reconcile, Edit(2), OperatorWrites(2)];
    let world = world().after(hung).after([Wait(14), Reconcile]);
    assert_eq!(world.running_checks(), 2);
    assert_eq!(world.after([Wait(1), Reconcile]).running_checks(), 1);
}

#[test]
fn a_difference_is_reported_only_once_the_operator_has_had_time_to_write() {
    for (is_busy, seconds, expected) in [
        (false, 4, (AwaitingOperator, Reason::RenderMatches)),
        (false, 5, (Admitted, RenderDiffers)),
        (true, 59, (AwaitingOperator, Reason::RenderMatches)),
        (true, 60, (Admitted, RenderDiffers)),
    ] {
        let mut world = world();
        world.resources.selected[0].metadata.generation = Some(if is_busy { 2 } else { 1 });
        let world = world.after(checked(1, Valid)).after([Wait(seconds), Reconcile]);
        let found = (world.reason(Ready).unwrap(), world.reason(RenderMatches).unwrap());
        assert_eq!(found, expected, "after {seconds} s");
    }
}

#[test]
fn a_restart_changes_no_status() {
    let differing = [&checked(1, Valid)[..], &[Wait(5), Reconcile]].concat();
    for happenings in [vec![], refused(&[]), differing] {
        let world = world().after(happenings);
        let before = (world.gate.status.clone(), world.jobs, 0);
        let world = world.after([ReconcileAndDie, Reconcile]);
        assert_eq!((world.gate.status, world.jobs, world.times_woken), before);
    }
}
