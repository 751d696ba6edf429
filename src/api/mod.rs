//! Our two resources, and the operator's five.
//!
//! Doc comments on these types become the descriptions in the CRDs.

#![allow(clippy::duplicated_attributes, reason = "printer columns repeat their type")]

/// Implements `Display` for an enum whose variants are named as in the API.
macro_rules! display_variant_name {
    ($type:ty) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(self, f)
            }
        }
    };
}

mod check;
mod code;
mod condition;
mod crds;
mod enforcement;
mod finding;
mod gate;
mod gate_status;
mod kind;
pub mod names;
pub mod operator;
mod reason;
mod request;
mod revision;
mod rollout;
mod schema;
mod source;
mod validation;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

pub use check::{Check, PodSettings, Workload, WorkloadKind};
pub use code::{Code, LintLevel, LintLevels};
pub use condition::{Condition, ConditionStatus, ConditionType, Conditions};
pub use crds::crds;
pub use enforcement::Enforcement;
pub(crate) use enforcement::OnApply;
pub use finding::{Culprit, Finding, Severity};
pub use gate::{Bypass, ConfigGate, ConfigGateSpec, Dependency, Mode, OnRefusal, Target};
pub use gate_status::{ConfigGateStatus, HistoryEntry, InventoryEntry};
pub use kind::Kind;
pub use reason::Reason;
pub use request::{Expect, RequestList, RequestTest};
pub use revision::{ChangeKind, ChangedObject, HeldObject, Pin, RevisionEntry};
pub use rollout::{FailedRollout, RolloutPolicy, RolloutStatus};
pub(crate) use schema::fault_in_gate;
pub use source::{ConfigMapKey, FileSource, InstanceName, SecretKeys, Source};
pub use validation::{
    ConfigValidation, ConfigValidationSpec, ConfigValidationStatus, Omitted, Running, Staged,
    StandInSecret, Verdict,
};

/// Go's duration syntax, without the signs and tiny units that make no sense here.
const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

fn seconds(count: u64) -> kube::core::Duration {
    std::time::Duration::from_secs(count).into()
}

/// A time as the API stores it. With a finer one, every status would differ from the last.
pub(crate) fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or_default())
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
