//! The operator doesn't notice what happens to its Secret, or to a certificate. The gate does.

use super::support::*;

#[test]
fn a_deleted_secret_is_written_again_or_reported() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        admitted(ns, "hello").await;

        ns.patch(GATE, "edge", suspended(true)).await;
        ns.gate_is("edge", "Ready", false, "Suspended").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        ns.gate_is("edge", "Degraded", true, "SecretMissing").await;
        let status = ns.preflight("status").await;
        assert!(!status.gave(3, &["does not exist"]).out.contains(" in Secret "));
    });
}

#[test]
fn a_hand_edit_is_not_called_the_operators() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        eventually("the edit to be admitted", PATIENCE, async || {
            write_config(ns, &config("by-hand"), false).await
        })
        .await;
        let gate = ns.gate_is("edge", "RenderMatches", false, "RenderDiffers").await;
        let condition = gate.condition("RenderMatches").expect("the condition");
        assert!(condition.text("/message").contains("not the operator, last wrote"), "{gate:?}");
    });
}

#[test]
fn a_renewal_that_was_missed_before_enforce_is_delivered() {
    side_by_side(async |ns| {
        let audited = &ns.neighbour("audited").await;
        audited.label(MODE_LABEL, Some("audit")).await;
        for ns in [ns, audited] {
            ns.apply(Certificate::generate().secret()).await;
            example(ns, json!({})).await;
            ns.patch(FRONTEND, "web", serving_tls()).await;
            ns.start_operator().await;
            written(ns, "site.crt").await;
            active(ns, BACKEND, "site").await;
        }
        audited.gate_is("edge", "Ready", true, "NotEnforced").await;
        let renewed = Certificate::generate();
        for ns in [ns, audited] {
            ns.apply(renewed.secret()).await;
        }
        audited.gate_is("edge", "RenderMatches", false, "RenderDiffers").await;

        for ns in [ns, audited] {
            ns.label(MODE_LABEL, Some("enforce")).await;
            ns.in_service("site.crt", &renewed.chain).await;
        }
    });
}

#[test]
fn a_deleted_secret_is_reported_while_the_check_lacks_something() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        let source = json!({"secretKeyRef": {"name": "absent", "key": "a"}});
        let check = json!({"env": [{"name": "A", "valueFrom": source}]});
        ns.patch(GATE, "edge", json!({"spec": {"check": check}})).await;
        ns.stalled("edge", "SourceNotFound").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        ns.gate_is("edge", "Degraded", true, "SecretMissing").await;
    });
}
