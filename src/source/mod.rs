//! Fetches a snapshot of the inputs from a cluster or from manifests, and builds candidates from it.
//!
//! Only `reader`, `fetch`, `salvage`, `running`, `dependencies` and `manifests` do I/O. The other
//! modules are pure.

mod applied;
mod command_line;
pub(crate) mod dependencies;
mod deprecated;
mod discovery;
mod env;
mod error;
mod fetch;
pub mod files;
mod ingredients;
mod input;
mod instance;
mod instance_pods;
pub mod manifests;
mod mirror;
mod mounts;
mod object;
mod overrides;
mod reader;
mod request;
mod request_lists;
mod resource;
mod rollout;
pub mod running;
mod salvage;
mod serving;
mod setting;
mod snapshot;
mod stored;
mod unknowable;
mod workload;

pub(crate) use applied::Applied;
pub use deprecated::*;
pub(crate) use discovery::{haproxy_containers, ungated_workloads};
pub use env::with_ordered_entries;
pub use error::Error;
pub use fetch::{render_instance, resolve};
pub(crate) use ingredients::{Change, Ingredients};
pub(crate) use input::status_of;
pub use input::{Input, Which};
pub use instance::InstanceResources;
pub use instance_pods::{InstancePods, haproxy_container};
pub use overrides::Overrides;
pub use reader::Reader;
pub use request::Request;
pub use resource::{OperatorResource, OperatorStatus};
pub(crate) use rollout::{Rollout, WorkloadState};
pub(crate) use salvage::Salvaged;
pub use serving::Serving;
pub(crate) use snapshot::Snapshot;
pub use stored::Stored;
