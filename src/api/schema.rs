//! Tells, with no cluster, whether the API server would refuse a gate.

use std::sync::LazyLock;

use kube::CustomResourceExt;
use kube_cel::{Validator, apply_defaults};
use regex::Regex;
use serde_json::{Value, json};

use super::ConfigGate;
use super::operator::without_nulls;

static SPEC: LazyLock<Value> = LazyLock::new(|| {
    json!(ConfigGate::crd())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        .take()
});

/// The path of the first field that breaks the CRD's schema, and what is wrong. It quotes no value.
pub(crate) fn fault_in_gate(spec: &Value) -> Option<(String, String)> {
    let spec = without_nulls(spec);
    fault_in(&spec, &SPEC, "spec").or_else(|| {
        let faults = Validator::new().validate(&SPEC, &apply_defaults(&SPEC, &spec), None).err()?;
        let first = faults.first()?;
        Some((
            format!("spec.{}", first.field_path).trim_end_matches('.').into(),
            first.message.clone(),
        ))
    })
}

/// Unknown and missing fields, patterns and bounds. Decoding checks the types, and the validator the rules.
fn fault_in(value: &Value, schema: &Value, path: &str) -> Option<(String, String)> {
    let fault = |problem: String| Some((path.to_owned(), problem));
    let bounds = |size: i64, least: &str, most: &str, unit: &str| match (
        schema[least].as_f64(),
        schema[most].as_f64(),
    ) {
        (Some(least), _) if (size as f64) < least => {
            fault(format!("must be at least {least}{unit}"))
        }
        (_, Some(most)) if size as f64 > most => fault(format!("may be at most {most}{unit}")),
        _ => None,
    };
    match value {
        Value::Object(fields) => {
            let in_field = |(name, field): (&String, &Value)| {
                let path = format!("{path}.{name}");
                match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    Some(schema) => fault_in(field, schema, &path),
                    None if schema.get("properties").is_none() => None,
                    None => Some((path, "unknown field".to_owned())),
                }
            };
            let lacks = |name: &&str| {
                !fields.contains_key(*name) && schema["properties"][name].get("default").is_none()
            };
            let required = schema["required"].as_array().into_iter().flatten();
            let missing = required.filter_map(Value::as_str).find(lacks);
            fields.iter().find_map(in_field).or_else(|| fault(format!("lacks {}", missing?)))
        }
        number if number.is_f64() && schema["x-kubernetes-int-or-string"] == true => {
            fault("must be a whole number or a string".to_owned())
        }
        Value::Array(items) => bounds(items.len() as i64, "minItems", "maxItems", " items long")
            .or_else(|| {
                let mut items = items.iter().enumerate();
                items.find_map(|(index, item)| {
                    fault_in(item, &schema["items"], &format!("{path}[{index}]"))
                })
            }),
        Value::String(text) => match schema["pattern"].as_str() {
            Some(pattern) if Regex::new(pattern).is_ok_and(|it| !it.is_match(text)) => {
                fault(format!("must match {pattern}"))
            }
            _ => bounds(text.chars().count() as i64, "minLength", "maxLength", " characters long"),
        },
        number => bounds(number.as_i64()?, "minimum", "maximum", ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_is_held_to_its_crd() {
        for (field, value, expected) in [
            ("interval", json!("1s"), None),
            ("target", Value::Null, None),
            ("check", json!({"pod": {"labels": {"any": "key"}}, "args": ["-L", "a"]}), None),
            ("interval", json!("0s"), Some("spec.interval: must be at least 1s")),
            ("interval", json!("1d"), Some("spec.interval: must match")),
            ("historyLimit", json!(101), Some("spec.historyLimit: may be at most 100")),
            ("check", json!({"stict": true}), Some("spec.check.stict: unknown field")),
            ("check", json!({"image": ""}), Some("spec.check.image: must be at least 1 char")),
            ("check", json!({"args": ["-v"]}), Some("spec.check.args: only -dW")),
            ("check", json!({"env": [{"value": "a"}]}), Some("spec.check.env[0]: lacks name")),
            ("mode", json!("Guard"), Some("spec: mode Guard and source.workload go together")),
            ("source", json!({"files": []}), Some("spec.source.files: must be at least 1 items")),
            (
                "source",
                json!({"files": [{"name": "a"}]}),
                Some("spec.source.files[0]: give exactly"),
            ),
        ] {
            let mut spec = json!({"mode": "Direct", "source": {"instance": {"name": "edge"}}});
            spec[field] = value;
            let found = fault_in_gate(&spec).map(|(path, problem)| format!("{path}: {problem}"));
            let is_right =
                found.as_ref().zip(expected).is_some_and(|(it, start)| it.starts_with(start));
            assert!(is_right || (found.is_none() && expected.is_none()), "{spec}: {found:?}");
        }
    }
}
