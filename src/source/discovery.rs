//! Finds the workloads that run HAProxy, and that no gate looks after.

use k8s_openapi::api::core::v1::{Container, Volume};
use serde::Deserialize;
use serde_json::{Value, json};

use super::command_line::runs_haproxy;
use crate::api::{ConfigGate, Kind, Workload, WorkloadKind};
use crate::candidate::volume_sources;

/// One for each container of this object that runs HAProxy. `gates` are those of its namespace,
/// with a default one for each Instance that has none.
pub(crate) fn ungated_workloads(object: &Value, gates: &[&ConfigGate]) -> Vec<Workload> {
    let kind = WorkloadKind::deserialize(&object["kind"])
        .ok()
        .filter(|_| object["apiVersion"] == "apps/v1");
    let (Some(kind), Some(name)) = (kind, object["metadata"]["name"].as_str()) else {
        return vec![];
    };
    let pod = &object["spec"]["template"]["spec"];
    let volumes = Vec::<Volume>::deserialize(&pod["volumes"]).unwrap_or_default();
    let is_its = |gate: &&ConfigGate| {
        let mut named = gate.spec.source.workload.iter().chain(&gate.spec.check.workload);
        let mut mounted = volumes.iter().flat_map(volume_sources);
        named.any(|it| it.kind == kind && it.name == name)
            || mounted.any(|it| it.kind == Kind::Secret && it.name == gate.serving_key())
    };
    let containers = haproxy_containers(pod).into_iter().filter(|_| !gates.iter().any(is_its));
    containers.map(|it| Workload { kind, name: name.to_owned(), container: Some(it) }).collect()
}

/// The names of the containers that run HAProxy. Few fields are decoded, so that a fault in another
/// field doesn't hide the container.
pub(crate) fn haproxy_containers(pod: &Value) -> Vec<String> {
    let essentials = |it: &Value| {
        let fields = ["name", "image", "command", "args"].map(|field| (field, it[field].clone()));
        let as_written = Container::deserialize(Value::from_iter(fields)).ok();
        as_written.or_else(|| {
            Container::deserialize(json!({"name": it["name"], "image": it["image"]})).ok()
        })
    };
    let containers = pod["containers"].as_array().into_iter().flatten().filter_map(essentials);
    containers.filter(runs_haproxy).map(|container| container.name).collect()
}
