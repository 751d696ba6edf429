//! Reads every input once, from a cluster or from files.

mod deprecated;
mod env;
mod error;
pub mod files;
mod gather;
mod input;
mod instance;
mod instance_pods;
mod lookup;
pub mod manifests;
mod mounts;
mod reader;
mod request;
pub mod running;
mod serving;
mod setting;
mod stored;
mod workload;

pub use deprecated::*;
pub use env::with_ordered_entries;
pub use error::Error;
pub use gather::render_instance;
pub use input::{Input, Which};
pub use instance::{InstanceResources, OperatorResource, OperatorStatus, Overrides};
pub use instance_pods::{InstancePods, haproxy_container};
pub use reader::Reader;
pub use request::Request;
pub use serving::Serving;
pub use setting::resolve;
pub use stored::Stored;
