//! What the webhook does about one write of the operator.

use crate::candidate::Candidate;
use crate::check::{Answer, CheckHistory, CheckState, Refusal, answer_in_rollout, deciding_digest};

pub struct Observed<'a> {
    pub history: &'a CheckHistory<'a>,
    /// The answer to every write, while the gate is paused or pinned.
    pub closed: Option<&'a Refusal>,
    /// The written bytes for each kind of pod, as `Rollout::line_up` gives them.
    pub candidates: &'a [Candidate],
    pub is_stalled: bool,
    pub dry_run: bool,
}

#[derive(Debug)]
pub enum Decision<'a> {
    Answer(Answer),
    /// Start checks of these candidates, if any, and wait a little for the verdict.
    Hold {
        start: Vec<&'a Candidate>,
    },
}

impl Observed<'_> {
    /// The digests whose verdicts answer for the write.
    pub fn digests(&self) -> Vec<String> {
        self.candidates.iter().map(|candidate| deciding_digest(self.history, candidate)).collect()
    }

    /// Only a first check is waited for, because a retry after a failure is unlikely to end soon.
    pub fn is_worth_waiting_for(&self) -> bool {
        self.answer() == Answer::NotYet(Refusal::checking())
    }

    /// The answer if there is no more time to wait.
    pub fn answer(&self) -> Answer {
        match self.closed {
            Some(refusal) => Answer::Refuse(refusal.clone()),
            None => answer_in_rollout(self.history, &self.digests(), self.is_stalled),
        }
    }
}

pub fn decide<'a>(observed: &Observed<'a>) -> Decision<'a> {
    let digests = observed.digests();
    let is_due = |candidate: &&Candidate| {
        digests.contains(&candidate.digest().to_string())
            && matches!(observed.history.state(candidate), CheckState::Due { .. })
    };
    let mut due: Vec<_> = observed.candidates.iter().filter(is_due).collect();
    due.dedup_by_key(|candidate| candidate.digest());
    match observed.answer() {
        Answer::NotYet(_) if !observed.dry_run => Decision::Hold { start: due },
        Answer::NotYet(_) if !due.is_empty() => {
            Decision::Answer(Answer::NotYet(Refusal::dry_run()))
        }
        answer => Decision::Answer(answer),
    }
}

#[cfg(test)]
mod tests;
