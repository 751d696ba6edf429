//! A check that gives no verdict promotes nothing, says why, and is tried again.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, side_by_side};
use serde_json::{Value, json};

/// Waits for the attempt that ends `Unchecked` for this reason, and for the gate to show it.
async fn unchecked(ns: &Namespace, reason: &str) -> Object {
    let gate = ns.gate_is("edge", "Ready", false, reason).await;
    assert!(gate.condition("Stalled").is_none_or(|it| it["status"] == "False"), "{gate:?}");
    ns.wait_any(VALIDATION, &format!("end Unchecked with {reason}"), |validation| {
        validation["status"]["verdict"] == "Unchecked" && validation.is("Ready", false, reason)
    })
    .await
}

/// Puts `change` over a good config, expects `reason`, and then recovers by a good change.
async fn holds_a_change(ns: &Namespace, change: Value, reason: &str) -> Object {
    ns.apply(gate(&config("good"))).await;
    let good = ns.promoted("edge", "good").await;

    ns.apply(change).await;
    let validation = unchecked(ns, reason).await;
    ns.assert_untouched(&good).await;

    ns.apply(gate(&config("fixed"))).await;
    ns.promoted("edge", "fixed").await;
    validation
}

#[test]
fn an_image_that_does_not_exist_is_retried_and_blames_nobody() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.patch(GATE, "edge", json!({"spec": {"retryInterval": "2s"}})).await;
        let good = ns.promoted("edge", "hello").await;

        ns.patch(INSTANCE, "edge", json!({"spec": {"image": MISSING_IMAGE}})).await;
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        let first = unchecked(ns, "ImagePullFailed").await;
        assert!(first.message().contains(MISSING_IMAGE), "{}", first.message());
        ns.wait_any(VALIDATION, "be a later attempt", |validation| {
            let attempt = validation.text("/metadata/annotations/haproxy-preflight.dev~1attempt");
            attempt.parse().is_ok_and(|attempt: u32| attempt > 1)
        })
        .await;
        ns.assert_untouched(&good).await;
        for (kind, name) in [(INSTANCE, "edge"), (FRONTEND, "web"), (BACKEND, "site")] {
            assert_ne!(ns.get(kind, name).await.phase(), "Error", "{} is blamed", kind.name);
        }

        ns.patch(INSTANCE, "edge", json!({"spec": {"image": IMAGE}})).await;
        ns.promoted("edge", "goodbye").await;
    });
}

#[test]
fn a_retry_passes_once_the_quota_is_lifted() {
    side_by_side(async |ns| {
        ns.apply(json!({
            "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "no-pods"},
            "spec": {"hard": {"pods": "0"}},
        }))
        .await;
        ns.wait(QUOTA, "no-pods", "be counted", |quota| quota["status"]["used"].is_object()).await;
        ns.apply(gate(&config("patient"))).await;
        unchecked(ns, "QuotaExceeded").await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        ns.delete(QUOTA, "no-pods").await;
        ns.promoted("edge", "patient").await;
    });
}

#[test]
fn lua_that_exits_with_0_is_no_pass() {
    side_by_side(async |ns| {
        let change = gate_with_lua("os.exit(0)\n", &broken_config());
        assert_eq!(holds_a_change(ns, change, "NoVerdict").await["status"]["exitCode"], 0);
    });
}

#[test]
fn an_image_without_haproxy_is_no_verdict() {
    side_by_side(async |ns| {
        holds_a_change(ns, on_image(&empty_image(), gate(&config("new"))), "HAProxyNotFound").await;
    });
}

#[test]
fn a_check_that_hangs_times_out() {
    side_by_side(async |ns| {
        let mut change = gate_with_lua(&ns.holding_script(), &config("slow"));
        change["spec"]["check"]["timeout"] = json!("8s");
        holds_a_change(ns, change, "CheckTimedOut").await;
    });
}
