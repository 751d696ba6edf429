//! What the tests rely on in an operator. It holds for the stand-in and for `OPERATOR_BIN`.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Object, side_by_side};
use serde_json::json;

#[test]
fn the_operator_serves_its_namespace_and_reports_a_refusal() {
    side_by_side(async |ns| {
        let other = ns.neighbour("other").await;
        other.apply(INSTANCE_EXAMPLE).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        let operator = ns.start_operator().await;

        ns.wait(INSTANCE, "edge", "run", |instance| instance.phase() == "Running").await;
        ns.wait(BACKEND, "site", "be active", |backend| backend.phase() == "Active").await;
        let secret = ns.get(SECRET, RUNTIME_SECRET).await;
        assert!(secret.file("haproxy.cfg").contains("hello"), "{}", secret.file("haproxy.cfg"));
        let ready = |set: &Object| set["status"]["readyReplicas"] == 1;
        let set = ns.wait(STATEFUL_SET, "edge-haproxy", "have a ready pod", ready).await;
        for owned in [&secret, &set] {
            assert_eq!(owned.text("/metadata/ownerReferences/0/kind"), "Instance");
        }

        // The API server refuses a write to an immutable Secret as a webhook would.
        ns.patch(SECRET, secret.name(), json!({"immutable": true})).await;
        let writes = operator.writes();
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        ns.wait(INSTANCE, "edge", "show the refusal", |instance| {
            instance.phase() == "Error" && instance.text("/status/error").contains("is immutable")
        })
        .await;
        assert!(operator.writes() > writes);

        ns.delete(SECRET, secret.name()).await;
        ns.patch(INSTANCE, "edge", json!({"metadata": {"annotations": {"wake": "up"}}})).await;
        ns.wait(INSTANCE, "edge", "run again", |instance| instance.phase() == "Running").await;
        assert!(ns.get(SECRET, secret.name()).await.file("haproxy.cfg").contains("goodbye"));

        assert_eq!(other.get(INSTANCE, "edge").await.phase(), "");
        assert_eq!(other.find(SECRET, secret.name()).await, None);
    });
}
