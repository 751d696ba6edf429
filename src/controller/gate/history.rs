//! Which validations a gate keeps. They are its only record of verdicts.

use std::cmp::Reverse;

use k8s_openapi::jiff::Timestamp;

use super::Pass;
use super::report::Report;
use crate::check::{Attempt, CheckHistory};
use crate::cluster::ApiError;

/// The operator can give one change as many variants as it has resources of a kind.
const VARIANT_LIMIT: usize = 64;

pub(super) async fn prune(pass: &mut Pass<'_>, report: &Report) -> Result<(), ApiError> {
    let status = pass.gate.status.as_ref();
    let applied = report.applied.as_ref().or(status.and_then(|s| s.applied_digest.as_ref()));
    let attempted = report.attempted.as_ref().or(status.and_then(|s| s.attempted_digest.as_ref()));
    let in_use: Vec<_> = report.in_use.iter().chain(applied).chain(attempted).cloned().collect();
    for attempt in surplus(&pass.ledger, &in_use, report.variants_since) {
        pass.discard(&attempt).await?;
    }
    Ok(())
}

pub(super) fn surplus(
    ledger: &CheckHistory<'_>,
    in_use: &[String],
    variants_since: Option<Timestamp>,
) -> Vec<Attempt> {
    // A running retry shows the cause of the attempt before it.
    let latest = |attempt: &Attempt| {
        let mut ended = ledger.attempts_at(&attempt.digest).into_iter().filter(|a| a.end.is_some());
        ended.next().is_some_and(|latest| latest.uid == attempt.uid)
    };
    let is_needed = |rank: usize, attempt: &Attempt| {
        let is_variant =
            rank < VARIANT_LIMIT && variants_since.is_some_and(|t| attempt.created >= t);
        attempt.end.is_none()
            || (latest(attempt) && (is_variant || in_use.contains(&attempt.digest)))
    };
    let (needed, mut others): (Vec<_>, Vec<_>) =
        ledger.attempts().iter().enumerate().partition(|(rank, attempt)| is_needed(*rank, attempt));
    // A row of retries must not push out the verdicts that a rollback would use.
    others.sort_by_key(|(_, attempt)| Reverse(latest(attempt)));
    let room = (ledger.gate().spec.history_limit as usize).saturating_sub(needed.len());
    // The oldest go first, so that no earlier verdict is left to speak for a digest.
    others.into_iter().skip(room).rev().map(|(_, attempt)| attempt.clone()).collect()
}
