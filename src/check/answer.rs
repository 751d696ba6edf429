//! What the webhook says to a write of the operator. The gate works out the same answer, to see
//! whether the operator has heard it.
//!
//! A refusal contains no time, id or digest. The operator copies it into the Instance's status, and
//! a text that varies would make it loop. Health checks in users' clusters match how each text
//! starts (see `gitops/`), so those words must stay.

use super::{Attempt, CheckHistory, CheckState, Outcome};
use crate::api::{Finding, Reason, Severity};
use crate::candidate::Candidate;

pub(crate) const STALLED: &str =
    "; older pods still run that image, and the rollout that would replace them has stalled";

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

    pub(crate) fn suspended() -> Self {
        Self::new(Reason::Suspended, "held: the ConfigGate is suspended")
    }

    pub(crate) fn dependencies_not_ready() -> Self {
        Self::new(Reason::DependencyNotReady, "held: the ConfigGate waits for its dependencies")
    }

    pub(crate) fn pinned() -> Self {
        Self::new(Reason::Pinned, "held: the ConfigGate is pinned to a revision")
    }

    pub fn dry_run() -> Self {
        Self::new(
            Reason::Checking,
            "the change has not been checked, and a dry run starts no check",
        )
    }

    pub(crate) fn checking() -> Self {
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

/// The digest whose verdict answers for these bytes. A refusal counts for all variants of a
/// change, or each retry of the operator would start a Job. A pass counts only for its own bytes.
pub fn deciding_digest(history: &CheckHistory<'_>, candidate: &Candidate) -> String {
    let change = candidate.change();
    let mut variants =
        history.attempts().iter().filter(|a| a.change.as_deref() == Some(change.as_str()));
    let bypassed = variants.clone().map(|it| &it.digest).find(|it| history.bypass_of(it).is_some());
    let latest = variants.find_map(|variant| match history.state_of(&variant.digest) {
        CheckState::Valid(..) => Some(None),
        CheckState::Invalid(..) => Some(Some(&variant.digest)),
        _ => None,
    });
    let refused = bypassed.or(latest.flatten()).filter(|_| history.passed(candidate).is_none());
    refused.cloned().unwrap_or_else(|| candidate.digest().to_string())
}

/// `digests` has one entry for each kind of pod that may restart, and a last one for the newest
/// image and env. The write is admitted if all the former accept it, or if the newest does.
pub fn answer(history: &CheckHistory<'_>, digests: &[String]) -> Answer {
    answer_in_rollout(history, digests, false)
}

/// While the rollout is stalled, the older pods stay, and so a pass of the newest is not enough.
pub(crate) fn answer_in_rollout(
    history: &CheckHistory<'_>,
    digests: &[String],
    is_stalled: bool,
) -> Answer {
    if digests.iter().any(|digest| history.bypass_of(digest).is_some()) {
        return Answer::Admit { reason: Reason::Bypassed, warning: None };
    }
    let Some((newest, older)) = digests.split_last() else {
        return Answer::NotYet(Refusal::checking());
    };
    let objection = |digest: &String| match history.state_of(digest) {
        CheckState::Valid(..) => None,
        CheckState::Invalid(attempt, outcome) => {
            Some(Answer::Refuse(Refusal::invalid(attempt, outcome)))
        }
        CheckState::Waiting { failure, .. } => Some(Answer::Refuse(Refusal::unchecked(failure))),
        CheckState::Checking { failure, .. } | CheckState::Due { failure } => {
            Some(Answer::NotYet(failure.map_or_else(Refusal::checking, Refusal::unchecked)))
        }
    };
    let running = if older.is_empty() { digests } else { older };
    let mut objections: Vec<_> = running.iter().filter_map(objection).collect();
    if objections.is_empty() {
        return Answer::Admit { reason: Reason::Admitted, warning: None };
    }
    match history.state_of(newest) {
        // Wait for the older kinds' verdicts too: they tell whether those pods can restart.
        CheckState::Valid(..) if objections.contains(&Answer::NotYet(Refusal::checking())) => {}
        CheckState::Valid(attempt, _) if !is_stalled => {
            return Answer::Admit {
                reason: Reason::Admitted,
                warning: Some(restart_warning(attempt)),
            };
        }
        CheckState::Valid(..) => {
            if let Some(Answer::Refuse(refusal)) = objections.last_mut() {
                refusal.text += STALLED;
            }
        }
        _ => objections.extend(objection(newest).filter(|_| !is_stalled)),
    }
    let last = objections.len() - 1;
    let pending = objections.iter().rposition(|answer| matches!(answer, Answer::NotYet(_)));
    objections.swap_remove(pending.unwrap_or(last))
}

fn restart_warning(attempt: &Attempt) -> String {
    let image = attempt.check.image.as_deref().unwrap_or_default();
    format!(
        "only the new image ({image}) and env accept this config: old pods can't restart until they roll"
    )
}

#[cfg(test)]
mod tests;
