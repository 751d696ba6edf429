//! Why inputs give no candidate.

use std::fmt::Display;

use crate::api::{Code, Culprit, Finding, Reason};
use crate::candidate::BundleError;
use crate::cluster::ApiError;
use crate::{diagnose, render};

/// A message may quote a name of any length, and a status repeats the message several times.
const MESSAGE_LIMIT: usize = 4096;

/// A retry can help only if the reason is `ApiError`. Otherwise the inputs must change.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub reason: Reason,
    pub message: String,
    pub culprit: Option<Box<Culprit>>,
}

impl Error {
    pub fn new(reason: Reason, message: impl Display) -> Self {
        Self {
            reason,
            message: diagnose::shorten(&message.to_string(), MESSAGE_LIMIT),
            culprit: None,
        }
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::new(Reason::SourceNotFound, format!("{what} does not exist"))
    }

    pub(crate) fn no_instance(name: &str) -> Self {
        Self::not_found(format!("Instance {name}"))
    }

    pub fn invalid_spec(message: impl Display) -> Self {
        Self::new(Reason::InvalidSpec, message)
    }

    pub fn blaming(self, culprit: impl Into<Option<Culprit>>) -> Self {
        Self { culprit: culprit.into().map(Box::new), ..self }
    }

    pub fn is_transient(&self) -> bool {
        self.reason == Reason::ApiError
    }

    /// Whether the renderer refuses a resource because of another one, which has the same name or
    /// selects it. An edit of that other resource could then repair the fault.
    ///
    /// It reads the message, because a new field in this public struct would break its users.
    pub(crate) fn is_between_resources(&self) -> bool {
        regex!("is also the name of|selects it in").is_match(&self.message)
    }

    /// Strips the culprit from the start of the message, because a finding has a field for it.
    pub fn finding(&self) -> Finding {
        let culprit = self.culprit.as_deref().cloned();
        let rest = culprit.as_ref().and_then(|it| self.message.strip_prefix(&format!("{it}: ")));
        Finding::error(rest.unwrap_or(&self.message)).coded(Code::UnusableInput).blaming(culprit)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let reason = if error.is_too_large() { Reason::BundleTooLarge } else { Reason::ApiError };
        Self::new(reason, error)
    }
}

impl From<BundleError> for Error {
    fn from(error: BundleError) -> Self {
        Self::new(error.reason(), error)
    }
}

impl From<render::Error> for Error {
    fn from(error: render::Error) -> Self {
        Self::new(error.reason(), &error).blaming(error.culprit())
    }
}
