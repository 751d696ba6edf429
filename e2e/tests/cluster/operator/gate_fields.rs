//! The fields and annotations of a gate, in mode `Operator`.

use super::support::*;

#[test]
fn suspend_and_depends_on_hold_a_change() {
    side_by_side(async |ns| {
        let operator = gated(ns, json!({})).await;
        let (secret, jobs) = (ns.get(SECRET, RUNTIME_SECRET).await, ns.record(JOB).await);
        ns.patch(GATE, "edge", suspended(true)).await;
        ns.gate_is("edge", "Ready", false, "Suspended").await;
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        shows(ns, INSTANCE, "edge", "suspended").await;
        exhaust_backoff(ns, &operator).await;

        let waiting = json!({"suspend": false, "dependsOn": [{"kind": "ConfigMap", "name": "go"}]});
        ns.patch(GATE, "edge", json!({"spec": waiting})).await;
        shows(ns, INSTANCE, "edge", "waits for its dependencies").await;
        ns.assert_untouched(&secret).await;
        assert_eq!(jobs.created().len(), 0);

        ns.apply(config_map("go", json!({}))).await;
        admitted(ns, "goodbye").await;
    });
}

#[test]
fn requested_at_checks_again_and_history_is_bounded() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.patch(GATE, "edge", json!({"spec": {"historyLimit": 2}})).await;
        for answer in ["second", "third"] {
            ns.patch(BACKEND, "site", answering(answer)).await;
            admitted(ns, answer).await;
        }
        let (secret, jobs) = (ns.get(SECRET, RUNTIME_SECRET).await, ns.record(JOB).await);
        ns.patch(GATE, "edge", check_requested()).await;
        ns.wait(GATE, "edge", "keep a second verdict and one more", |gate| {
            let history = gate.items("/status/history");
            let is_fresh = |it: &Object| it.text("/validation").ends_with("-2");
            history.len() == 2 && is_fresh(&history[0]) && history[0]["verdict"] == "Valid"
        })
        .await;
        assert_eq!((jobs.created().len(), ns.list(VALIDATION).await.len()), (1, 2));
        ns.assert_untouched(&secret).await;
    });
}

#[test]
fn a_gate_made_by_hand_takes_the_place_of_the_automatic_one() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.apply(documented("operator.md", "A gate of your own")).await;
        ns.gone(GATE, "edge").await;
        ns.gate_is("edge-strict", "Ready", true, "Admitted").await;

        ns.delete(GATE, "edge-strict").await;
        admitted(ns, "hello").await;
    });
}

#[test]
fn a_dry_run_has_no_side_effects() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        let (gate, validations) = (ns.get(GATE, "edge").await, ns.record(VALIDATION).await);
        let refusal = write_config(ns, &config("dry"), true).await.unwrap_err();
        assert!(refusal.contains("a dry run starts no check"), "{refusal}");
        assert_eq!(
            ns.get(GATE, "edge").await["metadata"]["annotations"],
            gate["metadata"]["annotations"]
        );

        // A real write starts the only check, and a dry run then gets its verdict.
        write_config(ns, &broken_config(), false).await.unwrap_err();
        eventually("a dry run to get the verdict", PATIENCE, async || {
            let refusal = write_config(ns, &broken_config(), true).await.unwrap_err();
            if refusal.contains("no-such-keyword") { Ok(()) } else { Err(refusal) }
        })
        .await;
        assert_eq!(validations.created().len(), 1);
    });
}

#[test]
fn an_api_error_does_not_make_the_webhook_wait_for_a_ready_dependency() {
    if !node::is_ours_or_skip() {
        return;
    }
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        let passed = ns.get(SECRET, RUNTIME_SECRET).await.file("haproxy.cfg");
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        admitted(ns, "goodbye").await;
        ns.stop_operators();
        ns.apply(config_map("go", json!({}))).await;
        let depends_on = json!({"dependsOn": [{"kind": "ConfigMap", "name": "go"}]});
        ns.patch(GATE, "edge", json!({"spec": depends_on})).await;
        ns.gate_is("edge", "DependenciesReady", true, "DependenciesReady").await;

        // The gate's next reconcile fails, because it can't create a validation.
        let _broken = Admission::start(ns, VALIDATION, async |_| json!("not a patch")).await;
        ns.patch(BACKEND, "site", answering("third")).await;
        let gate = ns.gate_is("edge", "Ready", false, "AdmissionRefused").await;
        // The webhook reads the gate from a cache, which may be behind at the first try.
        for _ in 0..5 {
            assert_eq!(write_config(ns, &passed, true).await, Ok(()));
        }
        assert!(gate.is("DependenciesReady", true, "DependenciesReady"), "{gate:?}");
        ns.delete(INSTANCE, "edge").await;
    });
}
