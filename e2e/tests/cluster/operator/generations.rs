//! The annotation by which GitOps tools know that an Instance's phase speaks of its latest spec.

use super::support::*;

fn is_settled(instance: &Object) -> bool {
    let settled = instance["metadata"]["annotations"][SETTLED_GENERATION].as_str();
    settled.and_then(|it| it.parse().ok()) == instance["metadata"]["generation"].as_u64()
}

/// Changes the image, and asserts that the Instance shows no other phase as that of the new spec.
async fn set_image(ns: &Namespace, image: &str, phase: &str) {
    let versions = ns.record(INSTANCE).await;
    let edited = edit_instance(ns, json!({"image": image})).await;
    assert!(!is_settled(&edited));
    let settled = ns.wait(INSTANCE, "edge", "settle", is_settled).await;
    let mut versions = versions.versions_up_to(&settled).await;
    versions.retain(|it| is_settled(it) && it["spec"]["image"] == image);
    assert!(versions.iter().all(|it| it.phase() == phase), "{versions:?}");
}

async fn follows_each_image(ns: &Namespace) {
    ns.wait(INSTANCE, "edge", "settle", is_settled).await;
    set_image(ns, OLD_IMAGE, "Error").await;
    set_image(ns, NEW_IMAGE, "Running").await;
}

/// Applies the example with a sample fetch that HAProxy 2.6 doesn't know.
async fn needing_a_new_haproxy(ns: &Namespace) {
    example(ns, json!({})).await;
    set_header(ns, "%[request_date]").await;
}

async fn loses_the_annotation(ns: &Namespace) {
    let lacks_it = |it: &Object| it["metadata"]["annotations"][SETTLED_GENERATION].is_null();
    ns.wait(INSTANCE, "edge", "lose the annotation", lacks_it).await;
}

#[test]
fn a_refused_image_never_counts_as_running_beside_the_operator() {
    side_by_side(async |ns| {
        needing_a_new_haproxy(ns).await;
        let _operator = enforce(ns).await;
        follows_each_image(ns).await;
        let set = ns.get(STATEFUL_SET, SET_NAME).await;
        assert_eq!(set["spec"]["template"]["spec"]["containers"][0]["image"], NEW_IMAGE);
        ns.label(MODE_LABEL, None).await;
        loses_the_annotation(ns).await;
    });
}

#[test]
fn a_refused_image_never_counts_as_running_under_a_direct_gate() {
    side_by_side(async |ns| {
        needing_a_new_haproxy(ns).await;
        ns.apply(GATE_EXAMPLE).await;
        follows_each_image(ns).await;
        ns.delete(GATE, "edge").await;
        loses_the_annotation(ns).await;
    });
}
