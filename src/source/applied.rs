//! A write that the API server is about to store: one object, before and after.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::DynamicObject;
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::Value;

use super::object::{Key, Object, ObjectKind};
use super::{Error, Input, OperatorResource, Overrides};
use crate::api::names::annotation;
use crate::api::{Culprit, Kind, WorkloadKind};
use crate::render;

pub(crate) struct Applied {
    pub(super) key: Key,
    before: Option<DynamicObject>,
    after: Option<DynamicObject>,
}

impl Applied {
    /// `None` for a kind that no config is made from.
    pub fn new(
        kind: &str,
        namespace: &str,
        before: Option<DynamicObject>,
        after: Option<DynamicObject>,
    ) -> Option<Self> {
        let (name, kind) = (after.as_ref().or(before.as_ref())?.name_any(), Value::from(kind));
        let key = match Kind::deserialize(&kind) {
            Ok(kind) => Key::new(kind, namespace, &name),
            Err(_) => Key::workload(WorkloadKind::deserialize(&kind).ok()?, namespace, &name),
        };
        Some(Self { key, before, after })
    }

    pub fn namespace(&self) -> &str {
        &self.key.namespace
    }

    /// `None` for a workload, which no finding blames.
    pub fn culprit(&self) -> Option<Culprit> {
        let ObjectKind::Config(kind) = self.key.kind else { return None };
        Some(Culprit::new(kind, &self.key.name))
    }

    pub fn is_a_creation(&self) -> bool {
        self.before.is_none()
    }

    /// A write to an object that only waits for its finalizers counts too.
    pub fn is_a_deletion(&self) -> bool {
        self.after.as_ref().is_none_or(|it| it.metadata.deletion_timestamp.is_some())
    }

    /// The value of the annotation `force`, if this write brings a new one.
    pub fn force(&self) -> Option<&str> {
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_ref()?.annotations().get(annotation::FORCE));
        after.filter(|_| after != before).map(String::as_str)
    }

    /// False for a write of nothing but replicas, annotations or finalizers.
    pub fn changes_content(&self) -> bool {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return true };
        let differs = |pointer: &str| before.data.pointer(pointer) != after.data.pointer(pointer);
        match self.key.kind {
            ObjectKind::Workload(_) => differs("/spec/template"),
            ObjectKind::Config(_) => {
                before.labels() != after.labels()
                    || ["/spec", "/data", "/binaryData"].into_iter().any(differs)
            }
        }
    }

    /// Whether a build that has read these inputs would read the object, before or after.
    pub fn is_among(&self, inputs: &[Input]) -> bool {
        let kind = self.key.kind.to_string();
        let mut of_kind =
            inputs.iter().filter(|it| it.kind == kind && it.namespace == self.namespace());
        of_kind.any(|input| self.versions().any(|version| input.which.covers(version)))
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = &ObjectMeta> {
        self.after.iter().chain(&self.before).map(Resource::meta)
    }

    /// Whether the write changes the field that a refusal of the renderer names.
    pub fn changes_field_of(&self, error: &Error) -> bool {
        let [before, after] =
            [&self.before, &self.after].map(|it| field_of(error, &it.as_ref()?.data["spec"]));
        before != after
    }

    /// The overrides that give the namespace as it is before the write, and as it will be after it.
    pub(super) fn overrides(&self) -> [Overrides; 2] {
        [&self.before, &self.after].map(|version| {
            let mut overrides = Overrides { are_real: true, ..Overrides::default() };
            match version.as_ref().and_then(|it| self.decode(it)) {
                Some(object) => overrides.replace(self.key.clone(), object),
                None => overrides.remove(self.key.clone()),
            }
            overrides
        })
    }

    fn decode(&self, version: &DynamicObject) -> Option<Object> {
        let (metadata, data) = (version.metadata.clone(), &version.data);
        Some(match self.key.kind {
            ObjectKind::Config(Kind::Secret) => {
                Object::Stored(Secret { metadata, ..Secret::deserialize(data).ok()? }.into())
            }
            ObjectKind::Config(Kind::ConfigMap) => {
                Object::Stored(ConfigMap { metadata, ..ConfigMap::deserialize(data).ok()? }.into())
            }
            ObjectKind::Config(kind) => {
                Object::Resource(OperatorResource::new(kind, version.clone()))
            }
            ObjectKind::Workload(_) => {
                Object::Workload(Deserialize::deserialize(&data["spec"]["template"]).ok()?)
            }
        })
    }
}

/// The value in a resource's spec that a refusal of the renderer is about.
pub(super) fn field_of<'a>(error: &Error, spec: &'a Value) -> Option<&'a Value> {
    let finding = error.finding();
    let path = render::field_of(&finding)?.strip_prefix("spec")?;
    spec.pointer(&path.replace(['.', '['], "/").replace(']', ""))
}
