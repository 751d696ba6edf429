//! While the operator's write is refused, the gate ships the other changes in its place.

use super::support::*;

async fn checksum(ns: &Namespace) -> Value {
    ns.get(STATEFUL_SET, SET_NAME).await["spec"]["template"]["metadata"]["annotations"].clone()
}

#[test]
fn the_other_teams_change_reaches_the_pods_and_the_operator_takes_over_after_the_fix() {
    side_by_side(async |ns| {
        ns.apply(selected(BACKEND, "shop", json!({}))).await;
        gated(ns, json!({"replicas": 1, "rolloutOnConfigChange": true})).await;
        ns.patch(GATE, "edge", isolating()).await;
        serves(ns, "hello").await;

        ns.patch(BACKEND, "shop", json!({"spec": broken_balance()})).await;
        ns.holds(&["shop"]).await;
        ns.patch(BACKEND, "site", answering("changed")).await;
        let shipped = ns.in_service("haproxy.cfg", "changed").await;
        assert!(!shipped.file("haproxy.cfg").contains(BROKEN));
        serves(ns, "changed").await;
        ns.stalled("edge", "PartlyPromoted").await;
        shows(ns, BACKEND, "shop", "held: ").await;

        let ours = checksum(ns).await;
        ns.patch(BACKEND, "shop", json!({"spec": {"balance": null}})).await;
        assert_eq!(admitted(ns, "changed").await["data"], shipped["data"]);
        active(ns, BACKEND, "shop").await;
        assert_eq!(checksum(ns).await, ours, "the pods roll a second time");
        ns.patch(BACKEND, "site", answering("by-the-operator")).await;
        admitted(ns, "by-the-operator").await;
    });
}

#[test]
fn a_resource_that_the_operator_cannot_render_is_held_too() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.patch(GATE, "edge", isolating()).await;
        ns.apply(selected(BACKEND, "shop", json!({"forwardFor": {"enabled": false}}))).await;
        ns.patch(BACKEND, "site", answering("changed")).await;
        ns.in_service("haproxy.cfg", "changed").await;
        ns.holds(&["shop"]).await;

        ns.delete(BACKEND, "shop").await;
        admitted(ns, "changed").await;
    });
}
