//! What a gate does about a candidate. Pure.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::candidate::Candidate;
use crate::check::{Attempt, CheckHistory, CheckState, Passed};

/// How long a check of older inputs holds up the next. A burst of edits then costs a few Jobs,
/// and a check that hangs delays the fix only this long.
const COALESCE: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug)]
pub enum Step<'a> {
    Promote(Passed<'a>),
    Start,
    /// A check is needed, but one of other inputs has only just started.
    Coalesce {
        until: Timestamp,
    },
    /// It is being checked, was refused, or waits for its retry.
    Wait,
}

/// `wanted` has the digests of all candidates that the gate has a use for.
pub fn decide<'a>(
    ledger: &CheckHistory<'a>,
    candidate: &'a Candidate,
    wanted: &[String],
) -> Step<'a> {
    if let Some(passed) = ledger.passed(candidate) {
        return Step::Promote(passed);
    }
    match (ledger.standing(candidate), coalescing_until(ledger, wanted)) {
        (CheckState::Due { .. }, Some(until)) => Step::Coalesce { until },
        (CheckState::Due { .. }, None) => Step::Start,
        _ => Step::Wait,
    }
}

pub fn coalescing_until(ledger: &CheckHistory<'_>, wanted: &[String]) -> Option<Timestamp> {
    let ends = superseded(ledger, wanted).map(|attempt| attempt.created + COALESCE);
    ends.filter(|end| ledger.now() < *end).max()
}

/// Running checks that nobody waits for, and that have had their time.
pub fn abandoned(ledger: &CheckHistory<'_>, wanted: &[String]) -> Vec<Attempt> {
    let old =
        superseded(ledger, wanted).filter(|attempt| attempt.created + COALESCE <= ledger.now());
    old.cloned().collect()
}

fn superseded<'a>(
    ledger: &'a CheckHistory<'_>,
    wanted: &[String],
) -> impl Iterator<Item = &'a Attempt> {
    ledger
        .attempts()
        .iter()
        .filter(|attempt| attempt.end.is_none() && !wanted.contains(&attempt.digest))
}

#[cfg(test)]
mod tests;
