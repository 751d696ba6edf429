//! Edits that never pause still ship: a check of earlier inputs may finish, and its pass is promoted.
//!
//! The check's temporary Secret is gone by the time of the promotion, so the gate keeps the files
//! in memory.

use std::sync::Arc;

use super::alternatives::{Alternatives, Material, Recipe, Want};
use super::checks::digests;
use super::proposal::{Proposal, Step};
use crate::candidate::Digest;
use crate::check::{CheckHistory, CheckState};

/// The checks of this many of the oldest drafts are never cancelled for a later edit. There are
/// two, so that one can finish even if the other hangs.
const SPARED: usize = 2;

#[derive(Clone, Default)]
pub struct Drafts {
    /// Oldest first. All are newer than the files in service.
    list: Vec<Arc<Draft>>,
    /// The digest of the files in service. If another leader has changed those files, the drafts
    /// may no longer be newer.
    over: Option<Digest>,
}

struct Draft {
    /// The candidate's digest for each kind of pod, the workload's own first.
    digests: Vec<String>,
    material: Material,
}

impl Drafts {
    /// Keeps the drafts only if the files in service are still those that they were made over.
    pub fn if_over(self, in_service: Option<&Digest>) -> Self {
        if self.over.as_ref() == in_service { self } else { Self::default() }
    }

    /// The newest draft that has passed, in an image and env that the pods still have.
    pub fn newest_pass<'a>(
        &self,
        alternatives: &'a Alternatives,
        history: &CheckHistory<'a>,
    ) -> Result<Option<Step<'a>>, Want> {
        for draft in self.list.iter().rev() {
            let digest = &draft.digests[0];
            if matches!(history.state_of(digest), CheckState::Valid(..)) {
                let recipe = Recipe::Draft(digest.clone());
                let proposed = alternatives.proposal(recipe, || draft.material.clone())?;
                if let step @ Step::Promote(..) = Step::of(proposed, history) {
                    return Ok(Some(step));
                }
            }
        }
        Ok(None)
    }

    /// The digests whose checks may finish.
    pub fn spared(&self, history: &CheckHistory<'_>) -> Vec<String> {
        let running = self.list.iter().filter(|draft| draft.is_running(history));
        running.take(SPARED).flat_map(|draft| draft.digests.clone()).collect()
    }

    /// Drops the one with this digest, and all that are older.
    pub fn promoted(&mut self, digest: &str) {
        let position = self.list.iter().position(|draft| draft.digests[0] == digest);
        self.list.drain(..position.map_or(self.list.len(), |it| it + 1));
    }

    /// Adds the proposals of the latest inputs, and forgets what is no longer being checked.
    pub fn update<'a>(
        &mut self,
        latest: impl IntoIterator<Item = &'a Proposal>,
        in_service: Option<Digest>,
        history: &CheckHistory<'_>,
    ) {
        for proposal in latest {
            let files = Some((proposal.candidate.bundle().clone(), proposal.warnings.clone()));
            let material = Material { files, ingredients: proposal.ingredients.clone() };
            self.list.retain(|draft| draft.digests[0] != proposal.digest());
            self.list.push(Arc::new(Draft { digests: digests(proposal.candidates()), material }));
        }
        self.list.retain(|draft| draft.is_running(history));
        self.over = in_service;
    }
}

impl Draft {
    fn is_running(&self, history: &CheckHistory<'_>) -> bool {
        self.digests.iter().any(|it| matches!(history.state_of(it), CheckState::Checking { .. }))
    }
}
