//! The chart, with real helm.

use std::fs;
use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::program::{run, run_with_input};
use haproxy_preflight_e2e::{Namespace, PATIENCE, alone, eventually};
use serde_json::{Value, json};

use crate::on_apply::support::dry_run;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../charts/haproxy-preflight");
const OURS: &str = "-l app.kubernetes.io/name=haproxy-preflight";
/// The test deletes our objects of these kinds to make room for Helm's. The CRDs stay,
/// because deleting them would delete every gate.
const SHARED: &str = "clusterroles,clusterrolebindings,validatingwebhookconfigurations,\
    validatingadmissionpolicies,validatingadmissionpolicybindings";
const MARK: &str = "Keeps one runtime Secret good";

#[test]
fn helm_installs_upgrades_and_uninstalls() {
    alone(async |ns, cluster| {
        let home = ns.neighbour("helm").await;
        let found =
            run(&format!("kubectl get crds,{SHARED} {OURS} -o json --show-managed-fields")).await;
        let found = found.gave(0, &[]).json();

        let outcome = AssertUnwindSafe(async {
            cluster.stop_controller().await;
            run(&format!("kubectl delete {SHARED} {OURS}")).await.gave(0, &[]);
            life_of_a_release(ns, &home, cluster.controller_image()).await;
        });
        let outcome = outcome.catch_unwind().await;
        if outcome.is_err() {
            eprintln!(
                "{}",
                run(&format!("kubectl logs -n {} {OURS} --tail=40", home.name)).await.out
            );
        }
        run(&format!("helm uninstall preflight -n {} --ignore-not-found", home.name)).await;
        put_back(found).await;
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    });
}

async fn life_of_a_release(ns: &Namespace, home: &Namespace, image: &str) {
    let (repository, tag) = image.rsplit_once(':').unwrap();
    let values =
        format!("--set image.repository={repository},image.tag={tag},replicas=1,logFormat=json");
    let helm = async |words: String| {
        run(&format!("helm -n {} {words} --wait --timeout 90s", home.name)).await.gave(0, &[])
    };
    let crd = async || {
        run("kubectl get crd configgates.haproxy-preflight.dev -o json").await.gave(0, &[]).out
    };
    let client_configs = async || {
        let path = "jsonpath={.webhooks[*].clientConfig}";
        run(&format!("kubectl get validatingwebhookconfiguration haproxy-preflight -o {path}"))
            .await
    };

    // An older release, whose schema differs. Helm 4 needs a flag to take over the fields of kubectl.
    let folder = tempfile::tempdir().unwrap();
    let older = folder.path().join("chart").display().to_string();
    run(&format!("cp -rL {CHART} {older}")).await.gave(0, &[]);
    let crds = format!("{older}/manifests/crds.yaml");
    fs::write(&crds, fs::read_to_string(&crds).unwrap().replace(MARK, "An older schema")).unwrap();
    let is_helm_3 = run("helm version --short").await.out.starts_with("v3");
    let force = if is_helm_3 { "" } else { "--force-conflicts" };
    helm(format!("install preflight {older} {values} --take-ownership {force}")).await;
    assert!(crd().await.contains("An older schema"));

    ns.apply(pruning(gate(&config("good")))).await;
    let secret = ns.promoted("edge", "good").await;
    assert_logs_tell_of_the_check(ns, home).await;
    let registered = client_configs().await.gave(0, &["caBundle", "path"]).out;

    // With no controller to repair it, this shows what the upgrade itself does to the webhook.
    let stopped = values.replace("replicas=1", "replicas=0");
    helm(format!("upgrade preflight {older} {stopped}")).await;
    eventually("the controller to stop", PATIENCE, async || {
        home.list(POD).await.is_empty().then_some(()).ok_or("a pod".into())
    })
    .await;
    helm(format!("upgrade preflight {CHART} {stopped}")).await;
    assert!(!crd().await.contains("An older schema"));
    assert_eq!(client_configs().await.out, registered);

    helm(format!("upgrade preflight {CHART} {values}")).await;
    let guarded = ns.neighbour("guarded").await;
    guarded.label(MODE_LABEL, Some("enforce")).await;
    guarded.apply(INSTANCE_EXAMPLE).await;
    let _operator = guarded.start_operator().await;
    guarded.gate_is("edge", "Ready", true, "Admitted").await;
    ns.nothing_left().await;

    guarded.label(ON_APPLY_LABEL, Some("refuse")).await;
    let broken = selected(BACKEND, "shop", broken_balance());
    eventually("a warning that names the opt-in", PATIENCE, async || {
        let errors = dry_run(&guarded, &broken).await.0.errors;
        errors.contains("runs without --standby-jobs").then_some(()).ok_or(errors)
    })
    .await;
    assert!(ns.get(GATE, "edge").await["metadata"]["finalizers"].is_array());
    helm("uninstall preflight".to_owned()).await;
    assert_eq!(run(&format!("kubectl get {SHARED} {OURS} -o name")).await.gave(0, &[]).out, "");
    assert!(ns.get(GATE, "edge").await["metadata"]["deletionTimestamp"].is_null());
    ns.assert_untouched(&secret).await;
    guarded.get(SECRET, RUNTIME_SECRET).await;
}

async fn assert_logs_tell_of_the_check(ns: &Namespace, home: &Namespace) {
    let status = &ns.list(VALIDATION).await[0]["status"];
    eventually("the verdict and the promotion in the log", PATIENCE, async || {
        let log = run(&format!("kubectl logs -n {} {OURS} --tail=-1", home.name)).await.out;
        let lines: Vec<Value> =
            log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
        let tells = |reason: &str| {
            let names = [&json!("edge"), &status["digest"], &status["checkId"]];
            lines.iter().any(|it| {
                it["reason"] == reason && [&it["gate"], &it["digest"], &it["check_id"]] == names
            })
        };
        (tells("Valid") && tells("Promoted")).then_some(()).ok_or(log)
    })
    .await;
}

/// Restores the objects with their field managers, so a later install finds them as they were.
async fn put_back(mut found: Value) {
    for object in found["items"].as_array_mut().unwrap() {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| !["resourceVersion", "uid"].contains(&key.as_str()));
        let send =
            async |verb| run_with_input(&format!("kubectl {verb} -f -"), &object.to_string()).await;
        if send("replace").await.code != Some(0) {
            send("create").await.gave(0, &[]);
        }
    }
}
