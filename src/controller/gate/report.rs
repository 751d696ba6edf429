//! What one reconcile has to say. The status, the Events and the phases all come from it.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::phases::Phases;
use crate::api::{Bypass, ConditionType, Finding, InventoryEntry, Reason};
use crate::check::{CheckHistory, CheckState, NotStarted, Outcome, refusal_reason};
use crate::cluster::ApiError;
use crate::source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// Under way, and nothing is wrong.
    Working,
    /// Something failed that may pass by itself.
    Retrying,
    /// Only a change can help.
    Stalled,
    Suspended,
}

/// A condition beside those of kstatus.
#[derive(Clone, Debug)]
pub struct Note {
    pub type_: ConditionType,
    pub holds: bool,
    pub reason: Reason,
    pub message: String,
}

/// Where a field is `None`, the status keeps what it has.
#[derive(Debug)]
pub struct Report {
    pub health: Health,
    pub reason: Reason,
    pub message: String,
    pub findings: Vec<Finding>,
    pub notes: Vec<Note>,
    pub check_id: Option<String>,
    pub attempted: Option<String>,
    pub applied: Option<String>,
    pub inventory: Option<Vec<InventoryEntry>>,
    pub observed_references: Option<String>,
    pub errors_reported: Option<bool>,
    pub phases: Phases,
    /// More digests whose verdicts are still needed.
    pub in_use: Vec<String>,
    /// Attempts from this time on may be variants of one write of the operator, and all stay.
    pub variants_since: Option<Timestamp>,
    pub look_again: Option<Duration>,
}

/// Why a reconcile goes no further.
pub enum Stop {
    Reported(Box<Report>),
    Failed(Reason, ApiError),
}

impl Report {
    pub fn new(health: Health, reason: Reason, message: impl Into<String>) -> Self {
        Self {
            health,
            reason,
            message: message.into(),
            findings: Vec::new(),
            notes: Vec::new(),
            check_id: None,
            attempted: None,
            applied: None,
            inventory: None,
            observed_references: None,
            errors_reported: None,
            phases: Phases::Leave,
            in_use: Vec::new(),
            variants_since: None,
            look_again: None,
        }
    }

    /// What the check of one digest has come to. A pass is reported with the reason `Valid`.
    pub fn of_check(ledger: &CheckHistory<'_>, digest: &str) -> Self {
        let of = |health, outcome: &Outcome| Self {
            findings: outcome.findings.clone(),
            ..Self::new(health, outcome.reason, &outcome.message)
        };
        let standing = ledger.standing_of(digest);
        let mut report = match standing {
            CheckState::Valid(_, outcome) => of(Health::Ready, outcome),
            CheckState::Invalid(_, outcome) => of(Health::Stalled, outcome),
            // The cause stays in view while the next attempt runs.
            CheckState::Waiting { failure, .. }
            | CheckState::Checking { failure: Some(failure), .. }
            | CheckState::Due { failure: Some(failure) } => of(Health::Retrying, failure),
            CheckState::Checking { .. } | CheckState::Due { .. } => {
                Self::new(Health::Working, Reason::Checking, "the candidate is being checked")
            }
        };
        if let CheckState::Valid(attempt, _) = standing {
            report.findings.extend(ledger.other_image_warning(attempt));
        }
        report.attempted = Some(digest.to_owned());
        report.check_id =
            ledger.attempts_at(digest).first().map(|attempt| attempt.check_id.clone());
        report.expect_retry(ledger, digest);
        report
    }

    /// The same findings, for a candidate that is in service.
    pub fn in_service(self, reason: Reason, message: String, bypass: Option<&Bypass>) -> Self {
        let (reason, message) = match bypass {
            Some(Bypass { until, reason, .. }) => (
                Reason::Bypassed,
                format!("in service without a pass, by a bypass until {}: {reason}", until.0),
            ),
            None => (reason, message),
        };
        Self { health: Health::Ready, reason, message, ..self }
    }

    pub fn expect_retry(&mut self, ledger: &CheckHistory<'_>, digest: &str) {
        if let CheckState::Waiting { until, .. } = ledger.standing_of(digest) {
            self.look_again_at(until);
        }
    }

    pub fn look_again_in(&mut self, delay: impl Into<Option<Duration>>) {
        self.look_again = self.look_again.into_iter().chain(delay.into()).min();
    }

    pub fn look_again_at(&mut self, time: Timestamp) {
        self.look_again_in(
            Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default(),
        );
    }

    pub fn next_look(&mut self, ledger: &CheckHistory<'_>) -> Duration {
        if let Some(bypass) = ledger.gate().live_bypass(ledger.now()) {
            self.look_again_at(bypass.until.0);
        }
        let interval = Duration::from(ledger.gate().spec.interval);
        self.look_again.map_or(interval, |delay| delay.min(interval))
    }
}

impl Note {
    pub fn new(
        type_: ConditionType,
        holds: bool,
        reason: Reason,
        message: impl Into<String>,
    ) -> Self {
        Self { type_, holds, reason, message: message.into() }
    }

    /// If the candidate that is in service has been refused.
    pub fn restart_unsafe(ledger: &CheckHistory<'_>, digest: &str) -> Option<Self> {
        let CheckState::Invalid(_, outcome) = ledger.standing_of(digest) else { return None };
        let message =
            format!("the config in service would not survive a restart: {}", outcome.message);
        Some(Self::degraded(Reason::RestartUnsafe, message))
    }

    pub fn degraded(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(ConditionType::Degraded, true, reason, message)
    }
}

impl Stop {
    pub fn stalled(reason: Reason, message: impl Into<String>) -> Self {
        Self::Reported(Box::new(Report::new(Health::Stalled, reason, message)))
    }

    pub fn into_report(self) -> Result<Report, Self> {
        match self {
            Self::Reported(report) => Ok(*report),
            failed => Err(failed),
        }
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Failed(refusal_reason(&error), error)
    }
}

impl From<NotStarted> for Stop {
    fn from(error: NotStarted) -> Self {
        match error {
            NotStarted::Unfit(error) => source::Error::from(error).into(),
            NotStarted::Api(error) => error.into(),
        }
    }
}

impl From<source::Error> for Stop {
    fn from(error: source::Error) -> Self {
        if error.is_transient() {
            return Self::Failed(error.reason, ApiError::new("read the inputs", error));
        }
        Self::Reported(Box::new(error.into()))
    }
}

impl From<source::Error> for Report {
    fn from(error: source::Error) -> Self {
        Self {
            findings: vec![error.finding()],
            ..Self::new(Health::Stalled, error.reason, error.message)
        }
    }
}
