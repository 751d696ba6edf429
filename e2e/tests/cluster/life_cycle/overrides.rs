//! `suspend`, `dependsOn` and `bypass`.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

fn depending(name: &str, on: Value) -> Value {
    merged(gate(&config(name)), json!({"metadata": {"name": name}, "spec": {"dependsOn": on}}))
}

#[test]
fn a_suspended_gate_checks_nothing_until_it_resumes() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("first"))).await;
        let first = ns.promoted("edge", "first").await;
        ns.apply(merged(gate(&config("second")), suspended(true))).await;
        ns.gate_is("edge", "Ready", false, "Suspended").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);
        ns.assert_untouched(&first).await;

        ns.patch(GATE, "edge", suspended(false)).await;
        ns.promoted("edge", "second").await;
    });
}

#[test]
fn a_gate_waits_for_each_dependency_in_turn() {
    side_by_side(async |ns| {
        let waits_for = async |what: &str| {
            ns.wait(GATE, "edge", what, |gate| {
                gate.is("DependenciesReady", false, "DependencyNotReady")
                    && gate.message().contains(what)
            })
            .await;
        };
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "edge"});
        ns.apply(depending(
            "edge",
            json!([{"kind": "Secret", "name": "token"}, {"name": "base"}, deployment]),
        ))
        .await;
        waits_for("Secret token does not exist").await;
        ns.apply(opaque_secret("token", json!({}))).await;
        waits_for("ConfigGate base does not exist").await;
        ns.apply(renamed("base", gate(&broken_config()))).await;
        waits_for("ConfigGate base is not Ready").await;
        ns.apply(depending("base", json!([]))).await;
        waits_for("Deployment edge does not exist").await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        ns.apply(WORKLOAD_EXAMPLE.replace(RUNTIME_SECRET, "base-haproxy-config")).await;
        ns.promoted("edge", "edge").await;
        ns.gate_is("edge", "DependenciesReady", true, "DependenciesReady").await;
    });
}

#[test]
fn a_cycle_is_named_and_so_is_a_missing_right() {
    side_by_side(async |ns| {
        ns.apply(depending("a", json!([{"name": "b"}]))).await;
        ns.apply(depending("b", json!([{"name": "a"}]))).await;
        assert!(ns.stalled("a", "DependencyCycle").await.message().ends_with("a -> b -> a"));

        ns.apply(depending("b", json!([{"apiVersion": "v1", "kind": "Service", "name": "web"}])))
            .await;
        let message = ns.stalled("b", "DependencyForbidden").await.message();
        assert!(message.contains("the verb get on services"), "{message}");
        ns.gate_is("a", "Ready", false, "DependencyNotReady").await;
    });
}

#[test]
fn a_bypass_lets_one_digest_through_until_it_runs_out() {
    side_by_side(async |ns| {
        ns.apply(gate(&broken_config())).await;
        let refused = ns.stalled("edge", "InvalidConfig").await;
        let bypass = async |digest: &Value, seconds| {
            let until = Timestamp::now() + SignedDuration::from_secs(seconds);
            let bypass =
                json!({"digest": digest, "until": until.to_string(), "reason": "incident 7"});
            ns.patch(GATE, "edge", json!({"spec": {"bypass": bypass}})).await;
        };
        let digest = &refused["status"]["attemptedDigest"];
        for (digest, seconds) in [(&json!("sha256:another"), 600), (digest, -1)] {
            bypass(digest, seconds).await;
            ns.stalled("edge", "InvalidConfig").await;
            assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
        }

        bypass(digest, 10).await;
        let event = ns.event_about("ConfigGate", "edge", "Bypassed").await;
        assert!(event.text("/message").contains("incident 7"));
        assert_eq!(ns.get(SECRET, RUNTIME_SECRET).await.file("haproxy.cfg"), broken_config());
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
    });
}
