//! The serving pods of an Instance, without the log sidecar and the default resources.

use std::collections::BTreeMap;

use haproxy_preflight_e2e::fixtures::IMAGE;
use kube::ResourceExt;
use kube::api::DynamicObject;
use md5::{Digest, Md5};
use serde_json::{Value, json};

use crate::objects::Files;

const RUN: &str = "/var/lib/haproxy/run";

pub fn spec(instance: &DynamicObject, files: &Files) -> Value {
    let (name, spec) = (instance.name_any(), &instance.data["spec"]);
    let selector = json!({"app.kubernetes.io/name": format!("{name}-haproxy")});
    let mut labels = spec["labels"].as_object().cloned().unwrap_or_default();
    labels.extend(selector.as_object().cloned().unwrap_or_default());
    let checksum = files.values().fold(Md5::new(), Digest::chain_update).finalize();
    let checksum = String::from_iter(checksum.iter().map(|byte| format!("{byte:02x}")));
    let annotations =
        (spec["rolloutOnConfigChange"] == true).then(|| json!({"checksum/config": checksum}));
    json!({
        "replicas": spec["replicas"].as_u64().unwrap_or(1),
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": selector},
        "template": {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {
                "serviceAccountName": spec["serviceAccountName"],
                "imagePullSecrets": spec["imagePullSecrets"],
                "nodeSelector": spec["placement"]["nodeSelector"],
                "initContainers": Vec::from_iter(bind_address(spec).map(address_writer)),
                "containers": [container(spec)],
                "volumes": [
                    {"name": "haproxy-run", "emptyDir": {}},
                    {"name": "haproxy-config", "secret": {"secretName": format!("{name}-haproxy-config")}},
                ],
            },
        },
    })
}

fn container(spec: &Value) -> Value {
    let given = |field: &str| spec[field].as_str().filter(|value| !value.is_empty());
    json!({
        "name": "haproxy",
        "image": given("image").unwrap_or("haproxy:latest"),
        "imagePullPolicy": given("imagePullPolicy").unwrap_or("IfNotPresent"),
        "env": env(spec),
        "resources": spec["resources"],
        "readinessProbe": spec["readinessProbe"],
        "volumeMounts": [
            {"name": "haproxy-run", "mountPath": RUN},
            {"name": "haproxy-config", "mountPath": "/usr/local/etc/haproxy"},
        ],
    })
}

fn env(spec: &Value) -> Vec<Value> {
    let mut sorted = BTreeMap::from([("HAPROXY_SOCKET", json!(format!("{RUN}/haproxy.sock")))]);
    let given = spec["env"].as_object().into_iter().flatten();
    sorted.extend(given.map(|(name, value)| (name.as_str(), value.clone())));
    let file = bind_address(spec).map(|_| ("ENV_FILE", json!(format!("{RUN}/env"))));
    sorted
        .into_iter()
        .chain(file)
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect()
}

fn bind_address(spec: &Value) -> Option<&str> {
    spec["network"]["hostIPs"].as_object()?.values().next()?.as_str()
}

fn address_writer(address: &str) -> Value {
    json!({
        "name": "setup-env",
        "image": IMAGE,
        "command": ["/bin/sh", "-c", format!("printf BIND_ADDRESS=%s \"$0\" >{RUN}/env"), address],
        "volumeMounts": [{"name": "haproxy-run", "mountPath": RUN}],
    })
}
