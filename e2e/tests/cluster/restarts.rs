//! The controller dies during a check.

use haproxy_preflight_e2e::alone;
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;

#[test]
fn a_killed_controller_finishes_the_same_check() {
    alone(async |ns, cluster| {
        let (jobs, validations) = (ns.record(JOB).await, ns.record(VALIDATION).await);
        ns.apply(gate_with_lua(&ns.holding_script(), &config("survivor"))).await;
        ns.check_is_running().await;

        cluster.kill_controller().await;
        ns.release_checks().await;
        ns.promoted("edge", "survivor").await;
        assert_eq!((jobs.created().len(), validations.created().len()), (1, 1));
    });
}

#[test]
fn the_ttl_cleans_up_while_the_controller_is_stopped() {
    alone(async |ns, cluster| {
        cluster.run_controller_with(&["--job-ttl=5s"]).await;
        ns.apply(gate_with_lua(&ns.holding_script(), &config("orphan"))).await;
        ns.check_is_running().await;
        ns.wait_any(SECRET, "belong to its Job alone", |secret| {
            let owners = secret.items("/metadata/ownerReferences");
            matches!(&owners[..], [owner] if owner["kind"] == "Job")
        })
        .await;

        cluster.stop_controller().await;
        let left = ns.check_objects().await;
        assert_eq!(left.len(), 3, "not a Job, a Pod and a Secret: {left:?}");
        ns.release_checks().await;
        ns.nothing_left().await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        // Nobody read that pass, so it takes a second attempt.
        cluster.restore_controller().await;
        ns.promoted("edge", "orphan").await;
        let validations = ns.list(VALIDATION).await;
        assert!(
            validations.iter().any(|it| it.is("Ready", false, "JobDeleted")),
            "{validations:?}"
        );
    });
}
