//! Someone else's objects under our names or labels.

use kube::api::{Patch, PatchParams};

use super::support::*;

const FAKE_PASS: [&str; 2] = ["echo", "Configuration file is valid"];

fn fake_pod(metadata: Value) -> Value {
    let container = json!({"name": "check", "image": IMAGE, "command": FAKE_PASS});
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": metadata,
        "spec": {"restartPolicy": "Never", "containers": [container]},
    })
}

/// Just before the first Job is stored, plants a copy of it that `change` has altered.
fn a_job_takes_our_name(change: fn(&mut Value)) {
    if !node::is_ours_or_skip() {
        return;
    }
    side_by_side(async |ns| {
        let jobs = ns.api(JOB);
        let _admission = before_the_first_job(ns, move |mut job| async move {
            job["spec"]["template"]["spec"]["containers"][0]["command"] = json!(FAKE_PASS);
            change(&mut job);
            let job = serde_json::from_value(job).expect("a Job");
            jobs.create(&Default::default(), &job).await.expect("a planted Job");
        })
        .await;
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        let first = &ns.list(VALIDATION).await[0];
        assert_eq!(first.outcome(), ("Unchecked", "ForeignJob"), "{first:?}");
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
        ns.gone(JOB, &format!("haproxy-check-{}", first.text("/status/checkId"))).await;
    });
}

#[test]
fn a_job_with_our_name_and_labels() {
    a_job_takes_our_name(|job| job["metadata"]["ownerReferences"] = json!([]));
}

#[test]
fn a_job_that_even_names_our_validation_as_its_owner() {
    a_job_takes_our_name(|_| ());
}

#[test]
fn a_pod_with_our_label_is_ignored_and_one_in_our_job_ends_the_attempt() {
    side_by_side(async |ns| {
        ns.apply(waiting_gate()).await;
        let ours = ns.check_is_running().await;
        let name = |suffix| format!("{}-{suffix}", check_name(&ours));
        let labels = json!({CHECK_ID: ours["metadata"]["labels"][CHECK_ID]});
        ns.apply(fake_pod(json!({"name": name("alike"), "labels": labels}))).await;
        ns.wait(POD, &name("alike"), "succeed", |pod| pod.phase() == "Succeeded").await;
        ns.gate_is("edge", "Ready", false, "Checking").await;

        // The finalizer keeps the Job's controller from removing it before we have seen it.
        ns.apply(fake_pod(json!({
            "name": name("owned"), "finalizers": ["e2e.haproxy-preflight.dev/keep"],
            "labels": ours["metadata"]["labels"],
            "ownerReferences": ours["metadata"]["ownerReferences"],
        })))
        .await;
        is_unchecked(ns, "ForeignJob", "not the one that we made").await;
        ns.patch(POD, &name("owned"), json!({"metadata": {"finalizers": null}})).await;

        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_validation_with_the_next_name_and_a_forged_pass() {
    side_by_side(async |ns| {
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        let first = ns.list(VALIDATION).await.remove(0);
        let numbered = |number| format!("{}{number}", first.name().trim_end_matches('1'));

        let mut forged = validation(&numbered(2), first["spec"].clone());
        forged["metadata"]["labels"] = first["metadata"]["labels"].clone();
        forged["metadata"]["annotations"] = first["metadata"]["annotations"].clone();
        forged["metadata"]["annotations"]["haproxy-preflight.dev/attempt"] = "2".into();
        ns.apply(forged).await;
        ns.wait(VALIDATION, &numbered(2), "end", |it| it.outcome().0 == "Unchecked").await;
        let pass = Patch::Merge(
            json!({"status": {"verdict": "Valid", "digest": first["status"]["digest"]}}),
        );
        let forging =
            ns.api(VALIDATION).patch_status(&numbered(2), &PatchParams::default(), &pass).await;
        forging.expect("a forged status");

        ns.patch(GATE, "edge", check_requested()).await;
        ns.wait(VALIDATION, &numbered(3), "be invalid", |it| it.outcome().0 == "Invalid").await;
        ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn a_running_check_survives_a_copy_of_its_validation_and_the_sweep_of_strays() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        ns.apply(waiting_gate()).await;
        ns.check_is_running().await;
        let copy = ns.validate("copy", ns.list(VALIDATION).await[0]["spec"].clone()).await;
        assert_eq!(copy.outcome(), ("Unchecked", "ForeignJob"));

        let name = "haproxy-check-00000000-0000-4000-8000-000000000000";
        ns.apply(opaque_secret(name, json!({}))).await;
        let older = ns.check_objects().await;

        let metadata = json!({"name": "stray", "labels": {CHECK_ID: "of-no-check"}});
        let template = json!({"spec": fake_pod(json!({}))["spec"]});
        ns.apply(json!({
            "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata,
            "spec": {"suspend": true, "template": template},
        }))
        .await;
        ns.apply(fake_pod(metadata.clone())).await;
        ns.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})).await;
        for kind in [JOB, POD, SECRET] {
            ns.gone(kind, "stray").await;
        }
        assert_eq!(ns.check_objects().await, older);

        ns.delete(SECRET, name).await;
        ns.release_checks().await;
        ns.promoted("edge", "new").await;
        assert_eq!(jobs.created().len(), 2, "not one check and the stray");
    });
}
