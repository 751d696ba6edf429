//! The harness of the cluster tests. It knows the product only as a user does: through YAML and
//! the Kubernetes API. A test is a closure for [`side_by_side`], [`with_replicas`] or [`alone`].

mod admission;
mod cluster;
mod docs;
mod dump;
mod faults;
pub mod fixtures;
mod gate;
pub mod kind;
mod namespace;
pub mod node;
mod object;
mod operator;
mod pods;
pub mod program;
mod proxy;
mod recording;
mod replica;
mod runner;
mod setting;
mod skip;
mod standby;
mod validation;
mod wait;

pub use admission::Admission;
pub use cluster::Cluster;
pub use docs::{documented, shell};
pub use namespace::{CONTROLLER, Namespace};
pub use object::Object;
pub use operator::Operator;
pub use recording::Recording;
pub use replica::Replica;
pub use runner::{alone, side_by_side, with_clean_up, with_replicas};
pub use setting::setting;
pub use skip::{shared_dir, skipped};
pub use validation::validation;
pub use wait::{PATIENCE, eventually};
