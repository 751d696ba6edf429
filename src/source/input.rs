//! What a reconcile has read, so that a change to it can start the next.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{Selector, SelectorExt};

/// The kind to record for an input whose status matters too, and not only its spec.
pub(crate) fn status_of(kind: &str) -> String {
    format!("{kind}/status")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub kind: String,
    pub namespace: String,
    pub which: Which,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Which {
    Named(String),
    Selected(Selector),
}

impl Which {
    pub fn covers(&self, object: &ObjectMeta) -> bool {
        match self {
            Self::Named(name) => object.name.as_ref() == Some(name),
            Self::Selected(selector) => {
                selector.matches(object.labels.as_ref().unwrap_or(&Default::default()))
            }
        }
    }
}
