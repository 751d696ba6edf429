//! Finds the workloads that run HAProxy, and that no gate looks after.

use k8s_openapi::api::core::v1::PodSpec;
use serde::Deserialize;
use serde_json::Value;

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
    let pod = PodSpec::deserialize(&object["spec"]["template"]["spec"]).unwrap_or_default();
    let is_its = |gate: &&ConfigGate| {
        let mut named = gate.spec.source.workload.iter().chain(&gate.spec.check.workload);
        let mut mounted = pod.volumes.iter().flatten().flat_map(volume_sources);
        named.any(|it| it.kind == kind && it.name == name)
            || mounted.any(|it| it.kind == Kind::Secret && it.name == gate.serving_key())
    };
    let containers =
        pod.containers.iter().filter(|it| runs_haproxy(it) && !gates.iter().any(is_its));
    containers
        .map(|it| Workload { kind, name: name.to_owned(), container: Some(it.name.clone()) })
        .collect()
}
