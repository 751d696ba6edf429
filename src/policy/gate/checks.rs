//! Which checks a gate starts, and which it cancels.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::candidate::Candidate;
use crate::check::{Attempt, CheckHistory, CheckState, Staging};

/// How long a check of older inputs delays the next. A burst of edits then costs a few Jobs,
/// and a check that hangs delays its fix only this long.
pub const COALESCE: SignedDuration = SignedDuration::from_secs(3);

pub struct Wanted<'a> {
    /// Each needs a verdict now.
    pub candidates: Vec<&'a Candidate>,
    /// A running check of any other digest is superseded.
    pub needed: Vec<String>,
    /// The age at which a superseded check is cancelled.
    pub cancel_after: SignedDuration,
}

#[derive(Debug)]
pub struct CheckPlan<'a> {
    pub start: Vec<&'a Candidate>,
    pub cancel: Vec<Attempt>,
    /// Every digest whose verdict matters now.
    pub needed: Vec<String>,
    /// When a check that was put off can start, or a superseded one is to be cancelled.
    pub revisit: Option<Timestamp>,
}

impl<'a> CheckPlan<'a> {
    /// The superseded checks of the digests in `may_finish` are not cancelled, unless a needed one
    /// waits for room.
    pub fn new(history: &CheckHistory<'_>, wanted: Wanted<'a>, may_finish: &[String]) -> Self {
        let (Wanted { candidates, needed, cancel_after }, now) = (wanted, history.now());
        let is_superseded = |it: &&Attempt| it.end.is_none() && !needed.contains(&it.digest);
        let superseded = history.attempts().iter().filter(is_superseded);
        let put_off_until = superseded.clone().map(|attempt| attempt.created + COALESCE).max();
        let put_off_until = put_off_until.filter(|until| now < *until);

        let mut start: Vec<&Candidate> = Vec::new();
        for &candidate in candidates.iter().filter(|_| put_off_until.is_none()) {
            let is_due = history.passed(candidate).is_none()
                && matches!(history.state(candidate), CheckState::Due { .. });
            if is_due && start.iter().all(|other| other.digest() != candidate.digest()) {
                start.push(candidate);
            }
        }
        let deadline = |attempt: &Attempt| attempt.created + cancel_after;
        let is_short_of_room = history
            .attempts()
            .iter()
            .any(|it| needed.contains(&it.digest) && history.obstacle(it).is_some());
        let superseded =
            superseded.filter(|it| is_short_of_room || !may_finish.contains(&it.digest));
        let (mut cancel, spared): (Vec<_>, Vec<_>) = superseded.partition(|it| deadline(it) <= now);
        cancel.extend(candidates.iter().filter_map(|it| waits_with_old_settings(history, it)));
        let revisit = spared.into_iter().map(deadline).chain(put_off_until).min();
        Self { start, cancel: cancel.into_iter().cloned().collect(), needed, revisit }
    }
}

/// The check of this candidate, if it is stuck and the gate's settings have changed since it began.
/// A setting such as a toleration is not in the digest, and may be just what the check lacks.
fn waits_with_old_settings<'h>(
    history: &'h CheckHistory<'_>,
    candidate: &Candidate,
) -> Option<&'h Attempt> {
    let attempt = *history.attempts_at(candidate.digest().as_str()).first()?;
    history.obstacle(attempt)?;
    (attempt.check != Staging::of(candidate).check).then_some(attempt)
}

pub fn digests<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> Vec<String> {
    candidates.into_iter().map(|candidate| candidate.digest().to_string()).collect()
}
