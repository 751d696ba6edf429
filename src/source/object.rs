//! The objects that a snapshot holds, and their keys.

use std::fmt;

use k8s_openapi::api::core::v1::PodTemplateSpec;

use super::{OperatorResource, Stored};
use crate::api::{Culprit, Kind, WorkloadKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ObjectKind {
    Config(Kind),
    Workload(WorkloadKind),
}

impl fmt::Display for ObjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Config(kind) => write!(f, "{kind}"),
            Self::Workload(kind) => write!(f, "{kind}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub kind: ObjectKind,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind: ObjectKind::Config(kind), namespace: namespace.into(), name: name.into() }
    }

    /// `namespace` counts unless the object names its own.
    pub fn of(object: &Culprit, namespace: &str) -> Self {
        Self::new(object.kind, object.namespace.as_deref().unwrap_or(namespace), &object.name)
    }

    pub fn workload(kind: WorkloadKind, namespace: &str, name: &str) -> Self {
        Self { kind: ObjectKind::Workload(kind), namespace: namespace.into(), name: name.into() }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Object {
    Resource(OperatorResource),
    /// A Secret or ConfigMap.
    Stored(Stored),
    /// The pod template of a Deployment, StatefulSet or DaemonSet.
    Workload(Box<PodTemplateSpec>),
}

impl Object {
    pub fn resource(&self) -> Option<&OperatorResource> {
        if let Self::Resource(resource) = self { Some(resource) } else { None }
    }

    pub fn stored(&self) -> Option<&Stored> {
        if let Self::Stored(stored) = self { Some(stored) } else { None }
    }

    /// A pod template has no name. Workloads are never listed, so none is needed.
    pub fn name(&self) -> Option<&str> {
        self.resource().map(OperatorResource::name).or(self.stored().map(Stored::name))
    }
}
