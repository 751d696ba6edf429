//! Instance.

use serde::Deserialize;
use serde_json::Value;

use super::decode::{FieldError, Fields, Spec};
use super::proxy::http;
use super::{Duration, ErrorFile, Global, Line, Mode, Opaque, Selector, Timeouts};

/// The fields that shape the pods and the objects around them, and never the Secret.
const WORKLOAD_FIELDS: [&str; 17] = [
    "allowPrivilegedPorts",
    "env",
    "image",
    "imagePullPolicy",
    "imagePullSecrets",
    "initContainers",
    "labels",
    "livenessProbe",
    "network",
    "placement",
    "podDisruptionBudget",
    "readinessProbe",
    "replicas",
    "resources",
    "rolloutOnConfigChange",
    "serviceAccountName",
    "sidecars",
];

/// The operator's own structs among those, with their fields.
const WORKLOAD_STRUCTS: [(&str, &[&str]); 5] = [
    ("network", &["hostIPs", "hostNetwork", "route", "service"]),
    ("network.route", &["enabled", "tls"]),
    ("network.service", &["annotations", "enabled", "type"]),
    ("placement", &["nodeSelector", "topologySpreadConstraints"]),
    ("podDisruptionBudget", &["maxUnavailable", "minAvailable"]),
];

/// The paths, below an Instance's `spec`, of unknown fields that can't reach the Secret.
pub fn unknown_workload_fields(spec: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    for (path, known) in WORKLOAD_STRUCTS {
        let fields = path.split('.').fold(spec, |value, name| &value[name]).as_object();
        for (name, value) in fields.into_iter().flatten() {
            if !value.is_null() && !known.contains(&name.as_str()) {
                paths.push(format!("{path}.{name}"));
            }
        }
    }
    paths
}

#[derive(Default, Deserialize)]
pub struct InstanceSpec {
    pub configuration: Configuration,
    pub metrics: Option<Metrics>,
}

impl Spec for InstanceSpec {
    fn claim(fields: &mut Fields<'_>) -> Result<Self, FieldError> {
        fields.skip(&WORKLOAD_FIELDS);
        fields.group()
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    pub global: Global,
    pub defaults: Defaults,
    pub selector: Selector,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Defaults {
    #[serde(default = "http")]
    pub mode: Option<Mode>,
    #[serde(default = "default_timeouts")]
    pub timeouts: Timeouts,
    pub error_files: Vec<ErrorFile>,
    pub logging: DefaultsLogging,
    pub additional_parameters: String,
    pub retries: Option<i64>,
    pub options: DefaultsOptions,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DefaultsOptions {
    pub redispatch: bool,
}

fn default_timeouts() -> Timeouts {
    let seconds = [("client", 5), ("connect", 5), ("server", 10)];
    let timeouts = seconds.map(|(name, seconds)| (name.to_owned(), Duration::seconds(seconds)));
    timeouts.into()
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DefaultsLogging {
    pub enabled: bool,
    #[serde(default)]
    pub http_log: bool,
    #[serde(default)]
    pub tcp_log: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metrics {
    pub enabled: bool,
    #[serde(default = "any_address")]
    pub address: Line,
    pub port: i32,
    pub interval: Opaque,
    pub relabelings: Opaque,
}

fn any_address() -> Line {
    Line::literal("0.0.0.0")
}
