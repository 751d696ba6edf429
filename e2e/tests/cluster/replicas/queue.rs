//! What a gate says while its check waits for a slot.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Replica, validation, with_replicas};

use crate::faults::support::waiting_gate;

#[test]
fn a_gate_stops_saying_queued_when_its_check_runs_for_long() {
    with_replicas(async |ns| {
        let _replica = Replica::start(ns, &["--leader-elect=false", "--max-jobs=1"]).await;
        ns.apply(validation("first", validation_spec(&waiting_gate()))).await;
        ns.wait(VALIDATION, "first", "run", |it| it.is("Ready", false, "Checking")).await;
        ns.apply(waiting_gate()).await;
        ns.gate_is("edge", "Ready", false, "Queued").await;

        ns.delete(VALIDATION, "first").await;
        ns.gate_is("edge", "Ready", false, "Checking").await;
        ns.release_checks().await;
        ns.promoted("edge", "new").await;
        ns.nothing_left().await;
    });
}
