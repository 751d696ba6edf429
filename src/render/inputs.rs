//! What a render reads, and which of it an Instance selects.

use std::collections::BTreeMap;

use kube::core::ObjectMeta;
use serde_json::Value;

use crate::api::operator::{Selector, decode_at};
use crate::api::{Culprit, Kind};
use crate::candidate::Content;

/// One of the operator's resources, as stored or as written: with or without defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    pub metadata: ObjectMeta,
    pub spec: Value,
}

impl Object {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub(super) fn culprit(&self, kind: Kind) -> Culprit {
        Culprit::new(kind, self.name())
    }
}

/// An Instance, with all the operator's other resources in its namespace.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub instance: Object,
    pub frontends: Vec<Object>,
    pub backends: Vec<Object>,
    pub listens: Vec<Object>,
    pub resolvers: Vec<Object>,
    /// The data of the Secrets among [`references`](super::references), by namespace and name.
    pub secrets: BTreeMap<(String, String), BTreeMap<String, Content>>,
    /// The same for ConfigMaps. The operator reads their `data`, and not `binaryData`.
    pub config_maps: BTreeMap<(String, String), BTreeMap<String, Content>>,
}

impl Inputs {
    pub fn new(instance: Object) -> Self {
        Self { instance, ..Self::default() }
    }

    pub fn namespace(&self) -> &str {
        let namespace = self.instance.metadata.namespace.as_deref();
        namespace.filter(|namespace| !namespace.is_empty()).unwrap_or("default")
    }

    /// Adds the data of a Secret or a ConfigMap, under its namespace and name.
    pub(crate) fn add_data(
        &mut self,
        kind: Kind,
        key: (String, String),
        data: BTreeMap<String, Content>,
    ) {
        let all = if kind == Kind::Secret { &mut self.secrets } else { &mut self.config_maps };
        all.insert(key, data);
    }

    /// The list for one of [`Kind::SECTIONS`].
    pub fn list_mut(&mut self, kind: Kind) -> Option<&mut Vec<Object>> {
        match kind {
            Kind::Frontend => Some(&mut self.frontends),
            Kind::Backend => Some(&mut self.backends),
            Kind::Listen => Some(&mut self.listens),
            Kind::Resolver => Some(&mut self.resolvers),
            _ => None,
        }
    }
}

/// The resources that the Instance selects, by kind and name. A broken selector selects none.
pub fn selected(inputs: &Inputs) -> Vec<(Kind, &Object)> {
    let Ok(selector) = decode_at(&inputs.instance.spec["configuration"]["selector"], "") else {
        return Vec::new();
    };
    let lists = [&inputs.frontends, &inputs.backends, &inputs.listens, &inputs.resolvers];
    let mut found = Vec::new();
    for (kind, list) in Kind::SECTIONS.into_iter().zip(lists) {
        found.extend(matching(list, &selector).into_iter().map(|object| (kind, object)));
    }
    found
}

/// The objects that the selector matches, sorted by name.
pub(super) fn matching<'a>(objects: &'a [Object], selector: &Selector) -> Vec<&'a Object> {
    let matches = |object: &&Object| selector.matches(object.metadata.labels.as_ref());
    let mut found: Vec<_> = objects.iter().filter(matches).collect();
    found.sort_by_key(|object| object.name());
    found
}
