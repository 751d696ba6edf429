//! Changes of the image, the env and the number of pods.

use super::support::*;

async fn has_image(ns: &Namespace, image: &str) {
    let has = |set: &Object| set.text("/spec/template/spec/containers/0/image") == image;
    ns.wait(STATEFUL_SET, SET_NAME, &format!("have {image}"), has).await;
}

#[test]
fn an_image_that_refuses_the_config_is_not_rolled_out() {
    side_by_side(async |ns| {
        example(ns, json!({})).await;
        set_header(ns, NEW_SAMPLE).await;
        enforce(ns).await;
        let set = ns.get(STATEFUL_SET, SET_NAME).await;

        edit_instance(ns, json!({"image": OLD_IMAGE})).await;
        refused(ns, OLD_IMAGE).await;
        // The running image still decides on the Secret.
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        ns.in_service("haproxy.cfg", "goodbye").await;
        refused(ns, "accept_date").await;
        assert_eq!(ns.get(STATEFUL_SET, SET_NAME).await["spec"], set["spec"]);

        set_header(ns, "%[src]").await;
        has_image(ns, OLD_IMAGE).await;
        admitted(ns, "%[src]").await;
    });
}

#[test]
fn image_and_config_can_change_together() {
    side_by_side(async |ns| {
        gated(ns, json!({"image": OLD_IMAGE})).await;
        set_header(ns, NEW_SAMPLE).await;
        refused(ns, OLD_IMAGE).await;

        edit_instance(ns, json!({"image": IMAGE})).await;
        has_image(ns, IMAGE).await;
        admitted(ns, NEW_SAMPLE).await;
        event(ns, "RestartUnsafe", "old pods can't restart").await;
    });
}

#[test]
fn a_change_of_env_is_checked() {
    side_by_side(async |ns| {
        example(ns, json!({"env": {"SAMPLE": "src"}})).await;
        set_header(ns, "%[${SAMPLE}]").await;
        enforce(ns).await;
        let set = ns.get(STATEFUL_SET, SET_NAME).await;

        edit_instance(ns, json!({"env": {"SAMPLE": "nonsense"}})).await;
        refused(ns, "unknown fetch method").await;
        assert_eq!(ns.get(STATEFUL_SET, SET_NAME).await["spec"], set["spec"]);

        edit_instance(ns, json!({"env": {"SAMPLE": "dst_port"}})).await;
        ns.wait(STATEFUL_SET, SET_NAME, "have it", |set| set.to_string().contains("dst_port"))
            .await;
        admitted(ns, "hello").await;
    });
}

#[test]
fn scaling_is_never_refused() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        let jobs = ns.record(JOB).await;
        edit_instance(ns, json!({"replicas": 1})).await;
        serves(ns, "hello").await;
        assert_eq!(jobs.created().len(), 0);

        break_backend(ns).await;
        refused(ns, BROKEN).await;
        as_documented(ns, "Scaling while a write is refused").await;
        ns.wait(STATEFUL_SET, SET_NAME, "have two pods", |set| set["status"]["readyReplicas"] == 2)
            .await;
    });
}
