//! Which revision a gate stores, and which it gives up.

use super::acted::Acted;
use super::decision::Decision;
use super::observed::Observed;
use super::situation::Situation;
use super::target::LastWrite;
use crate::api::{ChangedObject, Mode, Reason, RevisionEntry, whole_seconds};
use crate::candidate::Bundle;
use crate::check::{Attempt, Outcome};
use crate::revision::{Record, Revision};
use crate::source::Ingredients;

const CHANGES_LIMIT: usize = 20;

/// The revision to store now, if the newest is not what is in service.
pub fn revision_due(
    observed: &Observed<'_>,
    decision: &Decision<'_>,
    acted: &Acted<'_>,
) -> Option<(Record, Revision)> {
    let mut needed = decision.checks.iter().flat_map(|checks| &checks.needed);
    // A revision must not take the room that a check is waiting for.
    let is_starved =
        needed.any(|it| acted.history.state_of(it).failure().is_some_and(lacks_a_secret));
    if observed.gate.spec.revision_limit == 0 || is_starved {
        return None;
    }
    let (files, digest, ingredients) = in_service(observed, decision, acted)?;
    let (files_digest, fingerprint) =
        (files.digest().to_string(), ingredients.map(Ingredients::fingerprint));
    let mut record = match acted.shelf.newest_with(&files_digest) {
        Some(same) => {
            let is_damaged = matches!(observed.alternatives.opened(same.number()), Ok(None));
            let has_news = fingerprint.is_some() && fingerprint != same.record.ingredients;
            Some(same.record.clone()).filter(|_| is_damaged || has_news)?
        }
        None => {
            let reported = observed.gate.status.iter().flat_map(|status| &status.revisions);
            let numbers =
                reported.map(|it| it.number).chain(acted.shelf.newest().map(|it| it.number()));
            let entry = RevisionEntry {
                number: numbers.max().unwrap_or(0).saturating_add(1),
                digest,
                time: whole_seconds(acted.history.now()),
                changes: Vec::new(),
                more_changes: 0,
                restores: acted.promotion(decision).and_then(|it| it.restores),
            };
            let pin = acted.promotion(decision).and(decision.detour.pin()).cloned();
            Record {
                entry,
                files_digest,
                ingredients: None,
                pin,
                payload_digest: String::new(),
                parts: 0,
            }
        }
    };
    record.ingredients = fingerprint;
    Some((record, Revision { files: files.clone(), ingredients: ingredients.cloned() }))
}

/// The files that we have promoted or the webhook has admitted, with their digest and ingredients.
fn in_service<'a>(
    observed: &'a Observed<'_>,
    decision: &'a Decision<'_>,
    acted: &Acted<'_>,
) -> Option<(&'a Bundle, String, Option<&'a Ingredients>)> {
    if let Some(promotion) = acted.promotion(decision) {
        return Some((promotion.files, promotion.digest.to_owned(), promotion.ingredients));
    }
    let running = observed.in_service()?;
    match &decision.situation {
        Situation::Direct(inputs, _) => {
            let last = LastWrite::of(observed.gate, observed.runtime_secret())?;
            let desired = inputs.desired.as_ref().ok();
            let same =
                desired.filter(|it| it.candidate.bundle().files() == running.bundle().files());
            // With the same files, a ConfigMap of request tests may still have changed.
            let same = same.filter(|it| {
                it.candidate.setting().requests.is_empty() || it.digest() == last.digest
            });
            Some((running.bundle(), last.digest, same.and_then(|it| it.ingredients.as_ref())))
        }
        Situation::Monitor(inputs) => {
            inputs.in_service.iter().find_map(|it| acted.history.passed(it))?;
            let ingredients = match inputs.rendered().first() {
                Some(ours) if ours.change() == running.change() => inputs.ingredients.as_ref(),
                _ => observed.memory.renders.ingredients_of(running),
            };
            Some((running.bundle(), running.digest().to_string(), ingredients))
        }
        _ => None,
    }
}

/// Fills in which objects differ from the revision before.
pub fn note_changes(entry: &mut RevisionEntry, now: &Revision, before: &Revision) {
    let both = now.ingredients.as_ref().zip(before.ingredients.as_ref());
    let changes = both.map(|(now, before)| now.changes_since(before)).unwrap_or_default();
    entry.more_changes = changes.len().saturating_sub(CHANGES_LIMIT) as u32;
    let listed = changes.into_iter().take(CHANGES_LIMIT);
    entry.changes = listed
        .map(|it| ChangedObject { object: it.object, change: it.kind, manager: it.manager })
        .collect();
}

/// The numbers of the revisions to delete. If a quota has refused a Secret, one more goes.
pub fn surplus_revisions(observed: &Observed<'_>, acted: &Acted<'_>) -> Vec<u32> {
    let gate = observed.gate;
    let rollout = gate.status.as_ref().and_then(|status| status.rollout.as_ref());
    let restored = rollout.and_then(|it| it.failed.as_ref()?.restores);
    let protected = [gate.pinned_revision(), rollout.and_then(|it| it.last_served), restored];
    let limit = if gate.spec.mode == Mode::Guard { 0 } else { gate.spec.revision_limit as usize };
    let numbers = acted.shelf.revisions.iter().map(|it| it.number()).enumerate();
    let unprotected = numbers.filter(|(_, number)| !protected.contains(&Some(*number)));
    let (mut kept, mut surplus): (Vec<_>, Vec<_>) = unprotected.partition(|it| it.0 < limit);

    let is_new = |it: &&Attempt| observed.checks.attempts.iter().all(|known| known.uid != it.uid);
    let ended = acted.history.attempts().iter().filter(is_new).filter_map(|it| it.end.as_ref());
    let of_checks =
        ended.map(|end| &end.outcome).filter(|it| lacks_a_secret(it)).map(|it| it.message.clone());
    let mut refusals = of_checks.chain(acted.not_stored.iter().map(ToString::to_string));
    // Give up a revision only if deleting revisions can bring the namespace below its quota.
    let would_help =
        refusals.any(|text| secrets_over_quota(&text).is_some_and(|over| over < kept.len()));
    if would_help && surplus.is_empty() {
        surplus.extend(kept.pop());
    }
    surplus.into_iter().map(|(_, number)| number).collect()
}

fn lacks_a_secret(failure: &Outcome) -> bool {
    failure.reason == Reason::QuotaExceeded && failure.message.contains("secrets=")
}

/// By how many Secrets a namespace is past its quota, going by the API server's refusal.
fn secrets_over_quota(refusal: &str) -> Option<usize> {
    let found =
        regex!(r"used: \S*secrets=([0-9]+).*limited: \S*secrets=([0-9]+)").captures(refusal)?;
    Some(found[1].parse::<usize>().ok()?.saturating_sub(found[2].parse().ok()?))
}
