//! What an audit checks: each gate, each Instance that has none, and their older pods.

use std::collections::{BTreeSet, HashMap};

use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::api::{
    ConditionType, ConfigGate, ConfigGateSpec, ConfigValidationSpec, Kind, Mode, Running, Source,
    WorkloadKind,
};
use crate::cli::Failure;
use crate::cli::connection::Session;
use crate::cli::output;
use crate::cli::validations::ValidationRequest;
use crate::cluster::{During, PodKind, ServingPod};
use crate::source::ungated_workloads;

pub struct Scope {
    pub everywhere: bool,
    pub workloads: bool,
    /// Whether to check each kind of pod that still serves during a rollout.
    pub older_pods: bool,
}

pub async fn list(session: &Session, scope: &Scope) -> Result<Vec<ValidationRequest>, Failure> {
    let stored = session.list(Kind::ConfigGate, scope.everywhere).await?;
    let instance_of = |gate: &DynamicObject| {
        Some((
            gate.namespace(),
            gate.data["spec"]["source"]["instance"]["name"].as_str()?.to_owned(),
        ))
    };
    let gated: BTreeSet<_> = stored.iter().filter_map(instance_of).collect();
    let mut instances = session.list(Kind::Instance, scope.everywhere).await?;
    instances.retain(|instance| !gated.contains(&(instance.namespace(), instance.name_any())));

    let mut requests: Vec<_> =
        stored.iter().map(|it| running(Kind::ConfigGate, it, None)).collect();
    requests.extend(instances.iter().map(|it| running(Kind::Instance, it, None)));
    let default_gate = |instance: DynamicObject| {
        let spec = ConfigGateSpec::new(Mode::Operator, Source::of_instance(instance.name_any()));
        (Kind::Instance, ConfigGate { metadata: instance.metadata, spec, status: None })
    };
    let decoded =
        stored.into_iter().filter_map(|it| Some((Kind::ConfigGate, it.try_parse().ok()?)));
    let gates: Vec<_> = decoded.chain(instances.into_iter().map(default_gate)).collect();
    if scope.older_pods {
        requests.extend(of_older_pods(session, &gates).await);
    }
    for kind in WorkloadKind::ALL.into_iter().filter(|_| scope.workloads) {
        requests.extend(of_workloads(session, kind, scope.everywhere, &gates).await?);
    }
    requests.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    Ok(requests)
}

fn running(kind: Kind, object: &impl ResourceExt, pod: Option<String>) -> ValidationRequest {
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    let subject = format!("{kind} {namespace}/{name}");
    let spec =
        ConfigValidationSpec { running: Some(Running { kind, name, pod }), ..Default::default() };
    ValidationRequest::new(subject, namespace, spec)
}

/// During a rollout, one request for each kind of pod that has been ready.
async fn of_older_pods(session: &Session, gates: &[(Kind, ConfigGate)]) -> Vec<ValidationRequest> {
    let (mut requests, mut pods) = (Vec::new(), HashMap::new());
    for (kind, gate) in gates
        .iter()
        .filter(|(_, it)| it.spec.mode != Mode::Direct || it.spec.check.workload.is_some())
    {
        let namespace = gate.namespace().unwrap_or_default();
        if !pods.contains_key(&namespace) {
            let api = Api::<ServingPod>::namespaced(session.client.clone(), &namespace);
            let listed = api
                .list(&ListParams::default())
                .await
                .during(format!("list the pods of {namespace}"));
            let listed = listed.inspect_err(|error| {
                output::report("warning", format!("older pods are not checked: {error}"))
            });
            pods.insert(namespace.clone(), listed.map(|list| list.items).unwrap_or_default());
        }
        let own =
            pods[&namespace].iter().filter(|pod| pod.keys().any(|key| *key == gate.serving_key()));
        let kinds = PodKind::merge(own.filter_map(|pod| pod.kind.clone()));
        if kinds.len() > 1 || gate.condition(ConditionType::Degraded).is_some() {
            let ready = kinds.into_iter().filter(|it| it.has_been_ready);
            requests.extend(ready.map(|it| running(*kind, gate, Some(it.example))));
        }
    }
    requests
}

async fn of_workloads(
    session: &Session,
    kind: WorkloadKind,
    everywhere: bool,
    gates: &[(Kind, ConfigGate)],
) -> Result<Vec<ValidationRequest>, Failure> {
    let api = session.api(&kind.resource(), everywhere);
    let mut requests = Vec::new();
    for object in api.list(&ListParams::default()).await.during(format!("list {kind}s"))? {
        let namespace = object.namespace().unwrap_or_default();
        let beside =
            gates.iter().map(|it| &it.1).filter(|gate| gate.namespace() == object.namespace());
        let mut whole = json!(object);
        // The items of a list have neither.
        (whole["apiVersion"], whole["kind"]) = (json!("apps/v1"), json!(kind));
        for workload in ungated_workloads(&whole, &Vec::from_iter(beside)) {
            let subject = format!("{kind} {namespace}/{}", workload.name);
            let source = Some(Source { workload: Some(workload), ..Source::default() });
            let spec = ConfigValidationSpec { source, ..Default::default() };
            requests.push(ValidationRequest::new(subject, namespace.clone(), spec));
        }
    }
    Ok(requests)
}
