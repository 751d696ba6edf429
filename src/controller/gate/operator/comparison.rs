//! Whether the operator's bytes are those that we render.

use std::collections::BTreeSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::scene::Scene;
use crate::api::{ConditionType, Reason};
use crate::candidate::Bundle;
use crate::check::CheckState;
use crate::controller::gate::Pass;
use crate::controller::gate::report::{Note, Report};

/// After every edit the two differ until the operator has written. That is not worth a word.
const SETTLE: SignedDuration = SignedDuration::from_secs(5);
/// The same while the operator has not taken up an edit: its one worker may be busy with others.
/// It has an end, since the operator never reports on a resource that another controller owns.
const SETTLE_WHEN_BUSY: SignedDuration = SignedDuration::from_secs(60);

pub enum Comparison {
    Matches,
    /// With no end while our render is being checked, since the verdict starts a reconcile.
    InFlux {
        until: Option<Timestamp>,
    },
    Differs(String),
    Failed(Reason, String),
}

impl Comparison {
    pub fn of(pass: &Pass<'_>, scene: &Scene) -> Self {
        let ours = match (&scene.ours, scene.rendered().last()) {
            (Err(error), _) => return Self::Failed(error.reason, error.message.clone()),
            (_, Some(ours)) => ours,
            (_, None) => return Self::Matches,
        };
        let theirs = scene.in_service.first();
        let matches = match scene.held.is_empty() {
            true => theirs.is_some_and(|theirs| theirs.change() == ours.change()),
            false => scene.holds_our_render(&pass.ledger),
        };
        let now = pass.ledger.now();
        let is_checking = scene.rendered().iter().any(|candidate| {
            let standing = pass.ledger.standing_of(candidate.digest().as_str());
            matches!(
                standing,
                CheckState::Checking { failure: None, .. } | CheckState::Due { failure: None }
            )
        });
        let since = pass.context.memories.update(pass.gate, |memory| {
            let is_timed = !matches && !is_checking;
            memory.differing.take_if(|(digest, _)| !is_timed || digest != ours.digest());
            is_timed.then(|| memory.differing.get_or_insert((ours.digest().clone(), now)).1)
        });
        let was_said = pass
            .gate
            .condition(ConditionType::RenderMatches)
            .is_some_and(|c| c.reason == Reason::RenderDiffers);
        let settle = if scene.awaits_the_operator() { SETTLE_WHEN_BUSY } else { SETTLE };
        match since.map(|since| since + settle) {
            _ if matches => Self::Matches,
            until if !was_said && until.is_none_or(|until| now < until) => Self::InFlux { until },
            _ if !scene.held.is_empty() => Self::Differs("the write that is held back".to_owned()),
            _ => match theirs.map(|theirs| differing_files(ours.bundle(), theirs.bundle())) {
                Some(files) if !files.is_empty() => Self::Differs(files.join(", ")),
                _ => Self::Matches,
            },
        }
    }

    pub fn is_in_flux(&self) -> bool {
        matches!(self, Self::InFlux { .. })
    }

    pub fn note(&self, pass: &Pass<'_>, report: &mut Report) {
        let note = |holds, reason, message: String| {
            Note::new(ConditionType::RenderMatches, holds, reason, message)
        };
        let decides = "the operator's bytes are checked, and decide";
        let note = match self {
            Self::Matches => {
                Some(note(true, Reason::RenderMatches, "the operator writes what we render".into()))
            }
            Self::Differs(what) => Some(note(
                false,
                Reason::RenderDiffers,
                format!("our render differs from the operator's in {what}; {decides}"),
            )),
            Self::Failed(reason, cause) => {
                Some(note(false, *reason, format!("our render failed: {cause}; {decides}")))
            }
            Self::InFlux { until } => {
                // No watch tells us when the operator has taken up an edit.
                let next = until.map(|until| until.min(pass.ledger.now() + SETTLE));
                next.into_iter().for_each(|time| report.look_again_at(time));
                let last =
                    pass.gate.condition(ConditionType::RenderMatches).filter(|last| last.is_true());
                last.map(|last| note(true, last.reason, last.message.clone()))
            }
        };
        report.notes.extend(note);
    }
}

fn differing_files(ours: &Bundle, theirs: &Bundle) -> Vec<String> {
    let names: BTreeSet<_> = ours.files().keys().chain(theirs.files().keys()).collect();
    names.into_iter().filter(|name| ours.get(name) != theirs.get(name)).cloned().collect()
}
