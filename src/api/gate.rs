//! `ConfigGate`: keeps one runtime Secret good.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::core::Duration;
use kube::{CustomResource, KubeSchema, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    Check, Condition, ConditionType, ConfigGateStatus, DURATION, RolloutPolicy, Source, Workload,
    is_default, names, seconds,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(
    group = "haproxy-preflight.dev",
    version = "v1alpha1",
    kind = "ConfigGate",
    namespaced,
    status = "ConfigGateStatus",
    shortname = "cg",
    shortname = "gate",
    category = "preflight",
    doc = "Keeps one runtime Secret good: it takes only bytes that the target HAProxy image has accepted.",
    printcolumn(name = "Mode", type_ = "string", json_path = ".spec.mode"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(
        name = "Applied",
        type_ = "string",
        json_path = ".status.appliedDigest",
        priority = "1"
    ),
    printcolumn(
        name = "Attempted",
        type_ = "string",
        json_path = ".status.attemptedDigest",
        priority = "1"
    )
)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("self.mode == 'Direct' || !has(self.source.files)")
    .message("source.files needs mode Direct: in mode Operator the source is an Instance"))]
#[x_kube(validation = Rule::new("self.mode == 'Direct' || !has(self.target)")
    .message("target needs mode Direct: in mode Operator the operator names and writes the Secret"))]
#[x_kube(validation = Rule::new(
    "self.mode == 'Direct' || !has(self.check) || !(has(self.check.image) || has(self.check.workload))"
).message("check.image and check.workload need mode Direct: in the other modes the source gives both"))]
#[x_kube(validation = Rule::new(
    "!has(self.check) || !has(self.check.args) || !('-dr' in self.check.args)"
).message("only -dW, -dD, -W and -L NAME are allowed: -dr is taken from a workload that has it"))]
#[x_kube(validation = Rule::new("(self.mode == 'Guard') == has(self.source.workload)")
    .message("mode Guard and source.workload go together"))]
#[x_kube(validation = Rule::new(
    "!has(self.rollout) || (self.mode == 'Direct' && has(self.check) && has(self.check.workload))"
).message("rollout needs mode Direct and check.workload"))]
#[x_kube(validation = Rule::new("self.onRefusal != 'Isolate' || (self.mode != 'Guard' && self.revisionLimit > 0)")
    .message("onRefusal Isolate needs mode Direct or Operator, and a revisionLimit above 0"))]
#[x_kube(validation = Rule::new("!has(self.rollout) || !self.rollout.rollBack || self.revisionLimit > 0")
    .message("rollout.rollBack needs a revisionLimit above 0"))]
pub struct ConfigGateSpec {
    /// Direct: this controller writes the Secret. Operator: the operator writes it, and the webhook admits or refuses. Guard: someone else writes the config, and the gate only reports.
    pub mode: Mode,
    /// Where the config comes from.
    pub source: Source,
    /// The runtime Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// How the config is checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Check,
    /// While true, nothing new is checked, promoted or admitted.
    #[serde(default)]
    pub suspend: bool,
    /// The gate is paused until each of these is Ready at its latest generation. A Secret or ConfigMap need only exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub depends_on: Vec<Dependency>,
    /// How often the sources are read again and drift is repaired. This alone starts no Job.
    #[serde(default = "default_interval")]
    #[schemars(pattern(DURATION), length(max = 32))]
    #[x_kube(validation = Rule::new("duration(self) >= duration('1s')").message("must be at least 1s"))]
    pub interval: Duration,
    /// The longest wait before a check that gave no verdict is tried again.
    #[serde(default = "default_retry_interval")]
    #[schemars(pattern(DURATION), length(max = 32))]
    #[x_kube(validation = Rule::new("duration(self) >= duration('1s')").message("must be at least 1s"))]
    pub retry_interval: Duration,
    /// How many validations are kept. The applied and the attempted one always are.
    #[serde(default = "default_history_limit")]
    #[schemars(range(max = 100))]
    pub history_limit: u32,
    /// How many revisions are stored. The pinned one and the last that served always are.
    #[serde(default = "default_revision_limit")]
    #[schemars(range(max = 50))]
    pub revision_limit: u32,
    /// Hold: one fault blocks every change. Isolate: the changed objects at fault stay as they were last promoted, and all other changes ship.
    #[serde(default)]
    pub on_refusal: OnRefusal,
    /// Restart the pods of `check.workload` after each promotion, and confirm that they get ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutPolicy>,
    /// Lets one candidate through, whatever its verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bypass: Option<Bypass>,
}

fn default_interval() -> Duration {
    seconds(600)
}

fn default_retry_interval() -> Duration {
    seconds(60)
}

fn default_history_limit() -> u32 {
    5
}

fn default_revision_limit() -> u32 {
    5
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnRefusal {
    #[default]
    Hold,
    Isolate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    Direct,
    Operator,
    Guard,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// Default: the Instance's name, or else the gate's, followed by `-haproxy-config`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(
        length(max = 253),
        pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
    )]
    pub secret_name: Option<String>,
    /// Take over a Secret of that name which this gate did not make.
    #[serde(default)]
    pub adopt: bool,
    /// Delete the Secret with the gate, and the old one after a rename.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dependency {
    /// Not needed for a ConfigGate, Secret or ConfigMap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// The object's kind.
    #[serde(default = "default_dependency_kind")]
    pub kind: String,
    /// The object's name, in this namespace.
    #[schemars(length(max = 253), pattern(r"^[A-Za-z0-9][-A-Za-z0-9.:_]*$"))]
    pub name: String,
}

fn default_dependency_kind() -> String {
    "ConfigGate".to_owned()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bypass {
    /// The candidate, as `status.attemptedDigest` shows it.
    #[schemars(length(min = 1))]
    pub digest: String,
    /// When the bypass ends.
    #[serde(deserialize_with = "time_up_to_9999")]
    pub until: Time,
    /// Why. It is recorded in an Event.
    #[schemars(length(min = 1, max = 512))]
    pub reason: String,
}

/// The API server takes times to the end of the year 9999, and ours end a day earlier.
fn time_up_to_9999<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
    let text = String::deserialize(deserializer)?;
    let is_at_the_end = || {
        text.strip_prefix("9999-")
            .is_some_and(|it| format!("9998-{it}").parse::<Timestamp>().is_ok())
    };
    match text.parse() {
        Err(_) if is_at_the_end() => Ok(Time(Timestamp::MAX)),
        parsed => parsed.map(Time).map_err(serde::de::Error::custom),
    }
}

impl ConfigGateSpec {
    pub fn new(mode: Mode, source: Source) -> Self {
        Self {
            mode,
            source,
            target: None,
            check: Check::default(),
            suspend: false,
            depends_on: Vec::new(),
            interval: default_interval(),
            retry_interval: default_retry_interval(),
            history_limit: default_history_limit(),
            revision_limit: default_revision_limit(),
            on_refusal: OnRefusal::Hold,
            rollout: None,
            bypass: None,
        }
    }
}

impl ConfigGate {
    pub fn instance(&self) -> Option<&str> {
        self.spec.source.instance.as_ref().map(|instance| instance.name.as_str())
    }

    /// The name of the runtime Secret.
    pub fn secret_name(&self) -> String {
        let given = self.spec.target.as_ref().and_then(|target| target.secret_name.clone());
        given.unwrap_or_else(|| names::runtime_secret(self.instance().unwrap_or(&self.name_any())))
    }

    /// The key by which the gate's pods are cached: their Secret, or in mode `Guard` their workload.
    pub(crate) fn serving_key(&self) -> String {
        self.spec.source.workload.as_ref().map_or_else(|| self.secret_name(), Workload::key)
    }

    pub fn adopts(&self) -> bool {
        self.spec.target.as_ref().is_some_and(|target| target.adopt)
    }

    pub fn prunes(&self) -> bool {
        self.spec.target.as_ref().is_some_and(|target| target.prune)
    }

    /// The text of the annotation that pins a revision.
    pub fn pin(&self) -> Option<&str> {
        let pin = self.annotations().get(names::annotation::PIN);
        pin.map(String::as_str).filter(|_| self.spec.mode != Mode::Guard)
    }

    pub fn pinned_revision(&self) -> Option<u32> {
        self.pin()?.trim().parse().ok()
    }

    pub fn live_bypass(&self, now: Timestamp) -> Option<&Bypass> {
        self.spec.bypass.as_ref().filter(|bypass| now < bypass.until.0)
    }

    pub fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        Condition::find(&self.status.as_ref()?.conditions, type_)
    }
}
