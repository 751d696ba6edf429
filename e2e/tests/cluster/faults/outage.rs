//! The API server is away, or a part of it.

use futures::join;
use haproxy_preflight_e2e::{Replica, alone};

use super::*;

/// Twice the Lease's term.
const OUTAGE: Duration = Duration::from_secs(30);

#[test]
fn a_check_outlasts_30_seconds_without_the_api_server() {
    if !node::is_ours_or_skip() {
        return;
    }
    alone(async |ns, cluster| {
        let restarts = async || {
            let pods = cluster.home.list(POD).await;
            let count =
                |pod: &Object| pod["status"]["containerStatuses"][0]["restartCount"].clone();
            pods.iter().map(count).collect::<Vec<_>>()
        };
        let before = restarts().await;
        // The check ends while nobody can hear of it.
        ns.apply(patient(gate_with_lua("os.execute('sleep 15')\n", &config("new")))).await;
        ns.check_is_running().await;
        node::script(&["stop-api"]).await;
        tokio::time::sleep(OUTAGE).await;
        node::script(&["start-api"]).await;

        let good = ns.promoted("edge", "new").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&good).await;
        assert_eq!(restarts().await, before);
        // The cluster's own garbage collector takes its time to come back.
        eventually("the checks' objects to go", PATIENCE, async || {
            let left = ns.check_objects().await;
            if left.is_empty() { Ok(()) } else { Err(left.join(", ")) }
        })
        .await;
    });
}

/// These share one stop of the installed controller.
#[test]
fn a_controller_that_sees_too_little_promotes_nothing() {
    alone(async |ns, cluster| {
        cluster.stop_controller().await;
        let (second, third) = (ns.neighbour("b").await, ns.neighbour("c").await);
        join!(
            an_edit_that_no_watch_shows(ns),
            a_secret_that_is_replaced_unseen(&second),
            a_request_that_always_fails(&third),
        );
    });
}

async fn an_edit_that_no_watch_shows(ns: &Namespace) {
    let blind = Replica::single(ns).await;
    ns.apply(held_gate(ns)).await;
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
}

/// The copy has the same bytes, so only its UID tells.
async fn a_secret_that_is_replaced_unseen(ns: &Namespace) {
    let first = Replica::single(ns).await;
    ns.apply(held_gate(ns)).await;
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
}

async fn a_request_that_always_fails(ns: &Namespace) {
    let replica = Replica::single(ns).await;
    replica.refuse(Some("pods/log"));
    ns.apply(new_gate()).await;
    ns.wait_any(VALIDATION, "name the request", |attempt| {
        attempt.is("Ready", false, "ApiError") && attempt.message().contains("read the check's log")
    })
    .await;
    assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

    replica.refuse(None);
    ns.promoted("edge", "new").await;
    ns.nothing_left().await;
}
