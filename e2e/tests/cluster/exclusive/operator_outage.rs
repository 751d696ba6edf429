//! With every replica down, gated writes are refused and nothing else is.

use kube::api::DeleteParams;

use crate::operator::support::*;

/// A gated namespace with an Instance that no operator serves, and its Secret.
async fn instance_with_secret(beside: &Namespace, suffix: &str) -> Namespace {
    let ns = beside.neighbour(suffix).await;
    example(&ns, json!({})).await;
    ns.apply(operators_secret(&ns.get(INSTANCE, "edge").await, &config("hello"))).await;
    ns.label(MODE_LABEL, Some("enforce")).await;
    ns
}

#[test]
fn only_gated_writes_wait_for_us_and_one_line_lifts_the_gate() {
    alone(async |ns, cluster| {
        let operator = gated(ns, json!({})).await;
        let waiting = ns.neighbour("waits").await;
        let second_operator = gated(&waiting, json!({})).await;
        let orphaned = instance_with_secret(ns, "a").await;
        let collected = instance_with_secret(ns, "b").await;
        let doomed = instance_with_secret(ns, "c").await;
        cluster.stop_controller().await;

        for ns in [ns, &waiting] {
            let secret = ns.get(SECRET, RUNTIME_SECRET).await;
            ns.patch(BACKEND, "site", answering("goodbye")).await;
            shows(ns, INSTANCE, "edge", "failed calling webhook").await;
            ns.assert_untouched(&secret).await;
        }
        // Another Secret is created, and then its data changes.
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(Certificate::generate().secret()).await;
        ns.patch(SECRET, RUNTIME_SECRET, json!({"metadata": {"labels": {"team": "web"}}})).await;
        ns.patch(STATEFUL_SET, SET_NAME, json!({"spec": {"replicas": 1}})).await;
        serves(ns, "hello").await;

        // The garbage collector orphans by an update, which the webhook must not see.
        orphaned.api(INSTANCE).delete("edge", &DeleteParams::orphan()).await.unwrap();
        orphaned.gone(INSTANCE, "edge").await;
        orphaned.delete(SECRET, RUNTIME_SECRET).await;
        collected.delete(INSTANCE, "edge").await;
        collected.gone(SECRET, RUNTIME_SECRET).await;
        shell("kubectl delete namespace $NS --timeout=90s", &[("NS", &doomed.name)]).await;

        exhaust_backoff(&waiting, &second_operator).await;
        exhaust_backoff(ns, &operator).await;
        as_documented(ns, "When we are down").await;
        written(ns, "goodbye").await;

        // The controller starts even if its own namespace is gated, and wakes the waiting operator.
        cluster.home.label(MODE_LABEL, Some("enforce")).await;
        cluster.restore_controller().await;
        cluster.home.label(MODE_LABEL, None).await;
        admitted(&waiting, "goodbye").await;
        ns.gate_is("edge", "Enforced", false, "NotEnforced").await;
        as_documented(ns, "Put the gate back").await;
        admitted(ns, "goodbye").await;
    });
}
