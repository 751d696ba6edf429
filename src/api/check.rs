//! How a config is checked.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    EnvVar, HostAlias, LocalObjectReference, NodeAffinity, PodDNSConfig, PodSecurityContext,
    ResourceRequirements, SecurityContext, Toleration, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::KubeSchema;
use kube::core::{ApiResource, Duration, GroupVersionKind};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::request::tests_with_unknown_fields;
use super::{Code, DURATION, LintLevels, RequestList, is_default, seconds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.workload) || !(has(self.mountPath) || has(self.configFiles))")
    .message("mountPath and configFiles are for a check with no workload: a workload gives both"))]
pub struct Check {
    /// The image whose HAProxy decides. Default: the workload's or the Instance's, else haproxy:latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub image: Option<String>,
    /// Check as this workload's pods would run: with their image, command line, env, volumes and user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
    /// The folder in which the pods have the files. Default: /usr/local/etc/haproxy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4096), pattern("^(/.*)?$"))]
    pub mount_path: Option<String>,
    /// Each file or folder that HAProxy gets with `-f`, in order. A relative path starts in `mountPath`. Default: haproxy.cfg.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 4096)))]
    pub config_files: Vec<String>,
    /// Variables for HAProxy, over those of the workload or Instance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<EnvVar>,
    /// More flags for HAProxy: `-dW`, `-dD`, `-W`, and `-L` followed by a peer's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), inner(length(max = 253)))]
    #[x_kube(validation = Rule::new(
        "self.all(arg, arg in ['-dW', '-dD', '-dr', '-W', '-L'] || !arg.startsWith('-'))"
    ).message("only -dW, -dD, -W and -L NAME are allowed: other flags can fake a pass"))]
    pub args: Vec<String>,
    /// How long the Job may take, the image's pull included.
    #[serde(default = "default_timeout")]
    #[schemars(pattern(DURATION), length(max = 32))]
    #[x_kube(validation = Rule::new("duration(self) >= duration('1s')").message("must be at least 1s"))]
    pub timeout: Duration,
    /// Warnings fail the check too: HAProxy's, those of the lints that are marked strict, and those of a lint that `lints` names.
    #[serde(default)]
    pub strict: bool,
    /// The level of a lint, by its code: Error, Warning or Off.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "lint_levels")]
    pub lints: LintLevels,
    /// Fail on a warning that the config in service does not have.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refuse_new_warnings: bool,
    /// After `haproxy -c`, really start HAProxy once. It takes no traffic, but may health-check servers.
    #[serde(default)]
    pub trial_start: bool,
    /// After `haproxy -c`, send these requests through the config, with stand-ins for its servers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "tests_with_unknown_fields")]
    pub requests: Vec<serde_json::Value>,
    /// ConfigMaps in which each key has a list of such requests, as YAML.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests_from: Option<LabelSelector>,
    /// Lists of request tests, written inline. A gate puts all its tests here in each validation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub request_lists: Vec<RequestList>,
    /// Settings of the check Pod, over those of the workload or Instance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pod: Box<PodSettings>,
}

fn lint_levels(_: &mut SchemaGenerator) -> Schema {
    let codes = Vec::from_iter(Code::lints().map(Code::name));
    json_schema!({
        "type": "object",
        "maxProperties": 128,
        "additionalProperties": {"type": "string", "enum": ["Error", "Warning", "Off"]},
        "x-kubernetes-validations": [{
            "rule": format!("self.all(code, code in {codes:?})"),
            "message": format!("each key must be the code of a lint: {}", codes.join(", ")),
        }],
    })
}

fn default_timeout() -> Duration {
    seconds(120)
}

impl Default for Check {
    fn default() -> Self {
        Self {
            image: None,
            workload: None,
            mount_path: None,
            config_files: Vec::new(),
            env: Vec::new(),
            args: Vec::new(),
            timeout: default_timeout(),
            strict: false,
            lints: LintLevels::new(),
            refuse_new_warnings: false,
            trial_start: false,
            requests: Vec::new(),
            requests_from: None,
            request_lists: Vec::new(),
            pod: Box::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Workload {
    /// The workload's kind.
    pub kind: WorkloadKind,
    /// The workload's name, in this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The container that runs HAProxy. Default: the only one, the one named `haproxy`, or the only one that runs HAProxy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
}

impl Workload {
    /// Such as `Deployment/edge`, which no Secret can be named.
    pub(crate) fn key(&self) -> String {
        format!("{}/{}", self.kind, self.name)
    }
}

impl WorkloadKind {
    pub(crate) const ALL: [Self; 3] = [Self::Deployment, Self::StatefulSet, Self::DaemonSet];

    pub(crate) fn resource(self) -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", &self.to_string()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
}

display_variant_name!(WorkloadKind);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSettings {
    /// More labels. Give none that a Service or PodDisruptionBudget selects.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// More annotations.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Default: the workload's or the Instance's, else IfNotPresent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^(Always|IfNotPresent|Never)$"))]
    pub image_pull_policy: Option<String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    /// As in a Pod. Its token is never mounted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_account_name: Option<String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As under a Pod's `affinity`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_affinity: Option<NodeAffinity>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_class_name: Option<String>,
    /// Default: requests of 10m and 32Mi, limits of 1 CPU and 512Mi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
    /// The Pod's security context, over a default that passes the `restricted` level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub security_context: Option<PodSecurityContext>,
    /// Unless `securityContext` names a user, run as the image's own and not as 99.
    #[serde(default, skip_serializing_if = "is_default")]
    pub image_user: bool,
    /// The container's security context, over a default that passes the `restricted` level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container_security_context: Option<SecurityContext>,
    /// The container's working directory, from which HAProxy reads relative paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_dir: Option<String>,
    /// The host name, which HAProxy takes as the local peer's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_aliases: Option<Vec<HostAlias>>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dns_policy: Option<String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dns_config: Option<PodDNSConfig>,
    /// More volumes. The content of their Secrets and ConfigMaps is watched, and part of the digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volumes: Vec<Volume>,
    /// Where the check container mounts those volumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volume_mounts: Vec<VolumeMount>,
}
