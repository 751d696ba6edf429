//! The fields and annotations of a gate, in mode `Operator`.

use super::support::*;

#[test]
fn suspend_and_depends_on_hold_a_change() {
    side_by_side(async |ns| {
        let operator = gated(ns, json!({})).await;
        let (secret, jobs) = (ns.get(SECRET, RUNTIME_SECRET).await, ns.record(JOB).await);
        ns.patch(GATE, "edge", json!({"spec": {"suspend": true}})).await;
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
fn a_stale_held_annotation_is_ignored_and_never_stands_for_a_later_write() {
    const HELD: &str = "/metadata/annotations/haproxy-preflight.dev~1held";
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        break_backend(ns).await;
        let held = refused(ns, BROKEN).await;
        assert_eq!(held.text(HELD), held.text("/status/attemptedDigest"));

        // A revert never reaches the webhook, so the annotation stays.
        mend_backend(ns).await;
        admitted(ns, "hello").await;
        let reverted = ns.get(GATE, "edge").await;
        assert_eq!(reverted.text(HELD), held.text(HELD));
        assert_eq!(reverted["status"]["attemptedDigest"], reverted["status"]["appliedDigest"]);

        // Without this variable's Secret, a write is refused before it has a digest.
        let from = json!({"secretKeyRef": {"name": "absent", "key": "token"}});
        let check = json!({"env": [{"name": "TOKEN", "valueFrom": from}]});
        ns.patch(GATE, "edge", json!({"spec": {"check": check}})).await;
        ns.stalled("edge", "SourceNotFound").await;
        eventually("the webhook to miss the Secret", PATIENCE, async || {
            let refusal = write_config(ns, &broken_config(), false).await.unwrap_err();
            if refusal.contains("Secret absent") { Ok(()) } else { Err(refusal) }
        })
        .await;
        ns.wait(GATE, "edge", "hold no digest", |gate| gate.text(HELD).is_empty()).await;
    });
}

#[test]
fn a_fix_made_on_the_gate_wakes_the_operator() {
    side_by_side(async |ns| {
        let operator = gated(ns, json!({})).await;
        let strict = async |strict| {
            ns.patch(GATE, "edge", json!({"spec": {"check": {"strict": strict}}})).await
        };
        strict(true).await;
        ns.gate_is("edge", "Ready", true, "Admitted").await;
        edit_instance(ns, json!({"configuration": {"defaults": {"timeouts": {"client": null}}}}))
            .await;
        ns.patch(BACKEND, "site", answering("lenient")).await;
        refused(ns, "missing timeouts").await;
        exhaust_backoff(ns, &operator).await;

        strict(false).await;
        admitted(ns, "lenient").await;
    });
}
