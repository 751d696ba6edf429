//! What a gate does, and what it then reports.
//!
//! [`decide`] turns an [`Observed`] into a [`Decision`]: which checks to start or cancel, and
//! whether to promote. Once that is carried out, [`conclude`] derives the status, and all else
//! that the gate has to tell.

mod certificates;
mod checks;
mod conclusion;
mod danger;
mod decision;
mod direct;
mod events;
mod guard;
mod loops;
mod observed;
mod operator;
mod phases;
mod retention;
mod status;
mod summary;
mod target;
#[cfg(test)]
mod tests;

pub use conclusion::{Acted, Conclusion, conclude};
pub use decision::{Decision, decide};
pub use events::{About, Announcement};
pub use observed::{
    Built, DirectInputs, Inputs, Memory, Observed, OperatorInputs, Resources, Sources,
};
pub use phases::{PhaseWrite, withdrawals};
pub use status::of_undecodable;
pub use target::{LastWrite, Promotion, is_meant_for, may_delete, secrets_written_by};
