//! Argo CD's health checks, taken from the ConfigMap that the component makes and run with Lua.

use std::fs;
use std::os::unix::fs::symlink;

use haproxy_preflight::api::Kind;
use haproxy_preflight::api::names::annotation;
use serde_json::{Value, json};

use crate::platform_support::{objects, output_of, path, program, read};

struct Argo(Value);

impl Argo {
    fn configured() -> Option<Self> {
        program("lua5.4")?;
        let folder = tempfile::tempdir().unwrap();
        let theirs =
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {url: kept}}";
        fs::write(folder.path().join("theirs.yaml"), theirs).unwrap();
        let kustomization = "resources: [theirs.yaml]\ncomponents: [ours]";
        fs::write(folder.path().join("kustomization.yaml"), kustomization).unwrap();
        symlink(path("gitops/argocd"), folder.path().join("ours")).unwrap();
        let merged =
            objects(&output_of(program("kubectl")?.arg("kustomize").arg(folder.path()))).remove(0);
        assert_eq!([&merged["metadata"]["name"], &merged["data"]["url"]], ["argocd-cm", "kept"]);
        Some(Self(merged["data"].clone()))
    }

    /// `STATUS: MESSAGE` of an object at generation 2. A script gets `string` only if it asks.
    fn health(&self, kind: Kind, spec: Value, status: Value) -> String {
        self.health_of(kind, json!({"metadata": {"generation": 2}, "spec": spec, "status": status}))
    }

    fn health_of(&self, kind: Kind, object: Value) -> String {
        let group = kind.resource().group;
        let setting = |name| &self.0[format!("resource.customizations.{name}.{group}_{kind}")];
        let script = setting("health").as_str().unwrap();
        let libraries = if setting("useOpenLibs") == "true" { "string = string" } else { "" };
        let object = lua(&object);
        let call = format!(
            "local env = {{obj = {object}, ipairs = ipairs, {libraries}}}
             local health = assert(load([==[{script}]==], 'health', 't', env))()
             io.write(health.status, ': ', health.message or '')"
        );
        output_of(program("lua5.4").unwrap().args(["-e", &call]))
    }
}

fn lua(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(", "));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => table(items.iter().map(lua).collect()),
        Value::Object(map) => {
            table(map.iter().map(|(key, it)| format!("[{key:?}] = {}", lua(it))).collect())
        }
        scalar => scalar.to_string(),
    }
}

fn status(conditions: &[(&str, &str, &str)]) -> Value {
    let one = |(type_, status, reason): &_| json!({"type": type_, "status": status, "reason": reason, "message": "m"});
    json!({"observedGeneration": 2, "conditions": conditions.iter().map(one).collect::<Vec<_>>()})
}

#[test]
fn a_gate_is_as_healthy_as_its_conditions_say() {
    let Some(argo) = Argo::configured() else { return };
    let gate = |status| argo.health(Kind::ConfigGate, json!({"suspend": false}), status);
    let ready = ("Ready", "True", "Promoted");
    assert_eq!(gate(status(&[ready])), "Healthy: Promoted: m");
    assert_eq!(
        gate(status(&[ready, ("Serving", "False", "RollingOut")])),
        "Progressing: RollingOut: m"
    );
    assert_eq!(gate(status(&[ready, ("Serving", "True", "RolledOut")])), "Healthy: Promoted: m");
    assert_eq!(gate(status(&[("Ready", "False", "Checking")])), "Progressing: Checking: m");
    let refused = [("Ready", "False", "InvalidConfig"), ("Stalled", "True", "InvalidConfig")];
    assert_eq!(gate(status(&refused)), "Degraded: InvalidConfig: m");
    assert_eq!(
        gate(status(&[ready, ("Degraded", "True", "RestartUnsafe")])),
        "Degraded: RestartUnsafe: m"
    );
    assert_eq!(
        gate(status(&[ready, ("Serving", "False", "CannotRoll")])),
        "Suspended: CannotRoll: m"
    );
    assert_eq!(
        gate(status(&[ready, ("RevisionStored", "False", "QuotaExceeded")])),
        "Healthy: Promoted: m"
    );
    for reason in ["PartlyPromoted", "Pinned", "RolloutFailed"] {
        let stalled = status(&[("Ready", "False", reason), ("Stalled", "True", reason)]);
        assert_eq!(gate(stalled), format!("Degraded: {reason}: m"));
    }
    let mut stale = status(&[ready]);
    stale["observedGeneration"] = 1.into();
    for unseen in [Value::Null, json!({"observedGeneration": -1}), stale] {
        assert!(gate(unseen).starts_with("Progressing: "));
    }
    let held = status(&[("Ready", "False", "Suspended")]);
    assert_eq!(
        argo.health(Kind::ConfigGate, json!({"suspend": true}), held),
        "Suspended: Suspended: m"
    );
}

#[test]
fn a_validation_is_as_healthy_as_its_verdict() {
    let Some(argo) = Argo::configured() else { return };
    assert!(argo.health(Kind::ConfigValidation, json!({}), Value::Null).starts_with("Progressing"));
    for (verdict, health) in [
        (None, "Progressing"),
        (Some("Valid"), "Healthy"),
        (Some("Invalid"), "Degraded"),
        (Some("Unchecked"), "Degraded"),
    ] {
        let mut status = status(&[("Ready", "False", "Why")]);
        status["verdict"] = json!(verdict);
        assert_eq!(
            argo.health(Kind::ConfigValidation, json!({}), status),
            format!("{health}: Why: m")
        );
    }
}

#[test]
fn an_instance_is_degraded_only_by_a_real_refusal() {
    let Some(argo) = Argo::configured() else { return };
    let instance = |status| argo.health(Kind::Instance, json!({}), status);
    assert_eq!(instance(json!({"phase": "Running"})), "Healthy: ");
    assert!(instance(Value::Null).starts_with("Progressing"));
    assert!(instance(json!({"phase": "Pending"})).starts_with("Progressing"));
    for (refusal, health) in [
        ("Backend site: unknown keyword", "Degraded"),
        ("the change is being checked", "Progressing"),
        ("the change could not be checked", "Progressing"),
        ("held: the ConfigGate waits for its dependencies", "Progressing"),
        ("held: the ConfigGate is suspended", "Suspended"),
        ("held: the ConfigGate is pinned to a revision", "Degraded"),
    ] {
        let is_ours = read("src/check/answer.rs").contains(&format!("\"{refusal}"));
        assert!(is_ours || health == "Degraded", "the webhook no longer says: {refusal}");
        let error = format!(
            "admission webhook \"secrets.haproxy-preflight.dev\" denied the request: {refusal}"
        );
        assert_eq!(
            instance(json!({"phase": "Error", "error": error})),
            format!("{health}: {error}")
        );
    }
}

#[test]
fn an_instances_phase_counts_only_for_the_generation_that_it_speaks_of() {
    let Some(argo) = Argo::configured() else { return };
    for (settled, phase, health) in [
        ("1", "Running", "Progressing"),
        ("1", "Error", "Progressing"),
        ("2", "Running", "Healthy"),
        ("2", "Error", "Degraded"),
    ] {
        let metadata =
            json!({"generation": 2, "annotations": {annotation::SETTLED_GENERATION: settled}});
        let found = argo
            .health_of(Kind::Instance, json!({"metadata": metadata, "status": {"phase": phase}}));
        assert!(found.starts_with(health), "{phase} at {settled}: {found}");
    }
}

#[test]
fn a_selected_resource_is_healthy_once_its_latest_spec_is_applied() {
    let Some(argo) = Argo::configured() else { return };
    for kind in Kind::SECTIONS {
        let health = |status| argo.health(kind, json!({}), status);
        assert_eq!(health(json!({"phase": "Active", "observedGeneration": 2})), "Healthy: ");
        assert!(
            health(json!({"phase": "Active", "observedGeneration": 1})).starts_with("Progressing")
        );
        assert!(health(Value::Null).starts_with("Progressing"));
        assert_eq!(
            health(json!({"phase": "Error", "error": "typo", "observedGeneration": 1})),
            "Degraded: typo"
        );
    }
}
