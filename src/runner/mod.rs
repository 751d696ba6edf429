//! Runs the stages of a check, in a Job or on this machine.

mod error;
pub(crate) mod helper;
pub(crate) mod job;
pub mod local;
pub(crate) mod traffic;

pub(crate) use error::{CheckError, Fault};
pub use job::JobPolicy;
