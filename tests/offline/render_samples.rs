//! A config for each field of the operator's CRDs, in which that field has its chance to matter.

use std::fs;

use haproxy_preflight::api::Kind;
use haproxy_preflight::render::Inputs;
use serde_json::{Value, json};

use crate::check_support::shared;
use crate::render_support::{object, with_backend};

/// A string, number or boolean of a spec.
pub struct Leaf {
    pub kind: Kind,
    /// Field names, with `0` for the first item of a list.
    steps: Vec<String>,
    pub schema: Value,
    /// The smallest spec that has the leaf's parent.
    spec: Value,
}

/// Every leaf of the five CRDs.
pub fn leaves() -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for path in shared("operator/crds").iter().filter(|path| path.extension().is_some()) {
        let crd: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        let kind = serde_json::from_value(crd["spec"]["names"]["kind"].clone()).unwrap();
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let root =
            Leaf { kind, steps: Vec::new(), schema: schema.clone(), spec: smallest(schema, "") };
        root.descend(&mut leaves);
    }
    leaves
}

impl Leaf {
    /// As the renderer's messages spell it.
    pub fn path(&self) -> String {
        format!("spec.{}", self.steps.join(".")).replace(".0", "[0]")
    }

    /// Values that the schema admits.
    pub fn values(&self) -> Vec<Value> {
        let name = self.steps.iter().rfind(|step| *step != "0").unwrap();
        let in_timeouts = self.steps.iter().any(|step| step == "timeouts" || step == "hold");
        samples(&self.schema, if in_timeouts { "timeout" } else { name })
    }

    /// The config with `value` in this field, or without the field.
    pub fn inputs(&self, value: Option<Value>) -> Inputs {
        let mut spec = self.spec.clone();
        *spec.pointer_mut(&self.pointer()).unwrap() = value.unwrap_or_default();
        let mut inputs = with_backend(json!({}));
        for (name, labels) in
            [("one", json!({"one": "one"})), ("two", json!({"one": "two", "two": "one"}))]
        {
            let entry = json!({"certificate": {"name": format!("host-{name}"), "value": name}, "sniFilter": name});
            let mut backend = object(
                &format!("has-{name}"),
                json!({"hostRegex": name, "hostCertificate": entry}),
            );
            backend.metadata.labels = serde_json::from_value(labels).unwrap();
            inputs.backends.push(backend);
            for namespace in ["default", "one", "two"] {
                let data = |kind| {
                    ["one", "two"]
                        .map(|key| (key.into(), format!("{kind} {namespace} {name} {key}").into()))
                };
                inputs.secrets.insert((namespace.into(), name.into()), data("secret").into());
                inputs.config_maps.insert((namespace.into(), name.into()), data("map").into());
            }
        }
        inputs.backends[0].spec = json!({"hostRegex": "app"});
        inputs.frontends[0].metadata.labels = inputs.backends[1].metadata.labels.clone();
        if self.kind == Kind::Instance {
            let mut other = inputs.frontends[0].clone();
            other.metadata = inputs.backends[2].metadata.clone();
            other.metadata.name = Some("other".into());
            inputs.frontends.push(other);
        }
        if self.kind == Kind::Backend && self.steps[0].starts_with("host") {
            let mapping = json!({"regexMapping": {"name": "hosts", "selector": {}}});
            inputs.frontends[0].spec["backendSwitching"] = json!([{"backend": mapping}]);
            inputs.frontends[0].spec["binds"][0]["sslCertificateList"] =
                json!({"name": "sites", "selector": {}});
        }
        match inputs.list_mut(self.kind) {
            Some(list) => list.push(object("sample", spec)),
            None => inputs.instance.spec = spec,
        }
        inputs
    }

    fn pointer(&self) -> String {
        self.steps.iter().map(|step| format!("/{step}")).collect()
    }

    fn descend(self, leaves: &mut Vec<Self>) {
        let name = self.steps.last().map_or("", String::as_str);
        let children: Vec<(&str, &Value)> = match &self.schema {
            Value::Object(it) if it.contains_key("items") => vec![("0", &it["items"])],
            Value::Object(it) if it.contains_key("additionalProperties") => {
                vec![(
                    if name == "timeouts" { "http-request" } else { "one" },
                    &it["additionalProperties"],
                )]
            }
            it => {
                it["properties"].as_object().into_iter().flatten().map(|(k, v)| (&**k, v)).collect()
            }
        };
        if children.is_empty() {
            return leaves.push(self);
        }
        for (step, schema) in children {
            let mut spec = self.spec.clone();
            let parent = spec.pointer_mut(&self.pointer()).unwrap();
            if step == "0" {
                *parent = json!([smallest(schema, name)]);
            } else {
                parent[step] = smallest(schema, step);
                companions(step, parent, &self.schema["properties"]);
            }
            let steps = [&self.steps[..], &[step.to_owned()]].concat();
            Self { kind: self.kind, steps, schema: schema.clone(), spec }.descend(leaves);
        }
    }
}

fn samples(schema: &Value, name: &str) -> Vec<Value> {
    let values = match (schema["type"].as_str(), name) {
        _ if schema["enum"].is_array() => schema["enum"].clone(),
        (Some("boolean"), _) => json!([true, false]),
        (Some("integer"), "status" | "denyStatus") => json!([403, 404]),
        (Some("integer"), "hardStopAfter") => json!([1_000_000, 2_000_000]),
        (Some("integer"), _) if schema["maximum"] == 256 => json!([1, 2]),
        (Some("integer"), _) => json!([600, 700]),
        (_, "timeout" | "checkTimeout" | "statsTimeout" | "inter" | "lifetime") => {
            json!(["1s", "2s"])
        }
        (_, "resolvePrefer") => json!(["ipv4", "ipv6"]),
        (_, "keylog") => json!(["enabled", "disabled"]),
        (_, "operator") => json!(["In", "NotIn"]),
        (_, "additionalParameters") => json!(["maxconn 1", "maxconn 2"]),
        (_, "format") => json!(["one%s", "two%s"]),
        _ => json!(["one", "two", "="]),
    };
    values.as_array().unwrap().clone()
}

/// The required fields, and those without which the operator refuses the object or ignores it.
fn smallest(schema: &Value, name: &str) -> Value {
    match schema["type"].as_str() {
        Some("array") => return json!([]),
        Some("object") => {}
        _ => return samples(schema, name).swap_remove(0),
    }
    let mut value = json!({});
    for field in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        value[field] = smallest(&schema["properties"][field], field);
    }
    let needed = match name {
        "backendSwitching" | "backend" if schema["properties"]["name"].is_null() => {
            json!({"backend": {"name": "app"}})
        }
        "content" => json!({"format": "string"}),
        "matchExpressions" => json!({"values": ["one"]}),
        "mode" => json!({"rewrite": false, "insert": false, "prefix": false}),
        "nameservers" => json!({"port": 53}),
        "ocsp_file" => json!({"value": "answer"}),
        "secretKeyExternalRef" => json!({"name": "one", "namespace": "one"}),
        "secretKeyRef" | "configMapKeyRef" => json!({"name": "one"}),
        "tcpRequest" => json!({"action": "accept"}),
        "v2" => json!({"enabled": true}),
        _ => json!({}),
    };
    value.as_object_mut().unwrap().extend(needed.as_object().unwrap().clone());
    value
}

/// Adds the siblings without which `field` has no effect.
fn companions(field: &str, parent: &mut Value, siblings: &Value) {
    let has = |sibling: &str| siblings.get(sibling).is_some();
    let list = json!([{"name": "one", "port": 81, "sslCertificateList": {"name": "list"}}]);
    let needed = match field {
        "condition" => json!({"conditionType": "if"}),
        "timeout" if has("action") => json!({"type": "inspect-delay"}),
        "sslCertificateList" => json!({"ssl": {"enabled": true}}),
        "hostCertificate" if has("binds") => json!({"binds": list}),
        "hostCertificate" => json!({"hostRegex": "sample"}),
        "ocsp" | "ocsp_file" if has("alpn") => json!({"alpn": ["h2"], "ocsp": true}),
        "alpn" if has("verify") => json!({"verify": "required"}),
        "verify" => json!({"caCertificate": {"name": "ca"}}),
        "hostname" => json!({"sendHostname": true}),
        _ => return,
    };
    parent.as_object_mut().unwrap().extend(needed.as_object().unwrap().clone());
}
