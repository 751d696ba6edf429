//! The controller misses a change, because a watch is silent or because it was not running.

use crate::faults::support::*;

#[test]
fn an_edit_that_no_watch_shows_stops_the_promotion() {
    with_replicas(async |ns| {
        let blind = Replica::single(ns).await;
        ns.apply(waiting_gate()).await;
        ns.check_is_running().await;
        blind.freeze_watch("configgates");
        ns.apply(patient(gate(&config("latest")))).await;
        ns.release_checks().await;
        blind.has_logged("the gate has changed").await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        drop(blind);
        let _next = Replica::single(ns).await;
        ns.promoted("edge", "latest").await;
        ns.nothing_left().await;
    });
}

/// The copy has the same bytes, so only its UID differs.
#[test]
fn a_temporary_secret_that_is_replaced_unseen_gives_no_pass() {
    with_replicas(async |ns| {
        let first = Replica::single(ns).await;
        ns.apply(waiting_gate()).await;
        let pod = ns.check_is_running().await;
        ns.wait_any(VALIDATION, "have its Job", |it| it["status"]["jobName"].is_string()).await;
        drop(first);

        let mut copy = lookalike(&ns.get(SECRET, check_name(&pod)).await);
        copy["stringData"] = json!({});
        ns.delete(SECRET, check_name(&pod)).await;
        ns.apply(copy).await;
        ns.release_checks().await;
        ns.wait(POD, pod.name(), "succeed", |pod| pod.phase() == "Succeeded").await;

        let _next = Replica::single(ns).await;
        ns.promoted("edge", "new").await;
        let attempts = ns.list(VALIDATION).await;
        let outcomes: Vec<_> = attempts.iter().map(Object::outcome).collect();
        assert_eq!(outcomes, [("Unchecked", "CandidateChanged"), ("Valid", "Valid")]);
        ns.nothing_left().await;
    });
}

#[test]
fn a_gate_that_is_deleted_during_a_relist_is_cleaned_up() {
    with_replicas(async |ns| {
        let replica = Replica::single(ns).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(BACKEND, "site", json!({"spec": broken_balance()})).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(ns.get(BACKEND, "site").await.phase(), "Error");
        let has_series = async |wanted: bool| {
            eventually("the gate's series to come or go", PATIENCE, async || {
                let metrics = replica.metrics().await;
                if metrics.contains(r#"gate="edge""#) == wanted { Ok(()) } else { Err(metrics) }
            })
            .await;
        };
        has_series(true).await;

        replica.freeze_watch("configgates");
        ns.delete(GATE, "edge").await;
        replica.expire_frozen_watch();
        has_series(false).await;
        for (kind, name) in [(BACKEND, "site"), (FRONTEND, "web"), (INSTANCE, "edge")] {
            ns.wait(kind, name, "lose its error", |it| it.phase() != "Error").await;
        }
        ns.nothing_left().await;
    });
}
