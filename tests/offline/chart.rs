//! The Helm chart, as `helm template` renders it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::platform_support::{objects, output_of, path, program, read};

const CHART: &str = "charts/haproxy-preflight";

type Objects = BTreeMap<String, Value>;

fn by_name(yaml: &str) -> Objects {
    let key = |it: &Value| format!("{}/{}", it["kind"], it["metadata"]["name"]).replace('"', "");
    objects(yaml).into_iter().map(|object| (key(&object), object)).collect()
}

fn rendered(namespace: &str, values: &[&str]) -> Option<Objects> {
    let mut helm = program("helm")?;
    helm.args(["template", "any", CHART, "--kube-version=1.34.0", "--namespace", namespace]);
    Some(by_name(&output_of(helm.args(values.iter().map(|value| format!("--set={value}"))))))
}

#[test]
fn the_chart_installs_what_the_manifests_do() {
    for (values, components) in [(&[][..], ""), (&["standbyJobs.enabled=true"], "ours/standby")] {
        assert_same_objects(values, components);
    }
}

fn assert_same_objects(values: &[&str], components: &str) {
    let Some(mut chart) = rendered("haproxy-preflight", values) else { return };
    let Some(mut kubectl) = program("kubectl") else { return };
    let folder = tempfile::tempdir().unwrap();
    symlink(path("manifests"), folder.path().join("ours")).unwrap();
    let kustomization = format!("resources: [ours]\ncomponents: [{components}]");
    fs::write(folder.path().join("kustomization.yaml"), kustomization).unwrap();
    let mut plain = by_name(&output_of(kubectl.arg("kustomize").arg(folder.path())));
    assert_eq!(json!(plain).to_string().contains("pods/exec"), !components.is_empty());
    plain.remove("Namespace/haproxy-preflight").unwrap();
    for object in chart.values_mut().chain(plain.values_mut()) {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.remove("annotations");
        metadata["labels"]
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !key.starts_with("app.kubernetes.io/"));
    }
    assert_eq!(Vec::from_iter(chart.keys()), Vec::from_iter(plain.keys()));
    for (name, object) in &plain {
        assert!(chart[name] == *object, "{name} differs");
    }
}

#[test]
fn the_chart_has_the_version_of_the_program() {
    let chart = &objects(&read(&format!("{CHART}/Chart.yaml")))[0];
    assert_eq!(chart["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn every_part_follows_the_namespace_and_its_values() {
    let values = [
        "certManager.enabled=true,serviceMonitor.enabled=true,prometheusRule.enabled=true",
        "dashboard.enabled=true,podDisruptionBudget.enabled=false,crds.install=false",
        "image.repository=registry.example/preflight,image.digest=sha256:0,extraArgs={--max-jobs=4}",
        "networkPolicy.metricsFrom[0].ipBlock.cidr=192.0.2.0/24,prometheusRule.labels.release=ours",
        "podAnnotations.team=edge,tolerations[0].operator=Exists,resources.limits.memory=1Gi",
        "webhookPort=10250",
    ];
    let Some(chart) = rendered("ingress", &values) else { return };
    let all = json!(chart).to_string();
    assert!(!all.contains(r#""namespace":"haproxy-preflight""#));
    assert!(!all.contains("PodDisruptionBudget") && !all.contains("CustomResourceDefinition"));

    let ours = |kind: &str| &chart[&format!("{kind}/haproxy-preflight")];
    let pod = &ours("Deployment")["spec"]["template"];
    let container = &pod["spec"]["containers"][0];
    assert_eq!(container["image"], "registry.example/preflight@sha256:0");
    assert_eq!(
        container["args"],
        json!(["run", "--webhook-cert-dir=/etc/webhook", "--max-jobs=4"])
    );
    assert_eq!(container["ports"][1], json!({"name": "webhook", "containerPort": 10250}));
    let address = json!({"name": "PREFLIGHT_WEBHOOK_ADDRESS", "value": "[::]:10250"});
    assert!(container["env"].as_array().unwrap().contains(&address), "{container}");
    assert_eq!(container["resources"]["limits"]["memory"], "1Gi");
    assert_eq!(pod["metadata"]["annotations"]["team"], "edge");
    assert_eq!(pod["spec"]["tolerations"], json!([{"operator": "Exists"}]));

    let certificate = &ours("Certificate")["spec"];
    assert_eq!(certificate["dnsNames"], json!(["haproxy-preflight.ingress.svc"]));
    assert_eq!(certificate["secretName"], pod["spec"]["volumes"][0]["secret"]["secretName"]);
    let ingress = &ours("NetworkPolicy")["spec"]["ingress"];
    assert!(ingress[0]["from"].is_null() && ingress[1]["from"].is_array(), "{ingress}");

    assert_eq!(ours("PrometheusRule")["spec"], objects(&read("monitoring/alerts.yaml"))[0]);
    assert_eq!(ours("PrometheusRule")["metadata"]["labels"]["release"], "ours");
    let dashboard = &chart["ConfigMap/haproxy-preflight-dashboard"]["data"];
    assert_eq!(dashboard["haproxy-preflight.json"], read("monitoring/dashboard.json"));

    let (monitor, service) = (&ours("ServiceMonitor")["spec"], ours("Service"));
    let name = "app.kubernetes.io/name";
    assert_eq!(
        monitor["selector"]["matchLabels"],
        json!({name: service["metadata"]["labels"][name]})
    );
    let ports = service["spec"]["ports"].as_array().unwrap();
    assert!(ports.iter().any(|port| port["name"] == monitor["endpoints"][0]["port"]));
}

#[test]
fn a_misspelt_value_is_refused() {
    let Some(mut helm) = program("helm") else { return };
    let output = helm
        .args(["template", CHART, "--kube-version=1.34.0", "--set=replicaCount=3"])
        .output()
        .unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("replicaCount"));
}
