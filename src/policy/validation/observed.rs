//! All that one reconcile of a validation reads.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ObjectMeta;

use crate::api::names::annotation;
use crate::api::{ConfigValidation, Finding, Reason};
use crate::candidate::Candidate;
use crate::check::{Run, Stage};
use crate::cluster::ApiError;
use crate::diagnose::redact;
use crate::runner::job::secret::{Staged, verify_uid};
use crate::runner::{CheckError, Fault, JobPolicy};

pub struct Observed {
    pub validation: ConfigValidation,
    pub job_policy: JobPolicy,
    pub timers: Timers,
    pub state: Result<State, CheckError>,
}

/// Measured on this replica's monotonic clock, because its wall clock may differ from that of the
/// API server or of the previous leader. A restart resets them, which only lengthens a wait.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timers {
    /// Since the check got its slot, and then since its current Job started.
    pub elapsed: Duration,
    /// Since the status first showed an API error, if every reconcile has failed since.
    pub failing_for: Option<Duration>,
    /// Whether other checks run in the namespace. When they end, they free room in its quota.
    pub has_company: bool,
    /// How many of their Pods have gone since the check got its slot.
    pub pods_gone: u32,
}

#[expect(clippy::large_enum_variant, reason = "a reconcile has one, and moves it once")]
pub enum State {
    /// The check has no slot.
    Queued,
    /// A validation made by hand has no temporary Secret yet. The findings are the renderer's.
    Unstaged(Candidate, Vec<Finding>),
    /// There is no Job yet. This is the temporary Secret, if it exists.
    Staged(Option<Staged>),
    Started(Box<Started>),
    /// The status names this Job, but it is gone or being deleted.
    JobDeleted(String),
    /// The status has a verdict.
    Finished(Leftovers),
}

pub struct Started {
    pub job: Job,
    /// The Pods that the Job owns.
    pub pods: Vec<Pod>,
    /// The UID of the temporary Secret, if it exists.
    pub secret_uid: Option<String>,
    pub progress: Progress,
}

pub enum Progress {
    Running,
    /// The Pod waits for a node.
    Unscheduled(Fault),
    Failed(Fault),
    Exited {
        staged: Box<Result<Staged, CheckError>>,
        runs: Result<Vec<(Stage, Run)>, ApiError>,
        image_id: String,
    },
}

/// Objects that are named after a check which has its verdict.
#[derive(Debug, Default)]
pub struct Leftovers {
    pub secrets: Vec<ObjectMeta>,
    pub jobs: Vec<ObjectMeta>,
    pub pods: Vec<ObjectMeta>,
}

impl Progress {
    /// Any text of Kubernetes may quote a secret value. Without the candidate we can't tell which,
    /// and so report why there is none.
    pub fn redacted(self, staged: Result<Staged, CheckError>) -> Result<Self, CheckError> {
        let redacted =
            |(reason, text): Fault| staged.map(|staged| (reason, redact(&text, &staged.candidate)));
        match self {
            Self::Unscheduled(fault) => redacted(fault).map(Self::Unscheduled),
            Self::Failed(fault) => redacted(fault).map(Self::Failed),
            Self::Running | Self::Exited { .. } => Ok(self),
        }
    }

    pub fn quotes_kubernetes(&self) -> bool {
        match self {
            Self::Running | Self::Exited { .. } => false,
            Self::Unscheduled(_) => true,
            Self::Failed((reason, _)) => {
                !matches!(reason, Reason::PodDeleted | Reason::CheckTimedOut)
            }
        }
    }
}

impl Started {
    /// Fails unless the temporary Secret is the one for which the Job was created.
    pub fn verify_secret(&self) -> Result<(), CheckError> {
        verify_uid(self.job.annotations().get(annotation::SECRET_UID), self.secret_uid.as_ref())
    }
}
