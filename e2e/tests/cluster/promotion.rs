//! A valid config reaches the runtime Secret and the pods.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{PATIENCE, eventually, side_by_side};
use serde_json::json;

#[test]
fn an_instance_is_promoted_with_the_bytes_that_were_checked() {
    side_by_side(async |ns| {
        let (jobs, secrets) = (ns.record(JOB).await, ns.record(SECRET).await);
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        let runtime = ns.promoted("edge", "default_backend site").await;

        let [job] = &jobs.created()[..] else { panic!("not one Job: {:?}", jobs.created()) };
        assert_eq!(job.text("/spec/template/spec/containers/0/image"), IMAGE);
        let volumes = job.items("/spec/template/spec/volumes");
        let mounted = |name: &str| volumes.iter().any(|it| it.text("/secret/secretName") == name);
        let staged = secrets.created().into_iter().find(|secret| mounted(secret.name()));
        let staged = staged.expect("the Job mounts a temporary Secret");
        assert_eq!(runtime["data"], staged["data"]);
        assert_eq!(staged["immutable"], true);
        assert_ne!(runtime["immutable"], true);
        assert_eq!(runtime.items("/metadata/ownerReferences"), []);

        let [validation] = &ns.list(VALIDATION).await[..] else { panic!("not one validation") };
        let gate = ns.get(GATE, "edge").await;
        assert!(validation.is("Ready", true, "Valid"), "{validation:?}");
        assert_eq!(validation["status"]["digest"], gate["status"]["appliedDigest"]);
        assert_eq!(validation["status"]["exitCode"], 0);
        assert!(job.name().contains(validation.text("/status/checkId")));
    });
}

#[test]
fn a_serving_pod_gets_a_promotion_at_once() {
    side_by_side(async |ns| {
        let answers = async |expected: &str, within| {
            eventually(&format!("the answer {expected}"), within, async || {
                let page = ns.page("services/edge:80", "/").await?;
                if page == expected { Ok(()) } else { Err(page) }
            })
            .await;
        };
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", "hello").await;
        ns.apply(WORKLOAD_EXAMPLE.replace(IMAGE, &wrapper_image())).await;
        answers("hello", PATIENCE).await;
        let before = ns.wait_any(POD, "serve", |pod| !pod.belongs_to_a_check()).await;

        ns.patch(BACKEND, "site", answering("goodbye")).await;
        ns.promoted("edge", "goodbye").await;
        let refresh = "/metadata/annotations/haproxy-preflight.dev~1refresh";
        ns.wait(POD, before.name(), "be annotated", |pod| {
            pod.text(refresh) != before.text(refresh)
        })
        .await;
        // Left alone, the kubelet takes a minute or more.
        answers("goodbye", PATIENCE / 3).await;
    });
}

#[test]
fn a_changed_config_map_is_promoted() {
    side_by_side(async |ns| {
        ns.apply(FILES_EXAMPLE).await;
        let first = ns.promoted("shop", "192.0.2.10").await;
        assert_eq!(first.file("hosts.map"), "shop.example.com shop\n");

        let edited = first.file("haproxy.cfg").replace("192.0.2.10", "192.0.2.11");
        ns.patch(CONFIG_MAP, "shop", json!({"data": {"haproxy.cfg": edited}})).await;
        assert_eq!(ns.promoted("shop", "192.0.2.11").await.file("haproxy.cfg"), edited);
    });
}

#[test]
fn the_keys_of_a_secret_are_joined_and_the_name_of_a_service_resolves() {
    side_by_side(async |ns| {
        let certificate = Certificate::generate();
        ns.apply(certificate.secret()).await;
        let config = config("secure")
            + "  bind :8443 ssl crt /usr/local/etc/haproxy/site.pem\n"
            + "backend api\n  server one kubernetes.default.svc:443 disabled\n";
        ns.apply(gate_of_files(json!([
            {"name": "haproxy.cfg", "inline": config},
            {"name": "site.pem", "secret": {"name": "site-tls", "keys": ["tls.crt", "tls.key"]}},
        ])))
        .await;
        let runtime = ns.promoted("edge", "secure").await;
        assert_eq!(runtime.file("site.pem"), certificate.chain + &certificate.key);
    });
}

#[test]
fn a_rollback_starts_no_job_and_cancels_the_running_check() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        ns.apply(gate(&config("first"))).await;
        let first = ns.promoted("edge", "first").await;
        ns.apply(gate(&config("second"))).await;
        ns.promoted("edge", "second").await;
        ns.nothing_left().await;
        assert_eq!(jobs.created().len(), 2);

        ns.apply(gate(&config("first"))).await;
        let rolled_back = ns.promoted("edge", "first").await;
        assert_eq!(rolled_back["data"], first["data"]);
        assert_eq!(jobs.created().len(), 2);

        // This check is never released, so only a cancellation removes it.
        ns.apply(gate_with_lua(WAITING_SCRIPT, &config("stale"))).await;
        ns.check_is_running().await;
        ns.apply(gate(&config("first"))).await;
        ns.promoted("edge", "first").await;
        ns.nothing_left().await;
        ns.assert_untouched(&rolled_back).await;
    });
}
