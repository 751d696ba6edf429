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
mod schema;
mod source;
mod validation;

pub use check::{Check, PodSettings, Workload, WorkloadKind};
pub use condition::{Condition, ConditionStatus, ConditionType, Conditions};
pub use crds::crds;
pub use enforcement::Enforcement;
pub use finding::{Culprit, Finding, Severity};
pub use gate::{Bypass, ConfigGate, ConfigGateSpec, Dependency, Mode, Target};
pub use gate_status::{ConfigGateStatus, HistoryEntry, InventoryEntry};
pub use kind::Kind;
pub use reason::Reason;
pub(crate) use schema::fault_in_gate;
pub use source::{ConfigMapKey, FileSource, InstanceName, SecretKeys, Source};
pub use validation::{
    ConfigValidation, ConfigValidationSpec, ConfigValidationStatus, Omitted, Running, Staged,
    Verdict,
};

/// Go's duration syntax, without the signs and tiny units that make no sense here.
const DURATION: &str = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$";

fn seconds(count: u64) -> kube::core::Duration {
    std::time::Duration::from_secs(count).into()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
