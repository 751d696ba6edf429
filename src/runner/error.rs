//! Why a runner has no results to judge.

use crate::api::{Reason, Verdict};
use crate::candidate::Candidate;
use crate::check::{Outcome, refusal_reason};
use crate::cluster::ApiError;
use crate::diagnose::redact;
use crate::source;

/// The exit code after SIGKILL.
pub const KILLED: i32 = 137;

/// Why a stage did not run to its end, as a reason and a message. The verdict is `Unchecked`.
pub type Fault = (Reason, String);

#[derive(Clone, Debug)]
pub enum CheckError {
    /// The check ends with this outcome.
    Final(Outcome),
    /// The request may succeed if it is made again.
    Transient(ApiError),
}

impl CheckError {
    pub fn unchecked(reason: Reason, message: impl Into<String>) -> Self {
        Self::Final(Outcome::unchecked(reason, message))
    }

    /// If the API server refuses to create one of the check's objects, the check ends.
    pub fn not_created(error: ApiError) -> Self {
        match refusal_reason(&error) {
            Reason::ApiError => Self::Transient(error),
            reason => Self::unchecked(reason, error.to_string()),
        }
    }

    /// For the error of a request that carried the candidate, which admission may quote.
    pub fn redacted(self, candidate: &Candidate) -> Self {
        match self {
            Self::Final(it) => {
                Self::Final(Outcome { message: redact(&it.message, candidate), ..it })
            }
            Self::Transient(error) => Self::Transient(error.redacted(|it| redact(it, candidate))),
        }
    }

    pub fn foreign_job(name: &str) -> Self {
        let message = format!("Job {name} or its Pod is not the one that we made");
        Self::unchecked(Reason::ForeignJob, message)
    }

    pub fn secret_missing() -> Self {
        let message = "the temporary Secret was deleted, or never staged";
        Self::unchecked(Reason::CandidateMissing, message)
    }
}

impl From<ApiError> for CheckError {
    fn from(error: ApiError) -> Self {
        Self::Transient(error)
    }
}

impl From<source::Error> for CheckError {
    fn from(error: source::Error) -> Self {
        match error.reason {
            Reason::ApiError => Self::Transient(ApiError::new("read the inputs", error)),
            Reason::SourceNotFound
            | Reason::SourceForbidden
            | Reason::InvalidSpec
            | Reason::NotMirrored => Self::unchecked(error.reason, error.message),
            reason => Self::Final(Outcome {
                verdict: Verdict::Invalid,
                reason,
                findings: vec![error.finding()],
                message: error.message,
                exit_code: None,
                warning_ids: None,
            }),
        }
    }
}
