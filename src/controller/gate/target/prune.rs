//! Deletes the runtime Secrets of a gate with `prune`.

use k8s_openapi::api::core::v1::Secret;
use tracing::info;

use super::claim::is_ours;
use super::inventory;
use crate::api::{ConfigGate, Kind};
use crate::cluster::{self, ApiError, owning_instance};
use crate::source::Reader;

/// The Secrets that a gate may have written.
pub fn written_by(gate: &ConfigGate) -> impl Iterator<Item = String> {
    inventory(gate).iter().map(|entry| entry.name.clone()).chain([gate.secret_name()])
}

/// Deletes a Secret, unless it has become someone else's.
pub async fn prune(reader: &Reader, gate: &ConfigGate, name: &str) -> Result<(), ApiError> {
    let found = reader.metadata(Kind::Secret, reader.namespace(), name).await?;
    if let Some(secret) =
        found.filter(|secret| is_ours(gate, secret) && owning_instance(secret).is_none())
    {
        cluster::delete::<Secret>(reader.client(), &secret).await?;
        info!(secret = name, "pruned a runtime Secret");
    }
    Ok(())
}
