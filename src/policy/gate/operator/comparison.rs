//! Whether the operator's bytes are those that we render.

use std::collections::BTreeSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::monitor::Monitor;
use crate::api::{ConditionType, Reason};
use crate::candidate::{Bundle, Candidate};
use crate::check::CheckState;
use crate::policy::gate::observed::Memory;
use crate::policy::gate::summary::ExtraCondition;
use crate::source::{self, OperatorResource, Stored};

/// After every edit the two differ until the operator has written, so we wait before we say so.
const SETTLE: SignedDuration = SignedDuration::from_secs(5);
/// The wait while the operator has not taken up an edit, since its one worker may be busy. It must
/// end, because the operator never reports on a resource that another controller owns.
const SETTLE_WHEN_BUSY: SignedDuration = SignedDuration::from_secs(60);

pub enum Comparison<'a> {
    Matches,
    /// It is too early to tell. There is no `revisit` while our render is being checked, because
    /// its verdict starts a reconcile.
    Pending {
        revisit: Option<Timestamp>,
    },
    Differs(String),
    Failed(&'a source::Error),
}

impl<'a> Comparison<'a> {
    pub fn of(monitor: &Monitor<'a, '_>, memory: &mut Memory) -> Self {
        let Monitor { inputs, history, refused, .. } = monitor;
        let differed = memory.render_differs_since.take();
        let ours = match (&inputs.rendered, inputs.rendered().last()) {
            (Err(error), _) => return Self::Failed(error),
            (_, Some(ours)) => ours,
            (_, None) => return Self::Matches,
        };
        let theirs = inputs.in_service.first();
        let is_in_service = theirs.is_some_and(|theirs| theirs.change() == ours.change());
        if monitor.refused_our_render() || (refused.is_empty() && is_in_service) {
            return Self::Matches;
        }
        if memory.render_reported != Some(Reason::RenderDiffers) {
            if inputs.rendered().iter().any(|it| awaits_first_verdict(monitor, it)) {
                return Self::Pending { revisit: None };
            }
            // After a restart, the time of our render's verdict shows that a difference is old.
            let verdict = history.last_verdict(ours.digest().as_str());
            let verdict = verdict.filter(|_| memory.render_reported.is_none());
            let since = differed.filter(|(digest, _)| digest == ours.digest()).map(|it| it.1);
            let since = since.or_else(|| Some(verdict?.end.as_ref()?.at)).unwrap_or(history.now());
            memory.render_differs_since = Some((ours.digest().clone(), since));
            let until = since + if operator_is_busy(monitor) { SETTLE_WHEN_BUSY } else { SETTLE };
            if history.now() < until {
                // No watch tells us when the operator has taken up an edit.
                return Self::Pending { revisit: Some(until.min(history.now() + SETTLE)) };
            }
        }
        match theirs.map(|theirs| differing_files(ours.bundle(), theirs.bundle())) {
            _ if !refused.is_empty() => Self::Differs("the write that was refused".to_owned()),
            Some(files) if !files.is_empty() => {
                let editor = monitor.observed.runtime_secret().and_then(Stored::editor);
                let edit =
                    editor.map(|it| format!(", which {it}, and not the operator, last wrote"));
                Self::Differs(format!(
                    "the Secret in {}{}",
                    files.join(", "),
                    edit.unwrap_or_default()
                ))
            }
            _ => Self::Matches,
        }
    }

    /// `RenderMatches`. While the comparison is pending, an earlier match is still reported.
    pub fn condition(&self, last_reported: Option<Reason>) -> Option<ExtraCondition> {
        let decides = "the bytes that are written are checked, and decide";
        let (reason, message) = match self {
            Self::Pending { .. } if last_reported != Some(Reason::RenderMatches) => return None,
            Self::Pending { .. } | Self::Matches => {
                (Reason::RenderMatches, "the operator writes what we render".to_owned())
            }
            Self::Differs(what) => {
                (Reason::RenderDiffers, format!("our render differs from {what}; {decides}"))
            }
            Self::Failed(error) => (error.reason, format!("our render failed: {error}; {decides}")),
        };
        let matches = reason == Reason::RenderMatches;
        Some(ExtraCondition::new(ConditionType::RenderMatches, matches, reason, message))
    }
}

fn awaits_first_verdict(monitor: &Monitor<'_, '_>, candidate: &Candidate) -> bool {
    matches!(
        monitor.history.state_of(candidate.digest().as_str()),
        CheckState::Checking { failure: None, .. } | CheckState::Due { failure: None }
    )
}

/// Whether a selected resource has an edit that the operator has neither applied nor tried to.
fn operator_is_busy(monitor: &Monitor<'_, '_>) -> bool {
    let is_new = |it: &OperatorResource| it.status.observed_generation != it.metadata.generation;
    monitor.instance.status.phase == "Running"
        && monitor.inputs.resources.selected.iter().any(is_new)
}

fn differing_files(ours: &Bundle, theirs: &Bundle) -> Vec<String> {
    let names: BTreeSet<_> = ours.files().keys().chain(theirs.files().keys()).collect();
    names.into_iter().filter(|name| ours.get(name) != theirs.get(name)).cloned().collect()
}
