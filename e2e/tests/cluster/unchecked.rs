//! A check that gives no verdict promotes nothing, says why, and is tried again.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, side_by_side};
use serde_json::json;

/// Waits for the attempt that ends `Unchecked` for this reason, and for the gate to show it.
async fn unchecked(ns: &Namespace, reason: &str) -> Object {
    let gate = ns.gate_is("edge", "Ready", false, reason).await;
    assert!(gate.condition("Stalled").is_none_or(|it| it["status"] == "False"), "{gate:?}");
    ns.wait_any(VALIDATION, &format!("end Unchecked with {reason}"), |validation| {
        validation["status"]["verdict"] == "Unchecked" && validation.is("Ready", false, reason)
    })
    .await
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
fn an_early_exit_a_missing_haproxy_and_a_hang_each_keep_the_good_config() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("good"))).await;
        let good = ns.promoted("edge", "good").await;

        ns.apply(gate_with_lua("os.exit(0)\n", &broken_config())).await;
        assert_eq!(unchecked(ns, "NoVerdict").await["status"]["exitCode"], 0);
        ns.apply(on_image(&empty_image(), gate(&config("new")))).await;
        unchecked(ns, "HAProxyNotFound").await;
        let mut hanging = gate_with_lua(WAITING_SCRIPT, &config("slow"));
        hanging["spec"]["check"]["timeout"] = json!("8s");
        ns.apply(hanging).await;
        unchecked(ns, "CheckTimedOut").await;
        ns.assert_untouched(&good).await;

        ns.apply(gate(&config("fixed"))).await;
        ns.promoted("edge", "fixed").await;
    });
}
