//! Talking to the API server: watches, caches, small writes and retry delays.

mod automatic;
mod cache;
mod error;
pub mod events;
mod list;
mod object;
mod pod_kind;
pub mod retry;
mod serving_pod;
mod undecodable;
mod watch;
mod write;

pub use automatic::automatic_gate;
pub use cache::Cache;
pub use error::{ApiError, During};
pub(crate) use list::list_at_most;
pub use object::{
    age, controller_of, controller_uid, is_owned_by, owner_reference, owning_instance,
};
pub(crate) use object::{instance_as_owner, last_edit};
pub(crate) use pod_kind::PodKind;
pub use serving_pod::ServingPod;
pub(crate) use undecodable::why_undecodable;
pub(crate) use watch::watch_events;
pub use watch::{Change, PAGE_SIZE, Scope, follow};
pub(crate) use write::annotate_all;
pub use write::{annotate, delete, patch_status, write_status};

use kube::api::{Api, DynamicObject};
use kube::{Client, Config};

use crate::api::Kind;

/// A client that fails at once. kube's own retries last minutes, which no webhook call has, and
/// a reconcile that fails says why and is tried again.
pub fn connect(mut config: Config) -> Result<Client, ApiError> {
    config.default_retry = false;
    Client::try_from(config).during("connect to the cluster")
}

pub fn api_of(client: &Client, namespace: &str, kind: Kind) -> Api<DynamicObject> {
    Api::namespaced_with(client.clone(), namespace, &kind.resource())
}
