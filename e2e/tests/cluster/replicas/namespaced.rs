//! The controller for one namespace, installed from examples/one-namespace.

use std::fs;
use std::path::Path;

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{CONTROLLER, Namespace, shell, with_replicas};
use serde_json::{Value, json};

/// The example, for this namespace and with the image under test.
async fn manifests(ns: &Namespace) -> Vec<Value> {
    let installed = ns.home().get(DEPLOYMENT, CONTROLLER).await;
    let tag = installed.text("/spec/template/spec/containers/0/image").rsplit(':').next();
    let folder = tempfile::tempdir().expect("a temporary folder");
    // kustomize takes no absolute path.
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/one-namespace");
    std::os::unix::fs::symlink(example, folder.path().join("example")).expect("a link");
    let overlay = json!({
        "namespace": ns.name, "resources": ["example"], "images": [{"name": CONTROLLER, "newTag": tag}],
    });
    fs::write(folder.path().join("kustomization.yaml"), overlay.to_string()).expect("an overlay");
    let path = folder.path().to_string_lossy();
    let built = shell(r#"kubectl kustomize "$FOLDER""#, &[("FOLDER", &path)]).await;
    serde_saphyr::from_multiple(&built).expect("YAML")
}

#[test]
fn roles_alone_run_direct_gates_and_validations() {
    with_replicas(async |ns| {
        let outside = ns.neighbour("x").await;
        outside.apply(gate(&config("outside"))).await;
        for object in manifests(ns).await {
            assert_eq!(object["metadata"]["namespace"], ns.name, "not namespaced: {object}");
            ns.apply(object).await;
        }
        ns.wait(DEPLOYMENT, CONTROLLER, "be ready", |it| it["status"]["readyReplicas"] == 2).await;

        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        let good = ns.promoted("edge", "hello").await;
        let by_hand =
            ns.validate("by-hand", json!({"source": {"instance": {"name": "edge"}}})).await;
        assert_eq!(by_hand.outcome(), ("Valid", "Valid"));
        ns.patch(FRONTEND, "web", default_backend("absent")).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.wait(FRONTEND, "web", "be blamed", |frontend| frontend.phase() == "Error").await;
        ns.assert_untouched(&good).await;
        ns.nothing_left().await;

        assert_eq!(outside.get(GATE, "edge").await.condition("Ready"), None);
        for pod in ns.list(POD).await {
            let log = ns.log(&pod).await.expect("a log");
            assert!(log.contains("starting") && !log.contains("forbidden"), "{log}");
        }
    });
}
