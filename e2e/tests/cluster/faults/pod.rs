//! The check's Pod can't start, for a cause in the gate's own spec.

use super::support::*;

#[test]
fn each_kind_of_bad_image_is_named() {
    side_by_side(async |ns| {
        let never = json!({"imagePullPolicy": "Never"});
        let cases = [
            (on_image("haproxy:UPPER:case", new_gate()), "InvalidImageName", "UPPER"),
            (with_pod(never, on_image(MISSING_IMAGE, new_gate())), "ImagePullFailed", "Never"),
            (on_image(" haproxy:3.0", new_gate()), "InvalidImageName", "whitespace"),
        ];
        for (gate, reason, cause) in cases {
            ns.apply(gate).await;
            is_unchecked(ns, reason, cause).await;
        }
        recovers_by_an_edit(ns).await;
    });
}

#[test]
fn a_pod_that_fits_no_node_is_named_and_waits_for_its_timeout() {
    side_by_side(async |ns| {
        let misfit = with_pod(json!({"nodeSelector": {"no-such": "node"}}), new_gate());
        ns.apply(&misfit).await;
        let gate = ns.gate_is("edge", "Ready", false, "Unschedulable").await;
        assert!(gate.message().contains("affinity/selector"), "{}", gate.message());
        assert_eq!(gate["status"]["history"][0]["verdict"], Value::Null);
        assert_eq!(ns.list(POD).await[0].phase(), "Pending");

        ns.apply(merged(misfit, json!({"spec": {"check": {"timeout": "8s"}}}))).await;
        is_unchecked(ns, "Unschedulable", "affinity/selector").await;

        ns.apply(new_gate()).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_missing_secret_is_named_before_any_job_and_a_missing_key_by_its_event() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        let items = json!([{"key": "token", "path": "token"}]);
        let mounting = json!({
            "volumes": [{"name": "extra", "secret": {"secretName": "extra", "items": items}}],
            "volumeMounts": [{"name": "extra", "mountPath": "/extra"}],
        });
        ns.apply(with_pod(mounting, new_gate())).await;
        let gate = ns.stalled("edge", "SourceNotFound").await;
        assert!(gate.message().contains("Secret extra"), "{}", gate.message());
        assert_eq!(jobs.created(), []);

        ns.apply(opaque_secret("extra", json!({}))).await;
        is_unchecked(ns, "MountFailed", "non-existent secret key: token").await;

        ns.patch(SECRET, "extra", json!({"stringData": {"token": "here"}})).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_gate_that_cannot_be_decoded_names_its_field_and_stops_no_other() {
    side_by_side(async |ns| {
        // The schema takes any integer here, and a Pod only 32 bits.
        let volume = json!({"name": "wide", "secret": {"defaultMode": 1_i64 << 40}});
        let wide = with_pod(json!({"volumes": [volume]}), new_gate());
        ns.apply(&wide).await;
        let stalled = ns.stalled("edge", "InvalidSpec").await;
        for text in ["cannot be decoded", "spec.check.pod.volumes[0].secret.defaultMode"] {
            assert!(stalled.message().contains(text), "{}", stalled.message());
        }
        let undecodable = ns.validate("wide", validation_spec(&wide)).await;
        assert_eq!(undecodable.outcome(), ("Unchecked", "InvalidSpec"));

        ns.apply(renamed("other", gate(&config("other")))).await;
        ns.promoted("other", "other").await;
        assert_eq!(ns.get(GATE, "edge").await.version(), stalled.version(), "written again");
        assert_eq!(ns.get(VALIDATION, "wide").await.version(), undecodable.version());
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
        recovers_by_an_edit(ns).await;
    });
}
