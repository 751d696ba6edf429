//! Restarting a gate's workload after a promotion.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use kube::core::Duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DURATION, is_default, seconds};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutPolicy {
    /// How long all pods may take to be replaced and ready.
    #[serde(default = "default_timeout")]
    #[schemars(pattern(DURATION), length(max = 32))]
    #[x_kube(validation = Rule::new("duration(self) >= duration('5s')").message("must be at least 5s"))]
    pub timeout: Duration,
    /// If they take longer, restore the last revision that served.
    #[serde(default)]
    pub roll_back: bool,
}

fn default_timeout() -> Duration {
    seconds(300)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    /// The digest of the files that the pods are to start with.
    pub files_digest: String,
    /// When those files were promoted.
    pub since: Time,
    /// Whether the workload has been told to restart for them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarted: bool,
    /// Whether all pods have been ready with them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub served: bool,
    /// When the rollout fails. Absent while the workload can't roll by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// The last revision with which all pods were ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_served: Option<u32>,
    /// The candidate whose rollout has failed. It is not promoted again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed: Option<FailedRollout>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailedRollout {
    /// The candidate's digest.
    pub digest: String,
    /// What the pods were doing at the deadline.
    pub message: String,
    /// The revision that serves in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<u32>,
    /// The gate's annotation `requested-at` at that time. A new value tries the candidate again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested_at: Option<String>,
}
