//! Why a render is refused.

use crate::api::operator::FieldError;
use crate::api::{Code, Culprit, Finding, Reason};

/// A refusal. Its text depends only on the inputs, and contains no value of a Secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{finding}")]
pub struct Error {
    reason: Reason,
    finding: Box<Finding>,
}

impl Error {
    pub(super) fn new(reason: Reason, culprit: &Culprit, field: &str, problem: &str) -> Self {
        let finding = Finding::error(format!("{field}: {problem}"))
            .coded(Code::UnusableInput)
            .blaming(culprit.clone());
        Self { reason, finding: Box::new(finding) }
    }

    pub(super) fn undecodable(culprit: &Culprit, error: &FieldError) -> Self {
        Self::new(Reason::RenderFailed, culprit, &error.path, &error.problem)
    }

    /// A bug in our templates, which no edit of a resource can fix.
    pub(super) fn internal(cause: impl std::fmt::Display) -> Self {
        let finding = Finding::error(format!("the built-in templates failed: {cause}"))
            .coded(Code::UnusableInput);
        Self { reason: Reason::RenderFailed, finding: Box::new(finding) }
    }

    pub(super) fn because(self, reason: Reason) -> Self {
        Self { reason, ..self }
    }

    /// The object to edit.
    pub fn culprit(&self) -> Option<Culprit> {
        self.finding.culprit.clone()
    }

    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The error as a finding, with the culprit in a field of its own.
    pub fn finding(&self) -> &Finding {
        &self.finding
    }
}

/// The path of the field that a warning or refusal of the renderer is about.
pub fn field_of(finding: &Finding) -> Option<&str> {
    let (path, _) = finding.message.split_once(": ")?;
    (path.starts_with("spec") || path.starts_with("metadata")).then_some(path)
}
