//! The kinds of object that a config is made from.

use kube::core::{ApiResource, GroupVersionKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::GROUP;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Kind {
    Instance,
    Frontend,
    Backend,
    Listen,
    Resolver,
    ConfigMap,
    Secret,
    ConfigGate,
    ConfigValidation,
}

impl Kind {
    /// The kinds that an Instance selects.
    pub const SECTIONS: [Self; 4] = [Self::Frontend, Self::Backend, Self::Listen, Self::Resolver];

    pub fn is_operators(self) -> bool {
        self == Self::Instance || Self::SECTIONS.contains(&self)
    }

    pub fn resource(self) -> ApiResource {
        let group = match self {
            Self::Instance => "proxy.haproxy.com",
            Self::Frontend | Self::Backend | Self::Listen | Self::Resolver => "config.haproxy.com",
            Self::ConfigGate | Self::ConfigValidation => GROUP,
            Self::ConfigMap | Self::Secret => "",
        };
        let version = if group.is_empty() { "v1" } else { "v1alpha1" };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &self.to_string()))
    }
}

display_variant_name!(Kind);
