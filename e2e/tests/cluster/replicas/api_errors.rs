//! Some of the controller's requests fail.

use std::time::Duration;

use axum::http::{Method, StatusCode};

use crate::faults::support::*;

/// A gate never cancels a check in its first 3 s. No status shows that age, so the test sleeps.
const OLD_ENOUGH_TO_CANCEL: Duration = Duration::from_secs(4);

/// Makes the gate reconcile every second, and waits until it reports the failing request.
async fn reports_an_api_error(ns: &Namespace) -> Object {
    ns.patch(GATE, "edge", json!({"spec": {"interval": "1s"}})).await;
    ns.gate_is("edge", "Ready", false, "ApiError").await
}

#[test]
fn a_log_that_cannot_be_read_is_named_and_gives_no_pass() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        replica.fail("pods/log");
        ns.apply(new_gate()).await;
        ns.wait_any(VALIDATION, "name the request", |attempt| {
            attempt.is("Ready", false, "ApiError")
                && attempt.message().contains("read the check's log")
        })
        .await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        replica.stop_failing();
        ns.promoted("edge", "new").await;
        ns.nothing_left().await;
    });
}

#[test]
fn an_api_error_keeps_the_findings_and_the_other_conditions() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        let depends_on = json!({"spec": {"dependsOn": [{"kind": "ConfigMap", "name": "go"}], "revisionLimit": 0}});
        ns.apply(config_map("go", json!({}))).await;
        ns.apply(merged(gate(&config("good")), depends_on.clone())).await;
        ns.promoted("edge", "good").await;
        ns.apply(merged(gate(&broken_config()), depends_on)).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.nothing_left().await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        let before = ns.gate_is("edge", "Degraded", true, "CannotRepair").await;
        assert_ne!(before.items("/status/findings"), []);

        // The gate reads its dependency first, and its runtime Secret later.
        for resource in ["configmaps", "secrets"] {
            replica.fail(resource);
            let gate = reports_an_api_error(ns).await;
            assert_eq!(gate["status"]["findings"], before["status"]["findings"], "{resource}");
            assert!(gate.is("Degraded", true, "CannotRepair"), "{resource}: {gate:?}");
            assert!(
                gate.is("DependenciesReady", true, "DependenciesReady"),
                "{resource}: {gate:?}"
            );
            replica.stop_failing();
            ns.stalled("edge", "InvalidConfig").await;
        }
    });
}

#[test]
fn a_failed_read_does_not_cancel_the_running_check() {
    with_replicas(async |ns| {
        let (replica, jobs) = (Replica::single(ns).await, ns.record(JOB).await);
        ns.apply(config_map("script", json!({"first.lua": WAITING_SCRIPT}))).await;
        let mut gate = waiting_gate();
        gate["spec"]["source"]["files"][1] =
            json!({"name": "first.lua", "configMap": {"name": "script"}});
        ns.apply(gate).await;
        ns.check_is_running().await;
        tokio::time::sleep(OLD_ENOUGH_TO_CANCEL).await;

        replica.fail("configmaps");
        reports_an_api_error(ns).await;
        replica.stop_failing();
        ns.release_checks().await;
        ns.promoted("edge", "new").await;
        ns.nothing_left().await;
        assert_eq!(jobs.created().len(), 1, "the first check was cancelled");
    });
}

/// Before it prunes, the controller creates a gate as a dry run, to learn of an uninstall.
#[test]
fn a_gate_keeps_its_secret_when_the_probe_for_an_uninstall_is_forbidden() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        ns.apply(pruning(gate(&config("kept")))).await;
        let kept = ns.promoted("edge", "kept").await;
        ns.nothing_left().await;

        replica.fail_with(Method::POST, "configgates", StatusCode::FORBIDDEN);
        ns.delete(GATE, "edge").await;
        eventually("the gate to go, or the probe to be sent again", PATIENCE, async || {
            let is_done = ns.find(GATE, "edge").await.is_none() || replica.failed_requests() > 1;
            is_done.then_some(()).ok_or_else(|| "neither".to_owned())
        })
        .await;
        ns.assert_untouched(&kept).await;
    });
}
