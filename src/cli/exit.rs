//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use crate::api::Verdict;

/// The exit codes, which pipelines depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Valid = 0,
    Invalid = 1,
    Usage = 2,
    Unchecked = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Valid => Self::Valid,
            Verdict::Invalid => Self::Invalid,
            Verdict::Unchecked => Self::Unchecked,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A command that ends early, with one message.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, cause: impl Display) -> Self {
        Self { exit, message: cause.to_string() }
    }

    /// Wrong usage or unreadable input.
    pub fn usage(cause: impl Display) -> Self {
        Self::new(Exit::Usage, cause)
    }
}
