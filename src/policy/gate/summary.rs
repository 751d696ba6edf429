//! How a gate is doing, and who must hear of it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;

use super::resources::Resources;
use crate::api::{Bypass, ConditionType, Finding, HeldObject, InventoryEntry, Reason, Severity};
use crate::candidate::Candidate;
use crate::check::{CheckHistory, CheckState, NotStarted, Outcome, STALLED, refusal_reason};
use crate::policy::wake::Wake;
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

/// What has become of the latest inputs. It gives `Ready`, `Reconciling` and `Stalled`.
#[derive(Clone, Debug)]
pub struct Headline {
    pub health: Health,
    pub reason: Reason,
    pub message: String,
    pub findings: Vec<Finding>,
    /// The digest of the latest candidate, if there is one.
    pub attempted: Option<String>,
}

/// A condition beside `Ready`, `Reconciling` and `Stalled`.
#[derive(Clone, Debug)]
pub struct ExtraCondition {
    pub type_: ConditionType,
    pub is_true: bool,
    pub reason: Reason,
    pub message: String,
}

/// What the operator's resources should show.
#[derive(Clone, Copy)]
pub enum Phases<'a> {
    Unchanged,
    /// None of this gate's errors.
    NoErrors(Option<&'a Resources>),
    Passed(&'a Resources),
    Refused(&'a Resources),
    /// All but the held ones are applied.
    Partly(&'a Resources),
}

/// Where a field of the status is `None` here, the status keeps what it has.
pub struct Summary<'a> {
    pub headline: Headline,
    pub conditions: Vec<ExtraCondition>,
    pub applied: Option<String>,
    pub inventory: Option<Vec<InventoryEntry>>,
    pub observed_references: Option<String>,
    pub held: Option<Vec<HeldObject>>,
    /// Whether a renewed certificate goes into service, although the gate is not Ready.
    pub renewals_pass: bool,
    pub phases: Phases<'a>,
    /// For the gate's Instance.
    pub wake: Option<(&'a ObjectMeta, Wake)>,
    /// The gate's Instance, and the generation that its phase refers to. The inner `None` means
    /// that this gate can't tell.
    pub generation: Option<(&'a ObjectMeta, Option<i64>)>,
    /// The Secret that the operator has written, if the serving pods should see it at once.
    pub refresh_pods: Option<&'a ObjectMeta>,
    /// More digests whose verdicts the gate keeps beyond `historyLimit`.
    pub also_needed: Vec<String>,
    /// Attempts from this time on may be variants of one write of the operator, and are all kept.
    pub variants_since: Option<Timestamp>,
    pub revisit: Option<Timestamp>,
}

impl Headline {
    pub fn new(health: Health, reason: Reason, message: impl Into<String>) -> Self {
        Self { health, reason, message: message.into(), findings: Vec::new(), attempted: None }
    }

    /// What the check of one digest has come to. A pass is reported with the reason `Valid`.
    pub fn of_check(history: &CheckHistory<'_>, digest: &str) -> Self {
        let of = |health, outcome: &Outcome| Self {
            findings: outcome.findings.clone(),
            ..Self::new(health, outcome.reason, &outcome.message)
        };
        let headline = match history.state_of(digest) {
            CheckState::Valid(attempt, outcome) => {
                of(Health::Ready, outcome).with_findings(history.other_image_warning(attempt))
            }
            CheckState::Invalid(_, outcome) => of(Health::Stalled, outcome),
            CheckState::Checking { attempt, failure }
                if let Some(it) = history.obstacle(attempt) =>
            {
                let is_usual = it.reason == Reason::Queued && failure.is_none();
                Self::new(
                    if is_usual { Health::Working } else { Health::Retrying },
                    it.reason,
                    &it.message,
                )
            }
            // The cause of the last failure stays in the status while the next attempt runs.
            CheckState::Waiting { failure, .. }
            | CheckState::Checking { failure: Some(failure), .. }
            | CheckState::Due { failure: Some(failure) } => of(Health::Retrying, failure),
            CheckState::Checking { .. } | CheckState::Due { .. } => {
                Self::new(Health::Working, Reason::Checking, "the candidate is being checked")
            }
        };
        Self { attempted: Some(digest.to_owned()), ..headline }
    }

    /// For a change that is not let through: the check that it waits for, or else the one that
    /// refuses it. `digests` are as `check::answer` takes them.
    pub fn of_objection(history: &CheckHistory<'_>, digests: &[String], newest: &str) -> Self {
        let of_newest = Self::of_check(history, newest);
        let all: Vec<_> = digests.iter().map(|digest| Self::of_check(history, digest)).collect();
        let objection = [Health::Working, Health::Retrying, Health::Stalled]
            .into_iter()
            .find_map(|health| all.iter().rfind(|headline| headline.health == health));
        let mut headline = objection.unwrap_or(&of_newest).clone();
        if headline.health == Health::Stalled && of_newest.health == Health::Ready {
            let refusing = headline.attempted.as_ref().and_then(|it| history.last_verdict(it));
            let image = refusing.and_then(|it| it.check.image.as_deref()).unwrap_or_default();
            headline.message += &format!(" [checked with {image}]{STALLED}");
        }
        Self { attempted: of_newest.attempted, ..headline }
    }

    pub fn of_unusable_inputs(error: &source::Error) -> Self {
        Self::new(Health::Stalled, error.reason, &error.message).with_findings([error.finding()])
    }

    /// Replaces the health, the reason and the message. The findings and the attempted digest stay.
    pub fn restate(&mut self, health: Health, reason: Reason, message: impl Into<String>) {
        (self.health, self.reason, self.message) = (health, reason, message.into());
    }

    pub fn with_findings(mut self, more: impl IntoIterator<Item = Finding>) -> Self {
        self.findings.extend(more);
        self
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

    /// If one of our writes failed, that becomes the message. The findings stay.
    pub fn or_write_failure(self, failure: Option<&NotStarted>) -> Self {
        let (health, reason, message) = match failure {
            None => return self,
            Some(NotStarted::Unfit(error)) => (Health::Stalled, error.reason(), error.to_string()),
            Some(NotStarted::Api(error)) => {
                (Health::Retrying, refusal_reason(error), error.to_string())
            }
        };
        Self { health, reason, message, ..self }
    }

    /// Whether the inputs are at fault. A name that doesn't resolve counts, although it is retried.
    pub fn blames_the_inputs(&self) -> bool {
        self.health == Health::Stalled || self.reason == Reason::NameNotResolved
    }

    /// The findings that block the change: its errors, or under `strict` its warnings.
    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        let gravest = Finding::headline(&self.findings).map_or(Severity::Error, |it| it.severity);
        self.findings.iter().filter(move |finding| finding.severity == gravest)
    }
}

impl ExtraCondition {
    pub fn new(
        type_: ConditionType,
        is_true: bool,
        reason: Reason,
        message: impl Into<String>,
    ) -> Self {
        Self { type_, is_true, reason, message: message.into() }
    }

    pub fn degraded(reason: Reason, message: String) -> Self {
        Self::new(ConditionType::Degraded, true, reason, message)
    }

    pub fn restart_unsafe(cause: &str) -> Self {
        let message = format!("the config in service would not survive a restart: {cause}");
        Self::degraded(Reason::RestartUnsafe, message)
    }

    /// `Degraded`, if HAProxy would not start with one of these candidates.
    pub fn of_restart<'a>(
        history: &CheckHistory<'_>,
        in_service: impl IntoIterator<Item = &'a Candidate>,
    ) -> Option<Self> {
        in_service.into_iter().find_map(|it| Self::of_restart_with(history, it.digest().as_str()))
    }

    pub fn of_restart_with(history: &CheckHistory<'_>, digest: &str) -> Option<Self> {
        let outcome = match history.state_of(digest) {
            CheckState::Invalid(_, outcome) => outcome,
            state => state.failure().filter(|failure| {
                matches!(failure.reason, Reason::NameNotResolved | Reason::ConfigUnreadable)
            })?,
        };
        let image = history.attempts_at(digest).first()?.check.image.clone().unwrap_or_default();
        let cause = format!("{} [checked with {image}]", outcome.message);
        // Exit code 0 means that HAProxy would start, and only one of our own rules objects.
        (outcome.exit_code != Some(0)).then(|| Self::restart_unsafe(&cause))
    }
}

impl Summary<'_> {
    pub fn revisit_by(&mut self, time: Timestamp) {
        self.revisit = Some(self.revisit.map_or(time, |earlier| earlier.min(time)));
    }
}

impl From<Headline> for Summary<'_> {
    fn from(headline: Headline) -> Self {
        Self {
            headline,
            conditions: Vec::new(),
            applied: None,
            inventory: None,
            observed_references: None,
            held: None,
            renewals_pass: false,
            phases: Phases::Unchanged,
            generation: None,
            wake: None,
            refresh_pods: None,
            also_needed: Vec::new(),
            variants_since: None,
            revisit: None,
        }
    }
}
