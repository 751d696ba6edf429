//! Which validations a gate keeps. They are its only record of verdicts.

use std::cmp::Reverse;

use k8s_openapi::jiff::Timestamp;

use crate::check::{Attempt, CheckHistory};

/// The operator can give one change as many variants as it has resources of a kind.
const VARIANT_LIMIT: usize = 64;

/// The attempts to delete. Those at a `needed` digest stay beyond `historyLimit`, and so do those
/// from `variants_since` on, which may be variants of one write of the operator.
pub fn surplus(
    history: &CheckHistory<'_>,
    needed: &[String],
    variants_since: Option<Timestamp>,
) -> Vec<Attempt> {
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
        let is_needed = is_variant || needed.contains(&attempt.digest);
        attempt.end.is_none() || (is_needed && (ended_last(attempt) || is_last_verdict(attempt)))
    };
    let (staying, mut others): (Vec<_>, Vec<_>) =
        history.attempts().iter().enumerate().partition(must_stay);
    // A row of retries must not push out the verdicts that a rollback would use.
    others.sort_by_key(|(_, attempt)| Reverse(ended_last(attempt)));
    let room = (history.gate().spec.history_limit as usize).saturating_sub(staying.len());
    // Delete the oldest first, so that an old verdict never outlives a newer one of its digest.
    others.into_iter().skip(room).rev().map(|(_, attempt)| attempt.clone()).collect()
}
