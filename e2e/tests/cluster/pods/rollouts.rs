//! Pods of an older image still serve.

use haproxy_preflight_e2e::program::run;

use crate::operator::support::*;

async fn has_a_ready_pod(ns: &Namespace) {
    let is_ready = |pod: &Object| pod.is_true("Ready");
    ns.wait_any(POD, "serve", |pod| !pod.belongs_to_a_check() && is_ready(pod)).await;
}

#[test]
fn a_direct_gate_checks_the_old_pods_too() {
    side_by_side(async |ns| {
        let with = |config: &str| {
            let mut gate = gate(config);
            gate["spec"]["check"] = json!({"workload": {"kind": "Deployment", "name": "edge"}});
            gate
        };
        // The new pods wait for a Service, so the test decides when the rollout ends.
        let wait =
            "until nslookup release.$NS.svc.cluster.local || [ \"$OLD\" ]; do sleep 0.3; done";
        let pod = |image: &str| {
            let env = json!([{"name": "NS", "value": ns.name}, {"name": "OLD", "value": if image == OLD_IMAGE { "1" } else { "" }}]);
            let mount = json!({"name": "config", "mountPath": "/usr/local/etc/haproxy"});
            json!({
                "initContainers": [{"name": "wait", "image": image, "command": ["sh", "-c", wait], "env": env}],
                "containers": [{"name": "haproxy", "image": image, "volumeMounts": [mount]}],
                "volumes": [{"name": "config", "secret": {"secretName": RUNTIME_SECRET}}],
                "terminationGracePeriodSeconds": 0,
            })
        };
        ns.apply(deployment("edge", 0, pod(OLD_IMAGE))).await;
        ns.apply(with(&config("old"))).await;
        let old = ns.promoted("edge", "old").await;
        ns.apply(deployment("edge", 1, pod(OLD_IMAGE))).await;
        has_a_ready_pod(ns).await;

        ns.apply(deployment("edge", 1, pod(IMAGE))).await;
        ns.wait_any(POD, "be a new one", |it| {
            !it.belongs_to_a_check() && it.text("/spec/containers/0/image") == IMAGE
        })
        .await;
        ns.patch(DEPLOYMENT, "edge", json!({"spec": {"paused": true}})).await;
        ns.apply(with(&format!(
            "{}  http-response set-header X-Date {NEW_SAMPLE}\n",
            config("new")
        )))
        .await;
        let message = ns.stalled("edge", "InvalidConfig").await.message();
        assert!(message.contains(OLD_IMAGE) && message.contains("has stalled"), "{message}");
        ns.assert_untouched(&old).await;

        ns.patch(DEPLOYMENT, "edge", json!({"spec": {"paused": false}})).await;
        ns.promoted("edge", "new").await;
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
        run(&format!("haproxy-preflight audit -n {}", ns.name))
            .await
            .gave(1, &[OLD_IMAGE, "1 valid, 1 invalid"]);

        ns.release_checks().await;
        ns.wait(GATE, "edge", "be safe again", |gate| gate.condition("Degraded").is_none()).await;
    });
}

#[test]
fn the_webhook_refuses_what_the_last_serving_pod_could_not_restart_with() {
    side_by_side(async |ns| {
        gated(ns, json!({"image": IMAGE, "replicas": 0})).await;
        // Two pods of its template stand for a rollout: an old one, and a new one that has no node.
        let set = ns.get(STATEFUL_SET, SET_NAME).await;
        let pod = |name| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": set["spec"]["template"]["spec"]});
        let mut old = merged(pod("old"), json!({"spec": {"terminationGracePeriodSeconds": 0}}));
        old["spec"]["containers"][0]["image"] = OLD_IMAGE.into();
        ns.apply(old).await;
        ns.apply(merged(pod("stuck"), json!({"spec": {"nodeSelector": {"no-such": "node"}}})))
            .await;
        has_a_ready_pod(ns).await;
        ns.wait_any(VALIDATION, "be for the old pod", |it| {
            it.text("/spec/check/image") == OLD_IMAGE
        })
        .await;

        set_header(ns, NEW_SAMPLE).await;
        refused(ns, "has stalled").await;
        ns.delete(POD, "stuck").await;
        admitted(ns, NEW_SAMPLE).await;
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
        run(&format!("haproxy-preflight audit -n {}", ns.name)).await.gave(1, &[OLD_IMAGE]);
        ns.delete(POD, "old").await;
        let history = ns.get(GATE, "edge").await.items("/status/history");
        assert!(history.iter().all(|it| it.text("/validation").ends_with("-1")), "{history:?}");
        ns.wait(GATE, "edge", "be safe again", |gate| gate.condition("Degraded").is_none()).await;
    });
}
