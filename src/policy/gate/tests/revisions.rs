use kube::ResourceExt;
use serde_json::json;

use super::world::Happening::*;
use super::world::{World, checked};
use crate::api::ConditionType::{Degraded, Ready};
use crate::api::Verdict::{Invalid, Valid};
use crate::api::names::annotation;
use crate::api::{Enforcement, Reason};

fn numbers(world: &World) -> Vec<u32> {
    world.gate.status.as_ref().unwrap().revisions.iter().map(|it| it.number).collect()
}

fn pinned(mut world: World, pin: &str) -> World {
    world.gate.annotations_mut().insert(annotation::PIN.into(), pin.into());
    world.after([Reconcile])
}

/// The inputs 0 and 1 were the revisions 1 and 2.
fn world(limit: u32) -> World {
    World::new(json!({"revisionLimit": limit})).after(checked(0, Valid)).after(checked(1, Valid))
}

#[test]
fn the_limit_spares_the_pinned_revision() {
    for (limit, expected) in [(0, vec![]), (1, vec![2]), (5, vec![2, 1])] {
        assert_eq!(numbers(&world(limit)), expected);
    }
    let world = pinned(world(2), "1");
    assert_eq!((world.runs(0), numbers(&world)), (true, vec![3, 2, 1]));
}

#[test]
fn a_gate_without_a_revision_gets_one_from_what_is_in_service() {
    let mut world = world(0).after(checked(2, Invalid));
    world.gate.spec.revision_limit = 5;
    let world = world.after([Reconcile]);
    assert_eq!((numbers(&world), world.jobs), (vec![1], 3));
}

#[test]
fn a_lost_secret_is_put_back_unless_we_may_only_report() {
    type Change = fn(&mut World);
    let cases: [(&str, Change, bool); 5] = [
        ("as it is", |_| {}, true),
        ("suspended", |it| it.gate.spec.suspend = true, false),
        ("audit", |it| it.enforcement = Enforcement::Audit, false),
        ("the bypass label", |it| it.enforcement = Enforcement::Lifted, false),
        ("a damaged revision", |it| it.revisions.clear(), false),
    ];
    for (case, prepare, is_back) in cases {
        let mut world = world(5).after(checked(2, Invalid));
        prepare(&mut world);
        world.secret = None;
        let world = world.after([Reconcile]);
        let found = (world.runs(1), world.reason(Degraded).is_none(), world.jobs);
        assert_eq!(found, (is_back, is_back, 3), "{case}");
    }
}

#[test]
fn under_audit_even_a_ready_gate_only_reports_a_lost_secret() {
    let mut world = world(5);
    (world.enforcement, world.secret) = (Enforcement::Audit, None);
    let world = world.after([Reconcile]);
    assert_eq!(
        (world.secret.is_none(), world.reason(Degraded)),
        (true, Some(Reason::CannotRepair))
    );
}

#[test]
fn a_pin_serves_its_revision_only_on_a_verdict_that_holds() {
    let recheck =
        |verdict| pinned(world(5).after([Wait(4000)]), "1").after([Ends(0, verdict), Reconcile]);
    let mut damaged = world(5);
    damaged.revisions.remove(&1);
    // Each case gives whether the revision is in service, and the number of Jobs in all.
    for (case, world, expected) in [
        ("a recent pass", pinned(world(5), "1"), (true, 2)),
        ("a later edit", pinned(world(5), "1").after(checked(2, Valid)), (true, 3)),
        ("an old pass", recheck(Valid), (true, 3)),
        ("a tag that has moved on", recheck(Invalid), (false, 3)),
        ("an unknown revision", pinned(world(5), "9"), (false, 2)),
        ("no number", pinned(world(5), "latest"), (false, 2)),
        ("a damaged revision", pinned(damaged, "1"), (false, 2)),
    ] {
        assert_eq!(world.reason(Ready), Some(Reason::Pinned), "{case}");
        assert_eq!((world.runs(0), world.jobs), expected, "{case}");
    }
}

#[test]
fn a_pin_drops_the_pass_of_a_check_that_was_running() {
    let world = pinned(world(5).after([Edit(2), Reconcile, Edit(3)]), "2");
    assert!(world.after([Ends(0, Valid), Reconcile]).runs(1));
}
