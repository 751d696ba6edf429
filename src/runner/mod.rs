//! Runs the stages of a check, in a Job, in a standby or on this machine.

mod error;
pub(crate) mod helper;
pub(crate) mod job;
pub mod local;
mod process;
pub(crate) mod standby;
pub(crate) mod traffic;

pub(crate) use error::{CheckError, Fault};
pub use job::JobPolicy;
