//! Which validations a gate keeps. They are its only record of verdicts.

use std::cmp::Reverse;

use super::summary::Summary;
use crate::check::{Attempt, CheckHistory};

/// The operator can give one change as many variants as it has resources of a kind.
const VARIANT_LIMIT: usize = 64;

/// The attempts to delete. The verdicts that the gate still needs stay beyond `historyLimit`.
/// If a quota has no room for the next validation, one more goes.
pub fn surplus(
    history: &CheckHistory<'_>,
    needed: &[String],
    summary: &Summary<'_>,
    lacks_room: bool,
) -> Vec<Attempt> {
    let Summary { headline, applied, also_needed, variants_since, .. } = summary;
    let status = history.gate().status.as_ref();
    let applied = applied.as_ref().or(status.and_then(|it| it.applied_digest.as_ref()));
    let attempted =
        headline.attempted.as_ref().or(status.and_then(|it| it.attempted_digest.as_ref()));
    let needed: Vec<_> = needed.iter().chain(also_needed).chain(applied).chain(attempted).collect();
    // While a retry runs, the status shows the cause of the attempt that ended before it.
    let ended_last = |attempt: &Attempt| {
        let mut attempts = history.attempts_at(&attempt.digest).into_iter();
        attempts.find(|it| it.end.is_some()).is_some_and(|last| last.uid == attempt.uid)
    };
    // The backoff counts the failures since this attempt.
    let is_last_verdict = |attempt: &Attempt| {
        history.last_verdict(&attempt.digest).is_some_and(|last| last.uid == attempt.uid)
    };
    let must_stay = |(rank, attempt): &(usize, &Attempt)| {
        let is_variant =
            *rank < VARIANT_LIMIT && variants_since.is_some_and(|since| attempt.created >= since);
        let is_needed = is_variant || needed.contains(&&attempt.digest);
        attempt.end.is_none() || (is_needed && (ended_last(attempt) || is_last_verdict(attempt)))
    };
    let (staying, mut others): (Vec<_>, Vec<_>) =
        history.attempts().iter().enumerate().partition(must_stay);
    // A row of retries must not push out the verdicts that a rollback would use.
    others.sort_by_key(|(_, attempt)| Reverse(ended_last(attempt)));
    let room = (history.gate().spec.history_limit as usize).saturating_sub(staying.len());
    let room = room.min(others.len().saturating_sub(lacks_room.into()));
    // Delete the oldest first, so that an old verdict never outlives a newer one of its digest.
    others.into_iter().skip(room).rev().map(|(_, attempt)| attempt.clone()).collect()
}
