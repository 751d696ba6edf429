//! One of haproxy-operator's resources, with its spec still as JSON.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Culprit, Kind, names};
use crate::cluster::last_edit;
use crate::render::Object;

/// An Instance, Frontend, Backend, Listen or Resolver.
#[derive(Clone, Debug)]
pub struct OperatorResource {
    pub kind: Kind,
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub status: OperatorStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OperatorStatus {
    pub phase: String,
    pub error: Option<String>,
    pub observed_generation: Option<i64>,
}

impl OperatorStatus {
    /// The error, if it is our webhook's refusal or a failure to reach it.
    pub fn webhook_error(&self) -> Option<&str> {
        let webhook = format!(".{}\"", names::GROUP);
        self.error.as_deref().filter(|error| self.phase == "Error" && error.contains(&webhook))
    }

    pub fn refusal(&self) -> Option<&str> {
        self.webhook_error().filter(|error| error.contains("denied the request"))
    }
}

impl OperatorResource {
    pub fn new(kind: Kind, mut object: DynamicObject) -> Self {
        object.metadata.managed_fields = last_edit(&object.metadata).map(|edit| vec![edit]);
        let mut take = |field| object.data.get_mut(field).map(Value::take).unwrap_or_default();
        let (spec, status) = (take("spec"), take("status"));
        let status = serde_json::from_value(status).unwrap_or_default();
        Self { kind, metadata: object.metadata, spec, status }
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn culprit(&self) -> Culprit {
        Culprit::new(self.kind, self.name())
    }

    pub(super) fn object(&self) -> Object {
        Object { metadata: self.metadata.clone(), spec: self.spec.clone() }
    }
}
