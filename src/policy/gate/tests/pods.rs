//! Pods of an older kind, in each mode.

use serde_json::json;

use super::world::Happening::*;
use super::world::{World, checked};
use crate::api::ConditionType::{Degraded, Ready};
use crate::api::Reason::{Admitted, InvalidConfig, Promoted, RestartUnsafe};
use crate::api::Verdict::{Invalid, Valid};
use crate::api::{Mode, Reason};

#[test]
fn a_config_that_old_pods_refuse_passes_only_while_they_are_being_replaced() {
    for mode in [Mode::Direct, Mode::Operator] {
        let live = if mode == Mode::Direct { Promoted } else { Admitted };
        // Each case gives whether the change is in service, `Ready` and `Degraded`.
        for (is_stalled, new, old, expected) in [
            (true, Valid, Valid, (true, live, None)),
            (false, Valid, Invalid, (true, live, Some(RestartUnsafe))),
            (true, Valid, Invalid, (false, InvalidConfig, None)),
            (false, Invalid, Valid, (false, InvalidConfig, None)),
        ] {
            let write = |input| (mode == Mode::Operator).then_some(OperatorWrites(input));
            let mut world =
                World::new(json!({"mode": mode})).after(checked(0, Valid)).after(write(0));
            world.old_pods_are_stalled = Some(is_stalled);
            let world = world.after([Reconcile]).judged(Valid, Valid).after([Edit(1), Reconcile]);
            let world = world.after(write(1)).judged(new, old).after(write(1)).after([Reconcile]);
            let found = (world.runs(1), world.reason(Ready).unwrap(), world.reason(Degraded));
            assert_eq!(found, expected, "{mode:?}, stalled: {is_stalled}, {new} and {old}");

            let mut world = world;
            world.old_pods_are_stalled = None;
            let world = world.after(write(1)).after([Reconcile]);
            assert_eq!((world.runs(1), world.reason(Degraded)), (new == Valid, None));
        }
    }
}

#[test]
fn a_guard_reports_each_kind_of_pod_and_writes_nothing() {
    for (new, old, expected) in [
        (Valid, Valid, (Reason::Valid, None)),
        (Valid, Invalid, (Reason::Valid, Some(RestartUnsafe))),
        (Invalid, Valid, (InvalidConfig, Some(RestartUnsafe))),
    ] {
        let mut world = World::new(json!({"mode": "Guard"}));
        world.old_pods_are_stalled = Some(false);
        let world = world.after([Reconcile]).judged(new, old);
        assert_eq!((world.reason(Ready).unwrap(), world.reason(Degraded)), expected);
        assert!(world.secret.is_none());
    }
}

#[test]
fn a_refusal_by_strict_alone_does_not_make_a_restart_unsafe() {
    for (exit_code, expected) in [(0, None), (1, Some(RestartUnsafe))] {
        let world = World::new(json!({})).after(checked(0, Valid));
        let mut world = world.after([Request, Reconcile, Ends(0, Invalid)]);
        world.checks.attempts[0].end.as_mut().unwrap().outcome.exit_code = Some(exit_code);
        assert_eq!(world.after([Reconcile]).reason(Degraded), expected);
    }
}
