//! The target image alone decides.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;
use serde_json::json;

#[test]
fn an_upgrade_is_refused_if_only_the_old_version_accepts() {
    side_by_side(async |ns| {
        let backend = "backend api\n  option httpchk GET / HTTP/1.1\\r\\nHost:\\ api.example.com\n";
        let gate = gate(&(config("old") + backend));
        ns.apply(on_image(OLD_IMAGE, gate.clone())).await;
        let good = ns.promoted("edge", "httpchk").await;

        ns.apply(on_image(IMAGE, gate)).await;
        let message = ns.stalled("edge", "InvalidConfig").await.message();
        assert!(message.contains("hiding headers or body"), "{message}");
        ns.assert_untouched(&good).await;
    });
}

#[test]
fn the_default_image_is_haproxy_latest() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        ns.apply(INSTANCE_EXAMPLE.replace(&format!("image: {IMAGE}"), "image: ''")).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", "hello").await;

        let mut of_files = renamed("plain", gate(&config("plain")));
        of_files["spec"]["check"] = json!({});
        ns.apply(of_files).await;
        ns.promoted("plain", "plain").await;

        let jobs = jobs.created();
        let images = jobs.iter().map(|job| job.text("/spec/template/spec/containers/0/image"));
        assert_eq!(Vec::from_iter(images), ["docker.io/library/haproxy:latest"; 2]);
    });
}

#[test]
fn an_entrypoint_is_not_run() {
    side_by_side(async |ns| {
        ns.apply(on_image(&wrapper_image(), gate(&config("wrapped")))).await;
        let good = ns.promoted("edge", "wrapped").await;

        ns.apply(on_image(&wrapper_image(), gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&good).await;
    });
}
