//! The CustomResourceDefinitions, from the Rust types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use kube::CustomResourceExt;
use serde_json::json;

use super::{ConfigGate, ConfigValidation};

pub fn crds() -> [CustomResourceDefinition; 2] {
    [ConfigGate::crd(), ConfigValidation::crd()].map(|mut crd| {
        let versions = crd.spec.versions.iter_mut();
        for root in versions.filter_map(|v| v.schema.as_mut()?.open_api_v3_schema.as_mut()) {
            tidy(["", ""], root);
            // Without it, kstatus calls a resource Current before we have seen it.
            if let Some(status) = root.properties.as_mut().and_then(|p| p.get_mut("status")) {
                status.default = serde_json::from_value(json!({"observedGeneration": -1})).ok();
            }
        }
        crd
    })
}

fn tidy([parent, name]: [&str; 2], schema: &mut JSONSchemaProps) {
    // Formats such as `uint32` make kubectl print a warning.
    schema.format.take_if(|format| format.starts_with("uint"));
    // These fields have Kubernetes' own types, so the Kubernetes reference describes them.
    let borrowed = parent == "pod" || matches!(name, "env" | "fragments");
    for (child_name, child) in children(schema) {
        if borrowed {
            undescribe(child);
        } else {
            tidy([name, child_name], child);
        }
    }
}

fn undescribe(schema: &mut JSONSchemaProps) {
    schema.description = None;
    children(schema).for_each(|(_, child)| undescribe(child));
}

fn children(schema: &mut JSONSchemaProps) -> impl Iterator<Item = (&str, &mut JSONSchemaProps)> {
    let item = match &mut schema.items {
        Some(JSONSchemaPropsOrArray::Schema(item)) => Some(&mut **item),
        _ => None,
    };
    let value = match &mut schema.additional_properties {
        Some(JSONSchemaPropsOrBool::Schema(value)) => Some(&mut **value),
        _ => None,
    };
    let fields = schema.properties.iter_mut().flatten();
    let unnamed = item.into_iter().chain(value).map(|child| ("", child));
    fields.map(|(name, child)| (name.as_str(), child)).chain(unnamed)
}
