//! When the same inputs are checked again.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Object, PATIENCE, eventually, node, side_by_side};
use serde_json::json;

/// Points a tag at another image on the test cluster's node.
async fn retag(image: &str, tag: &str) {
    let [image, tag] = [image, tag].map(|name| format!("docker.io/library/{name}"));
    node::ctr(&["images", "tag", "--force", &image, &tag]).await;
}

#[test]
fn requested_at_forces_one_fresh_check() {
    side_by_side(async |ns| {
        ns.apply(merged(gate(&config("same")), json!({"spec": {"interval": "1s"}}))).await;
        let secret = ns.promoted("edge", "same").await;
        ns.patch(GATE, "edge", check_requested()).await;
        let gate = ns
            .wait(GATE, "edge", "pass again", |gate| {
                gate.items("/status/history").len() > 1 && gate.is("Ready", true, "Promoted")
            })
            .await;
        assert_eq!(gate.items("/status/history").len(), 2);
        ns.assert_untouched(&secret).await;
    });
}

#[test]
fn what_runs_is_checked_again_when_its_tag_moves() {
    if !node::is_ours_or_skip() {
        return;
    }
    side_by_side(async |ns| {
        let tag = format!("moving:{}", ns.name);
        let only_old =
            config("old") + "backend api\n  option httpchk GET / HTTP/1.1\\r\\nHost:\\ a\n";
        retag(OLD_IMAGE, &tag).await;
        ns.apply(on_image(&tag, gate(&only_old))).await;
        let good = ns.promoted("edge", "old").await;
        ns.apply(WORKLOAD_EXAMPLE.replace(IMAGE, &tag)).await;
        let is_ready = |pod: &Object| pod["status"]["containerStatuses"][0]["ready"] == true;
        let pod = ns.wait_any(POD, "serve", |pod| !pod.belongs_to_a_check() && is_ready(pod)).await;
        // A refused change must not hide that the config in service has become invalid.
        ns.apply(on_image(&tag, gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 2);

        retag(IMAGE, &tag).await;
        ns.delete(POD, pod.name()).await;
        let degraded = ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
        assert!(degraded.condition("Degraded").unwrap().text("/message").contains("httpchk"));
        eventually("one new check of each", PATIENCE, async || {
            let ended =
                ns.list(VALIDATION).await.iter().filter(|it| !it.outcome().0.is_empty()).count();
            if ended == 4 { Ok(()) } else { Err(format!("{ended} have ended")) }
        })
        .await;
        ns.assert_untouched(&good).await;
    });
}
