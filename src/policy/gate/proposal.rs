//! A candidate that the gate may put into service, and what its checks say of it.

use super::checks::digests;
use super::summary::{Headline, Health};
use crate::api::{Finding, Mode, RequestList};
use crate::candidate::Candidate;
use crate::check::{Answer, CheckHistory, Passed, Staging, answer_in_rollout};
use crate::source::{self, Ingredients, Request, Rollout};

pub struct Proposal {
    pub candidate: Candidate,
    /// The renderer's warnings.
    pub warnings: Vec<Finding>,
    /// The older kinds of pod, with the candidate's files.
    pub rollout: Rollout,
    pub ingredients: Option<Ingredients>,
}

/// A proposal, or why its inputs give none.
pub type Proposed = Result<Proposal, source::Error>;

pub enum Step<'a> {
    Promote(&'a Proposal, Passed<'a>),
    /// It needs a check, waits for one, or was refused by one.
    Check,
    /// It is refused without a check.
    Reject(source::Error),
}

impl Proposal {
    /// Its files for each kind of pod.
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> + Clone {
        [&self.candidate].into_iter().chain(&self.rollout.older)
    }

    pub fn with_requests(mut self, requests: &[RequestList]) -> Self {
        self.rollout.older =
            self.rollout.older.into_iter().map(|it| it.with_requests(requests)).collect();
        Self { candidate: self.candidate.with_requests(requests), ..self }
    }

    pub fn digest(&self) -> &str {
        self.candidate.digest().as_str()
    }

    /// Whether the pods of an older kind refuse these files, or have no verdict on them yet.
    fn older_pods_object(&self, history: &CheckHistory<'_>) -> bool {
        let kinds = digests(&self.rollout.line_up(std::slice::from_ref(&self.candidate)));
        let answer = answer_in_rollout(history, &kinds, self.rollout.is_stalled);
        history.gate().spec.mode != Mode::Guard
            && !matches!(answer, Answer::Admit { .. })
            && !history.is_in_service(&self.candidate)
    }
}

impl<'a> Step<'a> {
    pub fn of(proposed: &'a Proposed, history: &CheckHistory<'a>) -> Self {
        let proposal = match proposed {
            Ok(proposal) => proposal,
            Err(error) => return Self::Reject(error.clone()),
        };
        let is_bypassed = history.bypass_of(proposal.digest()).is_some();
        let strictly = Request::of_gate(history.gate()).refuse_if_strict(&proposal.warnings);
        match (strictly, history.passed(&proposal.candidate)) {
            (Err(error), _) if !is_bypassed => Self::Reject(error),
            (_, Some(passed)) if !proposal.older_pods_object(history) => {
                Self::Promote(proposal, passed)
            }
            _ => match Staging::of(&proposal.candidate).check_size() {
                Ok(()) => Self::Check,
                Err(error) => Self::Reject(error.into()),
            },
        }
    }

    pub fn headline(&self, proposed: &Proposed, history: &CheckHistory<'_>) -> Headline {
        match self {
            Self::Reject(error) => Headline {
                attempted: proposed.as_ref().ok().map(|it| it.digest().to_owned()),
                ..Headline::of_unusable_inputs(error)
            },
            Self::Promote(..) | Self::Check => headline_of_check(proposed, history),
        }
    }
}

/// What the check of a proposal has come to, with the renderer's warnings.
pub fn headline_of_check(proposed: &Proposed, history: &CheckHistory<'_>) -> Headline {
    let proposal = match proposed {
        Ok(proposal) => proposal,
        Err(error) => return Headline::of_unusable_inputs(error),
    };
    let mut headline = Headline::of_check(history, proposal.digest());
    if headline.health == Health::Ready && proposal.older_pods_object(history) {
        let kinds = digests(&proposal.rollout.older);
        headline = Headline::of_objection(history, &kinds, proposal.digest());
    }
    let request = Request::of_gate(history.gate());
    headline.with_findings(request.remarks(&proposal.candidate, &proposal.warnings))
}
