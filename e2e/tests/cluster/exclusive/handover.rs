//! The installed leader is stopped during a check.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{CONTROLLER, Object, alone};

#[test]
fn sigterm_hands_the_lease_to_the_other_replica() {
    alone(async |ns, cluster| {
        let home = &cluster.home;
        let pods = home.list(POD).await;
        assert_eq!(pods.len(), 2);
        let is_a_pod = |lease: &Object| pods.iter().any(|pod| pod.name() == lease.holder());
        let old = home.wait(LEASE, CONTROLLER, "have a live holder", is_a_pod).await;
        ns.apply(gate_with_lua(WAITING_SCRIPT, &config("handed-over"))).await;
        ns.check_is_running().await;

        let leases = home.record(LEASE).await;
        home.delete(POD, old.holder()).await;
        let is_new = |lease: &Object| ![old.holder(), ""].contains(&lease.holder());
        let new = home.wait(LEASE, CONTROLLER, "change hands", is_new).await;
        let versions = leases.versions_up_to(&new).await;
        assert!(versions.iter().any(|lease| lease.holder().is_empty()), "it was left to run out");

        ns.release_checks().await;
        ns.promoted("edge", "handed-over").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);
        let event = ns.event_about("ConfigGate", "edge", "Promoted").await;
        assert_eq!(event["reportingInstance"], new.holder());
    });
}
