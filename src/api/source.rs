//! Where a config comes from.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workload;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = Rule::new("[has(self.instance), has(self.files), has(self.workload)].exists_one(given, given)")
    .message("give either instance or files, or else workload"))]
pub struct Source {
    /// An Instance of this namespace, with the resources that it selects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<InstanceName>,
    /// The keys of the runtime Secret. One must be haproxy.cfg, unless `check` names another config.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 2048))]
    pub files: Vec<FileSource>,
    /// All that this workload mounts, as its pods would start it. For mode Guard and for validations.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
}

impl Source {
    pub fn of_instance(name: impl Into<String>) -> Self {
        Self { instance: Some(InstanceName { name: name.into() }), ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InstanceName {
    /// The Instance's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new(
    "[has(self.inline), has(self.configMap), has(self.secret), has(self.fragments)].exists_one(given, given)"
).message("give exactly one of inline, configMap, secret and fragments"))]
pub struct FileSource {
    /// The file's name, and its key in the runtime Secret.
    pub name: String,
    /// The content itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inline: Option<String>,
    /// One key of a ConfigMap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapKey>,
    /// Keys of a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<SecretKeys>,
    /// All keys of the ConfigMaps that this selects, joined by name and then by key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fragments: Option<LabelSelector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapKey {
    /// The ConfigMap's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key in `data` or `binaryData`. Default: the file's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeys {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Joined in this order, each starting on a new line. Default: the file's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
}
