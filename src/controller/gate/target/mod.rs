//! The runtime Secret of a `Direct` gate.

mod claim;
mod prune;
mod record;
mod write;

pub(super) use claim::claim;
pub(super) use prune::{prune, written_by};
pub(super) use record::{Record, record};
pub(super) use write::write;

use crate::api::{ConfigGate, InventoryEntry};

fn inventory(gate: &ConfigGate) -> &[InventoryEntry] {
    gate.status.as_ref().map_or(&[], |status| &status.inventory)
}
