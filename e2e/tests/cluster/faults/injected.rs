//! Faults that only a mutating webhook can bring into the check's Pod.

use super::support::*;

fn add(path: &str, value: Value) -> Value {
    json!({"op": "add", "path": path, "value": value})
}

fn container(name: &str, script: &str) -> Value {
    json!({"name": name, "image": IMAGE, "command": ["sh", "-c", script]})
}

fn with_mutation(patch: Value, test: impl AsyncFnOnce(&Namespace, Admission<'_>)) {
    if node::is_ours_or_skip() {
        side_by_side(async |ns| {
            let mutate = move |_| std::future::ready(patch.clone());
            test(ns, Admission::start(ns, POD, mutate).await).await;
        });
    }
}

/// No check gives a verdict while Pods get this patch. The gate then recovers with no edit.
fn blocks_the_check(patch: Value, reason: &str, cause: &str) {
    with_mutation(patch, async |ns, admission| {
        ns.apply(new_gate()).await;
        is_unchecked(ns, reason, cause).await;
        admission.remove().await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_config_that_cannot_be_read() {
    let patch = json!([add("/spec/volumes/0/secret/defaultMode", json!(0o400))]);
    blocks_the_check(patch, "ConfigUnreadable", "could not open");
}

#[test]
fn a_config_that_is_absent() {
    let patch = json!([add("/spec/volumes/0/secret/items/0/path", json!("elsewhere.cfg"))]);
    blocks_the_check(patch, "ForeignJob", "not the one that we made");
}

#[test]
fn a_flag_that_fakes_a_pass() {
    let patch = json!([add("/spec/containers/0/command/-", json!("-v"))]);
    blocks_the_check(patch, "ForeignJob", "not the one that we made");
}

#[test]
fn a_command_that_would_never_end() {
    let patch = json!([add("/spec/containers/0/command", json!(["sleep", "600"]))]);
    blocks_the_check(patch, "ForeignJob", "not the one that we made");
}

#[test]
fn a_volume_whose_secret_is_missing() {
    let patch = json!([
        add("/spec/volumes/-", json!({"name": "mesh", "secret": {"secretName": "mesh-ca"}})),
        add("/spec/containers/0/volumeMounts/-", json!({"name": "mesh", "mountPath": "/mesh"})),
    ]);
    blocks_the_check(patch, "MountFailed", "secret \"mesh-ca\" not found");
}

#[test]
fn a_variable_whose_secret_is_missing() {
    let patch = json!([add("/spec/containers/0/envFrom", json!([{"secretRef": {"name": "apm"}}]))]);
    blocks_the_check(patch, "ContainerConfigError", "secret \"apm\" not found");
}

#[test]
fn a_named_user_under_run_as_non_root() {
    let patch = json!([{"op": "remove", "path": "/spec/securityContext/runAsUser"}]);
    blocks_the_check(patch, "ContainerConfigError", "non-numeric user");
}

#[test]
fn an_init_container_that_fails() {
    let patch = json!([add("/spec/initContainers", json!([container("mesh-init", "exit 3")]))]);
    blocks_the_check(patch, "InitContainerFailed", "mesh-init exited with 3");
}

#[test]
fn a_deadline_on_the_pod() {
    with_mutation(json!([add("/spec/activeDeadlineSeconds", json!(6))]), async |ns, admission| {
        ns.apply(waiting_gate()).await;
        is_unchecked(ns, "CheckTimedOut", "deadline").await;
        admission.remove().await;
        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_pod_that_is_deleted_before_its_container_starts() {
    let patch = json!([add("/spec/initContainers", json!([container("slow", "sleep 600")]))]);
    with_mutation(patch, async |ns, admission| {
        ns.apply(new_gate()).await;
        let is_initialising =
            |pod: &Object| pod["status"]["initContainerStatuses"][0]["started"] == true;
        let pod = ns.wait_any(POD, "run its init container", is_initialising).await;
        ns.delete(POD, pod.name()).await;
        is_unchecked(ns, "PodDeleted", "Pod was deleted").await;

        admission.remove().await;
        // A retry may have got the init container too.
        ns.api(POD).delete_collection(&Default::default(), &Default::default()).await.unwrap();
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn sidecars_that_never_exit_change_no_verdict() {
    let mut native = container("native", "sleep 600");
    native["restartPolicy"] = "Always".into();
    let patch = json!([
        add("/spec/containers/0", container("sidecar", "sleep 600")),
        add("/spec/initContainers", json!([native])),
    ]);
    with_mutation(patch, async |ns, _admission| {
        let pods = ns.record(POD).await;
        ns.apply(new_gate()).await;
        let good = ns.promoted("edge", "new").await;
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&good).await;
        let containers = |pod: &Object| pod.items("/spec/containers").len();
        assert_eq!(pods.created().iter().map(containers).collect::<Vec<_>>(), [2, 2]);
    });
}
