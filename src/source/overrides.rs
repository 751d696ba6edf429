//! Objects to replace in a snapshot, or to remove from it.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::DynamicObject;
use serde::Deserialize;

use super::object::{Key, Object};
use super::{Error, OperatorResource};
use crate::api::{ConfigValidationSpec, Kind};

/// If an object is both replaced and removed, the replacement counts.
#[derive(Debug, Default)]
pub struct Overrides {
    pub(super) replaced: HashMap<Key, Object>,
    pub(super) removed: Vec<Key>,
    /// True if the objects are stored, or about to be, as at apply. Unlike those of a validation's
    /// `with`, they may then refer to Secrets of other namespaces.
    pub(super) are_real: bool,
}

impl Overrides {
    /// Uses this object instead of the stored one. It also adds an object that is not stored.
    pub(crate) fn replace(&mut self, key: Key, object: Object) {
        self.replaced.insert(key, object);
    }

    pub(crate) fn remove(&mut self, key: Key) {
        self.removed.push(key);
    }

    pub(super) fn covers(&self, key: &Key) -> bool {
        self.replaced.contains_key(key) || self.removed.contains(key)
    }

    /// A validation's `with` and `without`.
    pub fn of(spec: &ConfigValidationSpec, namespace: &str) -> Result<Self, Error> {
        let instance = spec.source.as_ref().and_then(|source| source.instance.as_ref());
        let mut seen = BTreeMap::new();
        let mut overrides = Self::default();
        for (index, value) in spec.with.iter().enumerate() {
            let invalid = |cause: &str| Error::invalid_spec(format!("with[{index}] {cause}"));
            let kind = match Kind::deserialize(&value["kind"]) {
                Ok(Kind::Secret) => {
                    Err("is a Secret, whose values may not stand here: use withSecrets")
                }
                Ok(kind) if kind.is_operators() && instance.is_none() => {
                    Err("needs source.instance")
                }
                Ok(kind) if kind.is_operators() || kind == Kind::ConfigMap => Ok(kind),
                _ => Err("must be an Instance, Frontend, Backend, Listen, Resolver or ConfigMap"),
            };
            let kind = kind.map_err(invalid)?;
            let object =
                DynamicObject::deserialize(value).ok().filter(|o| o.metadata.name.is_some());
            let mut resource =
                OperatorResource::new(kind, object.ok_or_else(|| invalid("needs metadata.name"))?);
            if resource.metadata.namespace.get_or_insert_with(|| namespace.to_owned()) != namespace
            {
                return Err(invalid("belongs to another namespace"));
            }
            if kind == Kind::Instance && instance.is_some_and(|i| i.name != resource.name()) {
                return Err(invalid("is not the Instance of source.instance"));
            }
            if let Some(first) = seen.insert(resource.culprit(), index) {
                return Err(invalid(&format!("and with[{first}] are both {}", resource.culprit())));
            }
            let key = Key::new(kind, namespace, resource.name());
            let object = match kind {
                Kind::ConfigMap => {
                    let map = ConfigMap::deserialize(value);
                    let map = map.map_err(|_| invalid("has a value that is not a string"))?;
                    Object::Stored(ConfigMap { metadata: resource.metadata, ..map }.into())
                }
                _ => Object::Resource(resource),
            };
            overrides.replace(key, object);
        }
        for omitted in &spec.without {
            overrides.remove(Key::new(omitted.kind, namespace, &omitted.name));
        }
        Ok(overrides)
    }
}
