//! `rollout`: the pods are restarted, and a config that they don't serve is taken back.

use crate::operator::support::*;

/// Passes the check, but fails the pods' readiness probe.
fn unreachable() -> String {
    config("unreachable").replace(":8080", ":8081")
}

fn workload(kind: Kind<'_>, spec: Value) -> Value {
    let example = serde_saphyr::from_multiple::<Value>(WORKLOAD_EXAMPLE).expect("YAML").remove(0);
    let quick = json!({"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}});
    merged(merged(example, quick), json!({"kind": kind.name, "spec": spec}))
}

fn gate_of(kind: Kind<'_>, config: &str, timeout: Option<&str>) -> Value {
    let mut gate = gate(config);
    gate["spec"]["check"] = json!({"workload": {"kind": kind.name, "name": "edge"}});
    if let Some(timeout) = timeout {
        gate["spec"]["rollout"] = json!({"timeout": timeout, "rollBack": true});
    }
    gate
}

async fn serving(ns: &Namespace, revision: u32, answer: &str) -> Object {
    let serves = |gate: &Object| {
        gate.is("Serving", true, "RolledOut") && gate["status"]["rollout"]["lastServed"] == revision
    };
    let gate = ns.wait(GATE, "edge", &format!("serve revision {revision}"), serves).await;
    let is_live =
        |pod: &Object| !pod.belongs_to_a_check() && pod["metadata"]["deletionTimestamp"].is_null();
    for pod in ns.list(POD).await.into_iter().filter(is_live) {
        assert_eq!(ns.page(&format!("pods/{}:8080", pod.name()), "/").await.as_deref(), Ok(answer));
    }
    gate
}

async fn rolls_out_and_back(ns: &Namespace, kind: Kind<'_>) {
    ns.apply(workload(kind, json!({}))).await;
    ns.apply(gate_of(kind, &config("one"), Some("5m"))).await;
    serving(ns, 1, "one").await;
    ns.apply(gate_of(kind, &config("two"), Some("5m"))).await;
    serving(ns, 2, "two").await;
    ns.preflight("status edge").await.gave(0, &["Live", "RolledOut"]);

    ns.apply(gate_of(kind, &unreachable(), Some("15s"))).await;
    ns.stalled("edge", "RolloutFailed").await;
    assert!(serving(ns, 4, "two").await.is("Stalled", true, "RolloutFailed"));

    // A GitOps tool that replaces the whole template starts no fight.
    let restored = ns.get(SECRET, RUNTIME_SECRET).await;
    let without_ours = json!({"spec": {"template": {"metadata": {"annotations": null}}}});
    let replaced = ns.patch(kind, "edge", without_ours).await;
    ns.apply(gate_of(kind, &unreachable(), Some("5m"))).await;
    ns.stalled("edge", "RolloutFailed").await;
    ns.assert_untouched(&restored).await;
    assert_eq!(ns.get(kind, "edge").await["spec"], replaced["spec"]);

    ns.apply(gate_of(kind, &config("three"), Some("5m"))).await;
    assert!(serving(ns, 5, "three").await.is("Ready", true, "Promoted"));
}

#[test]
fn a_deployment_rolls_out_and_back() {
    side_by_side(async |ns| rolls_out_and_back(ns, DEPLOYMENT).await);
}

#[test]
fn a_stateful_set_rolls_out_and_loses_its_stuck_pod_on_the_way_back() {
    side_by_side(async |ns| rolls_out_and_back(ns, STATEFUL_SET).await);
}

#[test]
fn pods_that_nothing_replaces_are_reported() {
    side_by_side(async |ns| {
        ns.apply(workload(STATEFUL_SET, json!({"updateStrategy": {"type": "OnDelete"}}))).await;
        ns.apply(gate_of(STATEFUL_SET, &config("one"), Some("5m"))).await;
        serving(ns, 1, "one").await;
        let pod = ns.get(POD, "edge-0").await;

        ns.apply(gate_of(STATEFUL_SET, &config("two"), Some("5s"))).await;
        ns.promoted("edge", "two").await;
        let gate = ns.gate_is("edge", "Serving", false, "CannotRoll").await;
        assert_eq!(gate["status"]["rollout"]["deadline"], Value::Null);

        ns.apply(gate_of(STATEFUL_SET, &config("three"), None)).await;
        ns.promoted("edge", "three").await;
        assert_eq!(ns.get(GATE, "edge").await.condition("Serving"), None);
        let status = ns.preflight("status edge").await.gave(0, &["before the promotion", "edge-0"]);
        assert!(!status.out.contains("Live"), "{}", status.out);
        assert_eq!(ns.get(POD, "edge-0").await["metadata"]["uid"], pod["metadata"]["uid"]);
    });
}
