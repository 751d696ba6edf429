//! Of several replicas, only the one that holds the Lease writes.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{CONTROLLER, Namespace, PATIENCE, Replica, eventually, with_replicas};
use serde_json::json;

async fn is_led_by(ns: &Namespace, replica: &str) {
    ns.wait(LEASE, CONTROLLER, &format!("be held by {replica}"), |lease| lease.holder() == replica)
        .await;
}

#[test]
fn a_leader_that_loses_the_lease_stops_writing() {
    with_replicas(async |ns| {
        let a = Replica::start(ns, &["--replica-name=a"]).await;
        is_led_by(ns, "a").await;
        let b = Replica::start(ns, &["--replica-name=b"]).await;
        let promote = async |answer: &str| {
            ns.apply(gate(&config(answer))).await;
            ns.promoted("edge", answer).await;
            ns.nothing_left().await;
        };
        promote("first").await;
        assert_eq!(b.writes(), [""; 0]);

        // Replica a can't renew the Lease, but its other writes would still succeed.
        a.fail("leases");
        a.has_logged("lost the Lease").await;
        assert_eq!(ns.get(LEASE, CONTROLLER).await.holder(), "a", "it stopped too late");
        let written = a.writes();
        promote("second").await;
        is_led_by(ns, "b").await;
        assert_eq!(a.writes(), written);

        // Take the Lease from the healthy leader b. Replica a then leads for a second time.
        a.stop_failing();
        ns.patch(LEASE, CONTROLLER, json!({"spec": {"holderIdentity": "a"}})).await;
        b.has_logged("lost the Lease").await;
        let written = b.writes();
        promote("third").await;
        assert_eq!(b.writes(), written);
    });
}

#[test]
fn the_next_leader_finishes_the_check_of_a_killed_one() {
    with_replicas(async |ns| {
        let (jobs, validations) = (ns.record(JOB).await, ns.record(VALIDATION).await);
        let a = Replica::start(ns, &["--replica-name=a"]).await;
        is_led_by(ns, "a").await;
        let _b = Replica::start(ns, &["--replica-name=b"]).await;
        ns.apply(gate_with_lua(WAITING_SCRIPT, &config("survivor"))).await;
        ns.check_is_running().await;

        drop(a);
        ns.release_checks().await;
        ns.promoted("edge", "survivor").await;
        ns.nothing_left().await;
        assert_eq!((jobs.created().len(), validations.created().len()), (1, 1));
    });
}

#[test]
fn a_replica_takes_the_lease_only_once_its_caches_are_filled() {
    with_replicas(async |ns| {
        let replica = Replica::start(ns, &["--replica-name=a"]).await;
        replica.fail("jobs");
        // The third list comes 3 s after the first, which is longer than one round of the election.
        eventually("three lists of Jobs to fail", PATIENCE, async || {
            let failed = replica.failed_requests();
            if failed >= 3 { Ok(()) } else { Err(format!("{failed} have")) }
        })
        .await;
        assert_eq!(ns.find(LEASE, CONTROLLER).await, None, "it leads, and can't reconcile");

        replica.stop_failing();
        is_led_by(ns, "a").await;
    });
}
