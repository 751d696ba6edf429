//! The resource at fault, and only that one.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Object, side_by_side};
use serde_json::json;

#[test]
fn one_wrong_backend_among_two_hundred_is_blamed_alone() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        for number in 0..200 {
            ns.apply(selected(BACKEND, &format!("b-{number}"), json!({}))).await;
        }
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", "b-199").await;

        ns.patch(BACKEND, "b-117", json!({"spec": broken_balance()})).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        for finding in gate.items("/status/findings") {
            assert_eq!(finding["culprit"], json!({"kind": "Backend", "name": "b-117"}));
        }
        ns.event_about("Backend", "b-117", "InvalidConfig").await;
        let mut backends = ns.list(BACKEND).await;
        backends.retain(|backend| backend.phase() != "Active");
        assert_eq!(backends.iter().map(Object::name).collect::<Vec<_>>(), ["b-117"]);

        // The Backend loses its error even though the Instance no longer selects it.
        ns.patch(BACKEND, "b-117", json!({"metadata": {"labels": null}})).await;
        ns.wait(BACKEND, "b-117", "lose its error", |it| it["status"]["error"].is_null()).await;
        ns.wait(INSTANCE, "edge", "run", |it| it.phase() == "Running").await;
    });
}

#[test]
fn a_deleted_gate_takes_its_errors_back() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(BACKEND, "site", json!({"spec": broken_balance()})).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(ns.get(BACKEND, "site").await.phase(), "Error");
        ns.delete(GATE, "edge").await;
        for (kind, name) in [(BACKEND, "site"), (FRONTEND, "web"), (INSTANCE, "edge")] {
            ns.wait(kind, name, "lose its error", |it| it.phase() != "Error").await;
        }
    });
}

#[test]
fn a_warning_shows_on_a_pass_and_fails_it_under_strict() {
    side_by_side(async |ns| {
        let no_timeouts = "frontend web\n  bind :8080\n";
        ns.apply(gate(no_timeouts)).await;
        let good = ns.promoted("edge", "web").await;
        let finding = &ns.get(GATE, "edge").await["status"]["findings"][0];
        assert_eq!(
            (&finding["severity"], &finding["section"]),
            (&json!("Warning"), &json!("frontend web"))
        );

        ns.patch(GATE, "edge", json!({"spec": {"check": {"strict": true}}})).await;
        assert!(ns.stalled("edge", "InvalidConfig").await.message().contains("missing timeouts"));
        ns.assert_untouched(&good).await;
    });
}
