//! What the webhook says to a write of the operator. The gate works out the same answer, to see
//! whether the operator has heard it.
//!
//! A refusal holds no time, id or digest. The operator copies it into the Instance's status, and
//! a text that varies would make it loop.

use super::{Attempt, CheckHistory, CheckState, Outcome};
use crate::api::{ConditionType, ConfigGate, Finding, Reason, Severity};
use crate::candidate::Candidate;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Admit {
        reason: Reason,
        warning: Option<String>,
    },
    /// A refusal that a running or due check may overturn.
    NotYet(Refusal),
    Refuse(Refusal),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: Reason,
    pub text: String,
}

impl Refusal {
    pub fn new(reason: Reason, text: impl Into<String>) -> Self {
        Self { reason, text: text.into() }
    }

    /// Why this gate admits nothing at all for now.
    pub fn of_gate(gate: &ConfigGate) -> Option<Self> {
        let ready = gate.condition(ConditionType::DependenciesReady).is_some_and(|condition| {
            condition.is_true() && condition.observed_generation == gate.metadata.generation
        });
        if gate.spec.suspend {
            Some(Self::new(Reason::Suspended, "held: the ConfigGate is suspended"))
        } else if !gate.spec.depends_on.is_empty() && !ready {
            Some(Self::new(
                Reason::DependencyNotReady,
                "held: the ConfigGate waits for its dependencies",
            ))
        } else {
            None
        }
    }

    pub fn dry_run() -> Self {
        Self::new(
            Reason::Checking,
            "the change has not been checked, and a dry run starts no check",
        )
    }

    fn checking() -> Self {
        Self::new(
            Reason::Checking,
            "the change is being checked, and goes on by itself if it passes",
        )
    }

    fn unchecked(failure: &Outcome) -> Self {
        let reason = failure.reason;
        let text = format!("the change could not be checked ({reason}): the ConfigGate says why");
        Self::new(reason, text)
    }

    fn invalid(attempt: &Attempt, outcome: &Outcome) -> Self {
        let headline = Finding::headline(&outcome.findings);
        let headline = headline.map_or_else(|| outcome.message.clone(), Finding::to_string);
        let image = attempt.check.image.as_deref().unwrap_or_default();
        let more = match outcome.findings.iter().filter(|f| f.severity == Severity::Error).count() {
            0 | 1 => String::new(),
            errors => format!(" (and {} more in the ConfigGate)", errors - 1),
        };
        Self::new(outcome.reason, format!("{headline}{more} [checked with {image}]"))
    }
}

/// The digest whose verdict answers for these bytes. A refusal stands for all variants of a
/// change, or each retry of the operator would start a Job and get a new text. A pass never does.
pub fn deciding_digest(ledger: &CheckHistory<'_>, candidate: &Candidate) -> String {
    let change = candidate.change();
    let mut variants =
        ledger.attempts().iter().filter(|a| a.change.as_deref() == Some(change.as_str()));
    let bypassed = variants.clone().map(|it| &it.digest).find(|it| ledger.bypass_of(it).is_some());
    let latest = variants.find_map(|variant| match ledger.standing_of(&variant.digest) {
        CheckState::Valid(..) => Some(None),
        CheckState::Invalid(..) => Some(Some(&variant.digest)),
        _ => None,
    });
    let refused = bypassed.or(latest.flatten()).filter(|_| ledger.passed(candidate).is_none());
    refused.cloned().unwrap_or_else(|| candidate.digest().to_string())
}

/// `digests` are the write's bytes with the running image and env, and then, if the Instance asks
/// for others, with those. It is enough that one passes.
pub fn answer(ledger: &CheckHistory<'_>, digests: &[String]) -> Answer {
    let mut refusal = None;
    if digests.iter().any(|digest| ledger.bypass_of(digest).is_some()) {
        return Answer::Admit { reason: Reason::Bypassed, warning: None };
    }
    let mut pending = None;
    for digest in digests {
        match ledger.standing_of(digest) {
            // Whether the old pods can restart is not known yet, and worth a moment's wait.
            CheckState::Valid(..) if pending == Some(Refusal::checking()) => {}
            CheckState::Valid(attempt, _) => {
                let warning = refusal.or(pending).map(|_| restart_warning(attempt));
                return Answer::Admit { reason: Reason::Admitted, warning };
            }
            CheckState::Invalid(attempt, outcome) => {
                refusal = Some(Refusal::invalid(attempt, outcome))
            }
            CheckState::Waiting { failure, .. } => refusal = Some(Refusal::unchecked(failure)),
            CheckState::Checking { failure, .. } | CheckState::Due { failure } => {
                pending = Some(failure.map_or_else(Refusal::checking, Refusal::unchecked));
            }
        }
    }
    match (pending, refusal) {
        (None, Some(refusal)) => Answer::Refuse(refusal),
        (pending, _) => Answer::NotYet(pending.unwrap_or_else(Refusal::checking)),
    }
}

fn restart_warning(attempt: &Attempt) -> String {
    let image = attempt.check.image.as_deref().unwrap_or_default();
    format!(
        "only the new image ({image}) and env accept this config: old pods can't restart until they roll"
    )
}

#[cfg(test)]
mod tests;
