//! An edit during a check: the pass that comes too late is never promoted.

use axum::http::{Method, StatusCode};
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, Replica, with_replicas};
use serde_json::Value;

/// Starts a check, applies `edit` while it runs, and waits until the gate has seen it pass.
async fn edit_during_a_check_that_passes(ns: &Namespace, replica: &Replica, edit: Value) {
    // The gate would cancel the stale check. With its deletes lost, the check runs to its end.
    replica.fail_with(Method::DELETE, "configvalidations", StatusCode::NOT_FOUND);
    ns.apply(gate_with_lua(WAITING_SCRIPT, &config("stale"))).await;
    ns.check_is_running().await;
    let checking = ns.gate_is("edge", "Ready", false, "Checking").await;
    let stale = &checking["status"]["attemptedDigest"];

    ns.apply(edit).await;
    ns.release_checks().await;
    ns.wait(GATE, "edge", "list the stale check as Valid", |gate| {
        let is_stale_pass = |it: &Object| it["digest"] == *stale && it["verdict"] == "Valid";
        gate.items("/status/history").iter().any(is_stale_pass)
    })
    .await;
}

#[test]
fn a_good_edit_overtakes_the_running_check() {
    with_replicas(async |ns| {
        let (replica, secrets) = (Replica::single(ns).await, ns.record(SECRET).await);
        edit_during_a_check_that_passes(ns, &replica, gate(&config("latest"))).await;
        ns.promoted("edge", "latest").await;
        ns.nothing_left().await;

        let runtime = ns.get(SECRET, RUNTIME_SECRET).await;
        for version in secrets.versions_up_to(&runtime).await {
            assert_eq!(version.file("haproxy.cfg"), config("latest"));
        }
    });
}

#[test]
fn a_broken_edit_does_not_get_the_running_checks_pass() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        ns.apply(gate(&config("first"))).await;
        let first = ns.promoted("edge", "first").await;
        ns.nothing_left().await;

        edit_during_a_check_that_passes(ns, &replica, gate(&broken_config())).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.nothing_left().await;
        ns.assert_untouched(&first).await;
    });
}
