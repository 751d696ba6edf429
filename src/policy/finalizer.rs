//! The finalizer of a gate with `prune`. No other gate has one, so no other can hang an uninstall.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use crate::api::ConfigGate;
use crate::api::names::FINALIZER;
use crate::check::StoredGate;
use crate::cluster::ApiError;

/// Time for every API server to learn that the CRD is being deleted, if it is.
const SETTLE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Debug)]
pub enum Decision<'a> {
    /// The finalizer is as it should be, so the gate can be reconciled.
    Proceed,
    /// The gate is being deleted, and we have no finalizer on it.
    Ignore,
    Add,
    Remove,
    WaitUntil(Timestamp),
    PruneAndRemove(&'a ConfigGate),
}

/// `deleted_since` is when we first saw the deletion. The API server's own timestamp comes from
/// another clock.
pub fn decide(stored: &StoredGate, deleted_since: Timestamp, now: Timestamp) -> Decision<'_> {
    let pruning = stored.0.as_ref().ok().filter(|gate| gate.prunes());
    let has_finalizer = stored.finalizers().iter().any(|finalizer| finalizer == FINALIZER);
    let is_deleted = stored.meta().deletion_timestamp.is_some();
    match (pruning, has_finalizer, is_deleted) {
        (Some(_), true, true) if now < deleted_since + SETTLE => {
            Decision::WaitUntil(deleted_since + SETTLE)
        }
        (Some(gate), true, true) => Decision::PruneAndRemove(gate),
        (Some(_), false, false) => Decision::Add,
        (None, true, _) => Decision::Remove,
        (_, false, true) => Decision::Ignore,
        _ => Decision::Proceed,
    }
}

/// Deleting the CRD deletes every gate, and must remove no runtime Secret. `probe` is a dry run
/// that creates the gate again, which the API server refuses while it deletes the CRD. Only an
/// answer from storage proves that it doesn't, so any refusal keeps the Secret.
pub fn may_prune(probe: Result<(), ApiError>) -> Result<bool, ApiError> {
    match probe {
        Ok(()) => Ok(true),
        Err(error) if error.is_conflict() => Ok(true),
        Err(error) if error.is_refusal() => Ok(false),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests;
