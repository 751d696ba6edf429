//! Runs the stages of a check, in a Job, in a standby or on this machine.

mod attempt;
mod error;
pub(crate) mod helper;
pub(crate) mod job;
pub mod local;
mod process;
pub(crate) mod standby;
pub(crate) mod traffic;

pub use attempt::start_attempt;
pub(crate) use error::{CheckError, Fault};
pub use job::JobPolicy;
