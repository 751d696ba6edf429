//! An edit during a check: a pass promotes only its own bytes, and only forwards.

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
fn an_older_pass_never_overwrites_a_later_edit() {
    with_replicas(async |ns| {
        let (replica, secrets) = (Replica::single(ns).await, ns.record(SECRET).await);
        edit_during_a_check_that_passes(ns, &replica, gate(&config("latest"))).await;
        ns.promoted("edge", "latest").await;
        ns.nothing_left().await;

        let runtime = ns.get(SECRET, RUNTIME_SECRET).await;
        let versions = secrets.versions_up_to(&runtime).await;
        let is_latest = versions.iter().map(|it| it.file("haproxy.cfg") == config("latest"));
        assert!(is_latest.is_sorted(), "{versions:?}");
    });
}

#[test]
fn a_broken_edit_does_not_get_the_running_checks_pass() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        ns.apply(gate(&config("first"))).await;
        ns.promoted("edge", "first").await;
        ns.nothing_left().await;

        edit_during_a_check_that_passes(ns, &replica, gate(&broken_config())).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.nothing_left().await;
        ns.in_service("haproxy.cfg", &config("stale")).await;
    });
}
