//! Someone removes a part of a running check.

use k8s_openapi::api::core::v1 as core;
use kube::Api;
use kube::api::{DeleteParams, EvictParams};

use super::support::*;

/// `disturb` gets the running Pod. The next attempt passes with no edit.
fn in_mid_check(reason: &str, cause: &str, disturb: impl AsyncFnOnce(&Namespace, &Object)) {
    side_by_side(async |ns| {
        ns.apply(waiting_gate()).await;
        let pod = ns.check_is_running().await;
        disturb(ns, &pod).await;
        is_unchecked(ns, reason, cause).await;
        ns.gone(POD, pod.name()).await;

        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn the_pod_is_evicted() {
    in_mid_check("Evicted", "Eviction API", async |ns, pod| {
        let pods = Api::<core::Pod>::namespaced(ns.client.clone(), &ns.name);
        pods.evict(pod.name(), &EvictParams::default()).await.expect("an eviction");
    });
}

#[test]
fn the_pod_is_deleted() {
    in_mid_check("PodDeleted", "Pod was deleted", async |ns, pod| ns.delete(POD, pod.name()).await);
}

#[test]
fn the_pod_is_deleted_by_force() {
    in_mid_check("PodDeleted", "Pod was deleted", async |ns, pod| {
        let at_once = DeleteParams::default().grace_period(0);
        ns.api(POD).delete(pod.name(), &at_once).await.expect("a deleted Pod");
    });
}

#[test]
fn the_job_is_deleted() {
    in_mid_check("JobDeleted", "was deleted", async |ns, pod| {
        ns.delete(JOB, check_name(pod)).await;
    });
}

#[test]
fn the_job_is_deleted_and_orphans_its_pod_and_secret() {
    in_mid_check("JobDeleted", "was deleted", async |ns, pod| {
        ns.api(JOB).delete(check_name(pod), &DeleteParams::orphan()).await.expect("a deleted Job");
    });
}

#[test]
fn the_temporary_secret_is_deleted() {
    in_mid_check("CandidateMissing", "temporary Secret was deleted", async |ns, pod| {
        ns.delete(SECRET, check_name(pod)).await;
    });
}

/// The Pod would mount a valid config in place of the broken one, and pass.
#[test]
fn the_temporary_secret_is_replaced_before_the_mount() {
    if !node::is_ours_or_skip() {
        return;
    }
    side_by_side(async |ns| {
        let secrets = ns.api(SECRET);
        let _admission = before_the_first_job(ns, move |job| async move {
            let name = job["metadata"]["name"].as_str().expect("a name");
            let copy = lookalike(&secrets.get(name).await.expect("the Secret").into());
            let copy = serde_json::from_value(copy).expect("a Secret");
            secrets.delete(name, &Default::default()).await.expect("a deleted Secret");
            secrets.create(&Default::default(), &copy).await.expect("a new Secret");
        })
        .await;
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        let first = &ns.list(VALIDATION).await[0];
        assert_eq!(first.outcome(), ("Unchecked", "CandidateChanged"), "{first:?}");
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn the_validation_is_deleted() {
    side_by_side(async |ns| {
        ns.apply(waiting_gate()).await;
        let pod = ns.check_is_running().await;
        ns.delete(VALIDATION, ns.list(VALIDATION).await[0].name()).await;
        ns.gone(POD, pod.name()).await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}

/// The stop signal is a soft stop, so a running HAProxy exits with 0.
#[test]
fn the_pod_is_deleted_while_haproxy_really_runs() {
    side_by_side(async |ns| {
        let pods = ns.record(POD).await;
        // A trial start ends by `os.exit`, so this one goes on.
        let mut endless = patient(gate_with_lua("os.exit = function() end\n", &config("new")));
        endless["spec"]["check"]["trialStart"] = true.into();
        ns.apply(endless).await;
        let pod = ns.check_is_running().await;
        eventually("HAProxy to run", PATIENCE, async || {
            let log = ns.log(&pod).await.unwrap_or_default();
            if log.contains("Loading success") { Ok(()) } else { Err(log) }
        })
        .await;

        let in_good_time = DeleteParams::default().grace_period(30);
        ns.api(POD).delete(pod.name(), &in_good_time).await.expect("a deleted Pod");
        is_unchecked(ns, "PodDeleted", "Pod was deleted").await;
        ns.gone(POD, pod.name()).await;
        let exit = "/status/containerStatuses/0/state/terminated/exitCode";
        assert!(pods.versions().iter().any(|pod| pod.pointer(exit) == Some(&json!(0))));
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
        recovers_by_an_edit(ns).await;
    });
}

#[test]
fn the_namespace_is_deleted() {
    side_by_side(async |ns| {
        let doomed = ns.neighbour("x").await;
        let (secrets, attempts) = (doomed.record(SECRET).await, doomed.record(VALIDATION).await);
        doomed.apply(pruning(waiting_gate())).await;
        doomed.check_is_running().await;

        let namespaces = Api::<core::Namespace>::all(ns.client.clone());
        namespaces.delete(&doomed.name, &Default::default()).await.expect("a deleted namespace");
        eventually("the namespace to go", PATIENCE, async || {
            let found = namespaces.get_opt(&doomed.name).await.expect("an answer");
            found.map_or(Ok(()), |namespace| Err(format!("{:?}", namespace.status)))
        })
        .await;
        assert!(secrets.versions().iter().all(Object::belongs_to_a_check));
        for attempt in attempts.versions() {
            assert!(matches!(attempt.outcome().0, "" | "Unchecked"), "{attempt:?}");
        }
    });
}
