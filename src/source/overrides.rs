//! Objects to replace in a snapshot, or to remove from it.

use std::collections::{BTreeMap, HashMap};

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
            let kind = Kind::deserialize(&value["kind"]).ok().filter(|kind| kind.is_operators());
            let kind = kind.ok_or_else(|| {
                invalid("must be an Instance, Frontend, Backend, Listen or Resolver")
            })?;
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
            overrides
                .replace(Key::new(kind, namespace, resource.name()), Object::Resource(resource));
        }
        for omitted in &spec.without {
            overrides.remove(Key::new(omitted.kind, namespace, &omitted.name));
        }
        Ok(overrides)
    }
}
