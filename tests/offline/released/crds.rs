//! A manifest that a release accepted is still accepted, and means the same.

use std::process::Command;

use serde_json::Value;

use super::{Lines, assert_none_lost, released};
use crate::platform_support::{objects, output_of};

/// The keywords of a schema that refuse values. A released field may lose one, but not gain one.
const LIMITS: &str = "format pattern minimum maximum minLength maxLength minItems maxItems \
    minProperties maxProperties";

#[derive(Default)]
struct Description {
    /// What users can rely on. Each line starts with a kind and a field's path.
    fields: Lines,
    /// Each limit with the path of the field whose values it refuses.
    limits: Vec<(String, String)>,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Description {
    fn of_todays_crds() -> Self {
        let mut description = Self::default();
        let printed = output_of(Command::new(env!("CARGO_BIN_EXE_haproxy-preflight")).arg("crds"));
        for crd in objects(&printed) {
            let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
            for version in list(&spec["versions"]).filter(|version| version["served"] == true) {
                let kind = format!("{}/{}", version["name"], names["kind"]).replace('"', "");
                let mut add = |what: &str, value: &Value| {
                    description.fields.insert(format!("{kind} {what} {value}"));
                };
                add("name", &crd["metadata"]["name"]);
                add("scope", &spec["scope"]);
                list(&names["shortNames"]).for_each(|name| add("shortName", name));
                list(&names["categories"]).for_each(|name| add("category", name));
                list(&version["additionalPrinterColumns"])
                    .for_each(|column| add("column", &column["name"]));
                description.add(&kind, &version["schema"]["openAPIV3Schema"]);
            }
        }
        description
    }

    /// Stops at Kubernetes' own types, whose fields have no description in our CRDs.
    fn add(&mut self, path: &str, schema: &Value) {
        let default = schema.get("default").map(|it| format!(" default {it}")).unwrap_or_default();
        self.fields.insert(format!("{path} {}{default}", schema["type"].as_str().unwrap_or("any")));
        self.fields.extend(list(&schema["enum"]).map(|choice| format!("{path} enum {choice}")));

        let limits = LIMITS.split(' ').filter_map(|it| Some(format!("{it} {}", schema.get(it)?)));
        let required = list(&schema["required"]).map(|name| format!("requires {name}"));
        let closed = schema.get("enum").map(|_| "takes only its enum".to_owned());
        self.limits.extend(limits.chain(required).chain(closed).map(|it| (path.to_owned(), it)));

        if let Some(item) = schema.get("items") {
            self.add(&format!("{path}[]"), item);
        }
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            if field.get("description").is_some() || !path.contains('.') {
                self.add(&format!("{path}.{name}"), field);
            }
        }
    }
}

#[test]
fn fields_keep_their_types_choices_and_defaults_and_gain_no_limit() {
    let Description { fields, limits } = Description::of_todays_crds();
    assert_none_lost("crd-fields.txt", &fields);

    let old_fields = released("crd-fields.txt", &fields);
    let is_old = |path: &str| old_fields.iter().any(|line| line.split(' ').next() == Some(path));
    let limits = limits.iter().filter(|(path, _)| is_old(path));
    let limits: Lines = limits.map(|(path, limit)| format!("{path} {limit}")).collect();
    let old_limits = released("crd-limits.txt", &limits);
    let gained: Vec<_> = limits.difference(&old_limits).collect();
    assert!(gained.is_empty(), "released fields have new limits: {gained:#?}");
}
