//! A runtime Secret that the gate can't make good is reported as `Degraded`.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, side_by_side};
use serde_json::{Value, json};

async fn spoil(ns: &Namespace, more: Value) {
    let garbage = json!({"stringData": {"haproxy.cfg": "garbage\n"}});
    ns.patch(SECRET, RUNTIME_SECRET, merged(garbage, more)).await;
}

#[test]
fn garbage_that_is_immutable() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("good"))).await;
        ns.promoted("edge", "good").await;
        spoil(ns, json!({"immutable": true})).await;
        ns.gate_is("edge", "Degraded", true, "CannotRepair").await;
        let status = ns.preflight("status").await;
        status.gave(3, &["Applied:  unknown", "was edited"]);

        ns.delete(SECRET, RUNTIME_SECRET).await;
        assert_eq!(ns.promoted("edge", "good").await["immutable"], Value::Null);
    });
}

#[test]
fn garbage_with_the_label_of_another_gate() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("good"))).await;
        ns.promoted("edge", "good").await;
        spoil(ns, json!({"metadata": {"labels": {"haproxy-preflight.dev/gate": "other"}}})).await;
        ns.stalled("edge", "TargetConflict").await;
        ns.gate_is("edge", "Degraded", true, "CannotRepair").await;
    });
}

#[test]
fn garbage_from_a_backup_that_lacks_the_status() {
    side_by_side(async |ns| {
        let mut secret = opaque_secret(RUNTIME_SECRET, json!({"haproxy.cfg": "garbage\n"}));
        secret["metadata"]["labels"] = json!({"haproxy-preflight.dev/gate": "edge"});
        ns.apply(secret).await;
        ns.apply(gate(&broken_config())).await;
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
    });
}

#[test]
fn a_validation_that_has_lost_its_gate_goes() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("good"))).await;
        ns.promoted("edge", "good").await;
        let validation = ns.list(VALIDATION).await.remove(0);
        ns.patch(GATE, "edge", suspended(true)).await;
        ns.gate_is("edge", "Ready", false, "Suspended").await;
        let ownerless = json!({"metadata": {"ownerReferences": null}});
        ns.patch(VALIDATION, validation.name(), ownerless).await;
        ns.gone(VALIDATION, validation.name()).await;
    });
}

#[test]
fn a_bypass_may_end_in_the_year_9999_and_says_so_if_it_matches_nothing() {
    side_by_side(async |ns| {
        let bypass = json!({"digest": "sha256:0", "until": "9999-12-31T23:59:59Z", "reason": "x"});
        ns.apply(merged(gate(&broken_config()), json!({"spec": {"bypass": bypass}}))).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert!(gate.message().contains("spec.bypass has no effect"), "{}", gate.message());

        let digest = &gate["status"]["attemptedDigest"];
        ns.patch(GATE, "edge", json!({"spec": {"bypass": {"digest": digest}}})).await;
        let gate = ns.gate_is("edge", "Ready", true, "Bypassed").await;
        assert!(!gate["status"].to_string().contains("no effect"), "{gate:?}");
    });
}
