//! Any Kubernetes object, as JSON.

use std::fmt;
use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::api::DynamicObject;
use serde_json::Value;

#[derive(Clone, PartialEq)]
pub struct Object(Value);

impl Object {
    /// The string at a JSON pointer; empty if there is none.
    pub fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The list at a JSON pointer; empty if there is none.
    pub fn items(&self, pointer: &str) -> Vec<Self> {
        let items = self.pointer(pointer).and_then(Value::as_array);
        items.into_iter().flatten().cloned().map(Self).collect()
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn version(&self) -> &str {
        self.text("/metadata/resourceVersion")
    }

    pub fn phase(&self) -> &str {
        self.text("/status/phase")
    }

    /// The replica that holds a Lease; empty if none does.
    pub fn holder(&self) -> &str {
        self.text("/spec/holderIdentity")
    }

    pub fn condition(&self, type_: &str) -> Option<Self> {
        self.items("/status/conditions").into_iter().find(|condition| condition["type"] == type_)
    }

    /// Whether the condition is `True`, whatever its reason and the generation that it speaks of.
    pub fn is_true(&self, type_: &str) -> bool {
        self.condition(type_).is_some_and(|condition| condition["status"] == "True")
    }

    /// Whether the condition has this status and reason, for the object's latest spec.
    pub fn is(&self, type_: &str, status: bool, reason: &str) -> bool {
        self.is_observed()
            && self.condition(type_).is_some_and(|condition| {
                condition["status"] == if status { "True" } else { "False" }
                    && condition["reason"] == reason
            })
    }

    pub fn is_observed(&self) -> bool {
        self["status"]["observedGeneration"] == self["metadata"]["generation"]
    }

    /// The message of the condition `Ready`.
    pub fn message(&self) -> String {
        self.condition("Ready").map(|ready| ready.text("/message").to_owned()).unwrap_or_default()
    }

    /// The decoded value of a Secret's key; empty if there is none.
    pub fn file(&self, key: &str) -> String {
        let bytes = BASE64_STANDARD.decode(self.text(&format!("/data/{key}")));
        String::from_utf8_lossy(&bytes.expect("a Secret's data is base64")).into_owned()
    }

    /// Whether this is a check's Job, Pod or temporary Secret.
    pub fn belongs_to_a_check(&self) -> bool {
        let is_labelled = self["metadata"]["labels"]["haproxy-preflight.dev/check-id"].is_string();
        self.name().starts_with("haproxy-check-") || (is_labelled && !self.is_a_standby())
    }

    /// Whether this is a standby's Job or Pod.
    pub fn is_a_standby(&self) -> bool {
        self.name().starts_with("haproxy-standby-")
    }
}

impl From<DynamicObject> for Object {
    fn from(mut object: DynamicObject) -> Self {
        object.metadata.managed_fields = None;
        Self(serde_json::to_value(object).expect("an object came from JSON"))
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}
