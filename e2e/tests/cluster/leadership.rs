//! Several replicas, and one that writes.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{CONTROLLER, Namespace, Object, Replica, alone};
use serde_json::json;

const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");

fn holder(lease: &Object) -> &str {
    lease.text("/spec/holderIdentity")
}

async fn is_led_by(ns: &Namespace, replica: &str) {
    ns.wait(LEASE, CONTROLLER, &format!("be held by {replica}"), |lease| holder(lease) == replica)
        .await;
}

#[test]
fn sigterm_hands_the_lease_to_the_other_replica() {
    alone(async |ns, cluster| {
        let home = &cluster.home;
        let pods = home.list(POD).await;
        assert_eq!(pods.len(), 2);
        let is_a_pod = |lease: &Object| pods.iter().any(|pod| pod.name() == holder(lease));
        let old = home.wait(LEASE, CONTROLLER, "have a live holder", is_a_pod).await;
        ns.apply(gate_with_lua(&ns.holding_script(), &config("handed-over"))).await;
        ns.check_is_running().await;

        let leases = home.record(LEASE).await;
        home.delete(POD, holder(&old)).await;
        let is_new = |lease: &Object| ![holder(&old), ""].contains(&holder(lease));
        let new = home.wait(LEASE, CONTROLLER, "change hands", is_new).await;
        let versions = leases.versions_up_to(&new).await;
        assert!(versions.iter().any(|lease| holder(lease).is_empty()), "it was left to run out");

        ns.release_checks().await;
        ns.promoted("edge", "handed-over").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);
        let event = ns.event_about("ConfigGate", "edge", "Promoted").await;
        assert_eq!(event["reportingInstance"], holder(&new));
    });
}

#[test]
fn a_leader_that_loses_the_lease_stops_writing() {
    alone(async |ns, cluster| {
        cluster.stop_controller().await;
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

        // It can't renew, but could still write all else.
        a.refuse(Some("leases"));
        a.has_logged("lost the Lease").await;
        assert_eq!(holder(&ns.get(LEASE, CONTROLLER).await), "a", "it stopped too late");
        let written = a.writes();
        promote("second").await;
        is_led_by(ns, "b").await;
        assert_eq!(a.writes(), written);

        // The Lease is taken from a healthy leader, and one that has led before leads again.
        a.refuse(None);
        ns.patch(LEASE, CONTROLLER, json!({"spec": {"holderIdentity": "a"}})).await;
        b.has_logged("lost the Lease").await;
        let written = b.writes();
        promote("third").await;
        assert_eq!(b.writes(), written);
    });
}
