//! What a gate does, and what it then reports.
//!
//! [`decide`] turns an [`Observed`] into a [`Decision`]: which checks to start or cancel, and
//! whether to promote. Once that is carried out, [`conclude`] derives the status, and all else
//! that the gate has to tell.

mod acted;
mod alternatives;
mod certificates;
mod checks;
mod conclusion;
mod conditions;
mod danger;
mod decision;
mod detour;
mod direct;
mod drafts;
mod events;
mod guard;
mod isolation;
mod keeping;
mod loops;
mod observed;
mod operator;
mod phases;
mod promotion;
mod proposal;
mod renders;
mod resources;
mod restart;
mod retention;
mod rollout;
mod situation;
mod status;
mod summary;
mod target;
#[cfg(test)]
mod tests;

pub use acted::Acted;
pub use alternatives::{Alternatives, Material, Opened, Recipe, Want};
pub use conclusion::{Conclusion, conclude};
pub use decision::{Decision, decide};
pub use events::{About, Announcement};
pub use keeping::{note_changes, revision_due, surplus_revisions};
pub use observed::{DirectInputs, Inputs, Memory, Observed, OperatorInputs, OwnRender, Sources};
pub use phases::{PhaseWrite, withdrawals};
pub use promotion::Promotion;
pub use proposal::{Proposal, Proposed};
pub use resources::Resources;
pub use restart::Restart;
pub use rollout::Pods;
pub use status::of_undecodable;
pub use target::{LastWrite, is_meant_for, may_delete, secrets_written_by};
