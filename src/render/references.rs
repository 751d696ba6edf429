//! The Secrets and ConfigMaps that a render will read.
//!
//! This walks the raw JSON, so that a resource which does not decode still has its sources
//! watched, and is rendered again when they change.

use std::collections::BTreeSet;

use serde_json::Value;

use super::inputs::{Inputs, matching, selected};
use crate::api::names::can_exist;
use crate::api::operator::decode_at;
use crate::api::{Culprit, Kind};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    /// Secret or ConfigMap.
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    /// The resource that holds the reference.
    pub by: Culprit,
}

/// What must be fetched into [`Inputs::secrets`] and [`Inputs::config_maps`].
pub fn references(inputs: &Inputs) -> BTreeSet<Reference> {
    let mut found = BTreeSet::new();
    let by = inputs.instance.culprit(Kind::Instance);
    let global = &inputs.instance.spec["configuration"]["global"];
    let mut walk = Walk { inputs, by, found: &mut found };
    items(&global["additionalCertificates"]).iter().for_each(|it| walk.certificate(it));
    for (kind, object) in selected(inputs) {
        Walk { inputs, by: object.culprit(kind), found: &mut found }.resource(&object.spec);
    }
    found
}

struct Walk<'a> {
    inputs: &'a Inputs,
    by: Culprit,
    found: &'a mut BTreeSet<Reference>,
}

impl Walk<'_> {
    fn resource(&mut self, spec: &Value) {
        for endpoint in items(&spec["binds"]).iter().chain(items(&spec["servers"])) {
            self.certificate(&endpoint["ssl"]["certificate"]);
            self.certificate(&endpoint["ssl"]["caCertificate"]);
        }
        let lists = items(&spec["binds"]).iter().map(|bind| &bind["sslCertificateList"]);
        lists.filter(|list| list.is_object()).for_each(|list| self.certificate_list(list, spec));

        if self.by.kind == Kind::Listen {
            let rules = &spec["httpRequest"];
            for rule in items(&rules["setHeader"]).iter().chain(items(&rules["addHeader"])) {
                self.local(Kind::Secret, &rule["value"]["env"]["valueFrom"]["secretKeyRef"]);
            }
        } else {
            let files = items(&spec["errorFiles"]).iter().map(|error| &error["file"]);
            for file in files.filter(|file| file["value"].is_null()) {
                self.local(Kind::ConfigMap, &file["valueFrom"]["configMapKeyRef"]);
            }
        }
    }

    fn certificate_list(&mut self, list: &Value, spec: &Value) {
        items(&list["elements"]).iter().for_each(|entry| self.certificate(&entry["certificate"]));
        if self.by.kind == Kind::Listen {
            self.certificate(&spec["hostCertificate"]["certificate"]);
        } else if let Ok(selector) = decode_at(&list["selector"], "") {
            for backend in matching(&self.inputs.backends, &selector) {
                let by = backend.culprit(Kind::Backend);
                Walk { inputs: self.inputs, by, found: self.found }
                    .certificate(&backend.spec["hostCertificate"]["certificate"]);
            }
        }
    }

    fn certificate(&mut self, certificate: &Value) {
        if !certificate["value"].is_null() {
            return;
        }
        for part in items(&certificate["valueFrom"]) {
            self.local(Kind::ConfigMap, &part["configMapKeyRef"]);
            self.local(Kind::Secret, &part["secretKeyRef"]);
            let external = &part["secretKeyExternalRef"];
            self.add(Kind::Secret, external["namespace"].as_str().unwrap_or_default(), external);
        }
    }

    fn local(&mut self, kind: Kind, reference: &Value) {
        self.add(kind, self.inputs.namespace(), reference);
    }

    fn add(&mut self, kind: Kind, namespace: &str, reference: &Value) {
        let name = reference["name"].as_str().unwrap_or_default();
        if can_exist(namespace) && can_exist(name) {
            let (namespace, name) = (namespace.to_owned(), name.to_owned());
            self.found.insert(Reference { kind, namespace, name, by: self.by.clone() });
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
