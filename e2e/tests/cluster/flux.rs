//! Flux's health checks. The API server runs their CEL, as the rules of a throw-away CRD.

use haproxy_preflight_e2e::fixtures::SETTLED_GENERATION;
use haproxy_preflight_e2e::kind::Kind;
use haproxy_preflight_e2e::program::run_with_input;
use haproxy_preflight_e2e::{PATIENCE, eventually, side_by_side};
use serde_json::{Value, json};

/// In the order in which Flux tries them.
const STATES: [&str; 3] = ["inProgress", "failed", "current"];

/// Its rules refuse an object with `KIND=STATE` for each expression that is true of it.
fn judge(group: &str) -> Value {
    let example: Value =
        serde_saphyr::from_str(include_str!("../../../gitops/flux/proxies.yaml")).unwrap();
    let mut rules = Vec::new();
    for check in example["spec"]["healthCheckExprs"].as_array().unwrap() {
        rules.extend(STATES.iter().filter_map(|state| {
            let expression = check[state].as_str()?;
            let rule = format!(
                "!({})",
                expression
                    .replace("status.", "self.status.")
                    .replace("metadata.", "self.metadata.")
            );
            Some(json!({"rule": rule, "message": format!("{}={state}", check["kind"].as_str()?)}))
        }));
    }
    let text = json!({"type": "string", "maxLength": 200});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let conditions = json!({"type": "array", "maxItems": 10, "items": object(json!({"type": text, "status": text}))});
    let annotations = json!({"type": "object", "maxProperties": 10, "additionalProperties": text});
    let mut subject = object(json!({
        "metadata": object(json!({"generation": {"type": "integer"}, "annotations": annotations})),
        "status": object(json!({"phase": text, "error": text, "conditions": conditions})),
    }));
    subject["x-kubernetes-validations"] = rules.into();
    let schema = json!({"openAPIV3Schema": object(json!({"subject": subject}))});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("probes.{group}")},
        "spec": {
            "group": group, "scope": "Cluster", "names": {"kind": "Probe", "plural": "probes"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

#[test]
fn flux_waits_for_a_check_and_fails_on_a_refusal() {
    side_by_side(async |ns| {
        let group = format!("{}.example", ns.name);
        let mut crd = judge(&group);
        crd["metadata"]["ownerReferences"] = json!([ns.as_owner().await]);
        run_with_input("kubectl create -f -", &crd.to_string()).await.gave(0, &[]);

        let version = format!("{group}/v1");
        let api = kube::Api::all_with(ns.client.clone(), &Kind::new(&version, "Probe").resource());
        let state_of = async |kind: &str, metadata: Value, status: Value| {
            let subject = json!({"metadata": metadata, "status": status});
            let probe = json!({"apiVersion": version, "kind": "Probe", "metadata": {"name": "a"}, "subject": subject});
            let probe: kube::api::DynamicObject = serde_json::from_value(probe).unwrap();
            let dry_run = kube::api::PostParams { dry_run: true, ..Default::default() };
            let said = eventually("the CRD to be served", PATIENCE, async || {
                match api.create(&dry_run, &probe).await {
                    Err(kube::Error::Api(refusal)) if refusal.code == 422 => Ok(refusal.message),
                    Err(error) => Err(error.to_string()),
                    Ok(_) => Ok(String::new()),
                }
            })
            .await;
            assert!(!said.contains(&format!("evaluating rule: {kind}=")), "{said}");
            STATES
                .into_iter()
                .find(|state| said.contains(&format!("{kind}={state}")))
                .unwrap_or("inProgress")
        };
        let state = async |kind: &str, status: Value| {
            state_of(kind, json!({"generation": 2}), status).await
        };
        for (settled, phase, expected) in [
            ("1", "Running", "inProgress"),
            ("1", "Error", "inProgress"),
            ("2", "Running", "current"),
            ("2", "Error", "failed"),
        ] {
            let metadata = json!({"generation": 2, "annotations": {SETTLED_GENERATION: settled}});
            assert_eq!(state_of("Instance", metadata, json!({"phase": phase})).await, expected);
        }
        for (conditions, expected) in [
            ("Ready=False", "inProgress"),
            ("Ready=True", "current"),
            ("Ready=True Serving=False", "inProgress"),
            ("Ready=True Serving=True RevisionStored=False", "current"),
            ("Ready=True Degraded=True", "failed"),
            ("Ready=False Stalled=True", "failed"),
        ] {
            let pairs = conditions.split(' ').filter_map(|it| it.split_once('='));
            let list = Vec::from_iter(
                pairs.map(|(type_, status)| json!({"type": type_, "status": status})),
            );
            assert_eq!(
                state("ConfigGate", json!({"conditions": list})).await,
                expected,
                "{conditions}"
            );
        }
        let refused =
            |text| json!({"phase": "Error", "error": format!("denied the request: {text}")});
        assert_eq!(state("Instance", json!({"phase": "Running"})).await, "current");
        assert_eq!(state("Instance", json!({"phase": "Pending"})).await, "inProgress");
        assert_eq!(state("Instance", refused("the change is being checked")).await, "inProgress");
        assert_eq!(
            state("Instance", refused("held: the ConfigGate is suspended")).await,
            "inProgress"
        );
        assert_eq!(state("Instance", refused("Backend site: unknown keyword")).await, "failed");
        assert_eq!(state("Instance", refused("held: the ConfigGate is pinned")).await, "failed");
        for kind in ["Frontend", "Backend", "Listen", "Resolver"] {
            assert_eq!(state(kind, json!({"phase": "Active"})).await, "current");
            assert_eq!(state(kind, json!({"phase": "Error"})).await, "failed");
        }
    });
}
