//! Holds the changed objects at fault as they were last promoted, so that all others can ship.

mod blame;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::SignedDuration;

pub use blame::move_to_changes;

use super::alternatives::{Alternatives, Material, Recipe, Want};
use super::proposal::{Proposal, Proposed, Step};
use super::summary::{Headline, Health};
use crate::api::{Finding, HeldObject, Reason, Severity, Verdict};
use crate::check::CheckHistory;
use crate::diagnose::shorten;
use crate::source::{Change, Ingredients};
use blame::{as_fault_of, is_blamed, is_named};
use search::{Held, Trial};

const HELD_LIMIT: usize = 100;
const MESSAGE_LIMIT: usize = 1024;
/// How many refusals in a row must blame a change before a search starts by holding it.
const REPEATED_BLAME: usize = 3;

/// Today's objects against those of a revision.
pub struct Question<'q> {
    pub number: u32,
    pub base: &'q Ingredients,
    pub today: &'q Ingredients,
}

pub struct Isolation<'a> {
    /// A trial that has passed, and may ship now.
    pub ship: Option<&'a Proposed>,
    /// The trials whose verdicts the search rests on, or waits for.
    pub trials: Vec<&'a Proposal>,
    /// The trial that holds only what is known to be at fault. Its pass may ship even if more
    /// edits have come meanwhile.
    pub hinted: Option<&'a Proposal>,
    /// The held objects. While the search goes on, these are the previous search's that have not
    /// changed since.
    pub held: Vec<HeldObject>,
    /// Why they are held. `None` while the search goes on.
    pub findings: Option<Vec<Finding>>,
    /// A trial that can't be checked for now.
    pub obstacle: Option<Headline>,
    /// Whether the search has run out of trials, and holds changes that may be good.
    pub is_cut_short: bool,
}

/// A change, or the changes of one `ship-with` group.
type Unit = Vec<Change>;

pub fn isolate<'a>(
    question: &Question<'_>,
    alternatives: &'a Alternatives,
    history: &CheckHistory<'a>,
) -> Result<Isolation<'a>, Want> {
    let Question { number, base, today } = *question;
    let units = units(today.changes_since(base));
    let held_before = still_held(&units, history);
    let hint = hint(&units, &held_before, history);
    let mut tried: BTreeMap<Held, (&Proposed, Headline)> = BTreeMap::new();
    let found = search::search(units.len(), &hint, |held| {
        let objects = held.iter().flat_map(|unit| &units[*unit]).map(|it| it.object.clone());
        let objects = BTreeSet::from_iter(objects);
        let material =
            || Material { files: None, ingredients: Some(today.holding(&objects, base)) };
        let proposed = alternatives.proposal(Recipe::Holding(number, objects.clone()), material)?;
        let step = Step::of(proposed, history);
        let headline = step.headline(proposed, history);
        let trial = match step {
            Step::Promote(..) => Trial::Passed,
            _ if headline.blames_the_inputs() => Trial::Failed(suspects(&units, held, &headline)),
            _ => Trial::Open,
        };
        tried.insert(held.clone(), (proposed, headline));
        Ok(trial)
    })?;

    let (mut held, mut findings) = (Vec::new(), Vec::new());
    let is_settled = found.is_final && found.ship.is_some();
    for (unit, proof) in found.proofs.iter().filter(|_| is_settled) {
        let (objects, faults) = explain(&units[*unit], &tried[proof].1, base);
        held.extend(objects);
        findings.extend(faults);
    }
    held.truncate(HELD_LIMIT);
    let is_obstacle =
        |it: &&Headline| it.health == Health::Retrying && it.reason != Reason::NameNotResolved;
    let is_checkable = |it: &&'a Proposed| !matches!(Step::of(it, history), Step::Reject(_));
    Ok(Isolation {
        ship: found.ship.as_ref().map(|held| tried[held].0),
        trials: tried.values().map(|it| it.0).filter(is_checkable).flatten().collect(),
        hinted: tried.get(&hint).filter(|_| !hint.is_empty()).and_then(|it| it.0.as_ref().ok()),
        held: if found.is_final { held } else { held_before },
        findings: found.is_final.then_some(findings),
        obstacle: tried.values().map(|it| &it.1).find(is_obstacle).cloned(),
        is_cut_short: is_settled && found.ship.is_some_and(|it| it.len() > found.proofs.len()),
    })
}

/// In the order of time. A group counts from its last change.
fn units(changes: Vec<Change>) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    for change in changes {
        let is_its_group = |unit: &Unit| unit[0].group == change.group;
        let group = change.group.as_ref().and_then(|_| units.iter().position(is_its_group));
        let mut unit = group.map(|index| units.remove(index)).unwrap_or_default();
        unit.push(change);
        units.push(unit);
    }
    units
}

fn is_entry_of(held: &HeldObject, change: &Change) -> bool {
    held.name == change.object.name
        && held.version == change.version
        && held.object() == change.object
}

fn still_held(units: &[Unit], history: &CheckHistory<'_>) -> Vec<HeldObject> {
    let before = history.gate().status.iter().flat_map(|status| &status.held);
    let is_unchanged = |held: &&HeldObject| units.iter().flatten().any(|it| is_entry_of(held, it));
    before.filter(is_unchanged).cloned().collect()
}

/// The changes to hold in the first trial: those that were held before, and those that the last
/// refusals have all blamed. The latter matter when edits never pause, because then no verdict is
/// ever on the latest inputs.
fn hint(units: &[Unit], held_before: &[HeldObject], history: &CheckHistory<'_>) -> Held {
    let ended = history.attempts().iter().filter_map(|it| Some((it, &it.end.as_ref()?.outcome)));
    let refusals: Vec<_> =
        ended.filter(|it| it.1.verdict == Verdict::Invalid).take(REPEATED_BLAME).collect();
    let is_blamed_again_and_again = |change: &Change| {
        // The time of an edit is rounded down to a second.
        let edited = change.time.map(|time| time + SignedDuration::from_secs(1));
        let blaming = refusals.iter().filter(|(attempt, outcome)| {
            let mut errors = outcome.findings.iter().filter(|it| it.severity == Severity::Error);
            edited.is_some_and(|edited| edited < attempt.created)
                && errors.any(|finding| is_blamed(change, finding))
        });
        blaming.count() == REPEATED_BLAME
    };
    let is_hinted = |unit: &Unit| {
        unit.iter().all(|change| held_before.iter().any(|held| is_entry_of(held, change)))
            || unit.iter().any(is_blamed_again_and_again)
    };
    (0..units.len()).filter(|index| is_hinted(&units[*index])).collect()
}

/// The changes in a trial that its findings blame. Failing that, those that they name.
fn suspects(units: &[Unit], held: &Held, headline: &Headline) -> Held {
    let matching = |is_meant: &dyn Fn(&Change) -> bool| -> Held {
        let taken = (0..units.len()).filter(|index| !held.contains(index));
        taken.filter(|index| units[*index].iter().any(is_meant)).collect()
    };
    let findings: Vec<_> = headline.blocking_findings().collect();
    let blamed = matching(&|change| findings.iter().any(|finding| is_blamed(change, finding)));
    if !blamed.is_empty() {
        return blamed;
    }
    let messages = findings.iter().map(|it| &it.message).chain([&headline.message]);
    matching(&|change| messages.clone().any(|message| is_named(change, message)))
}

/// A unit's entries for the status, and its findings, from a trial that has failed with it.
fn explain(unit: &Unit, failure: &Headline, base: &Ingredients) -> (Vec<HeldObject>, Vec<Finding>) {
    let is_own = |finding: &&Finding| unit.iter().any(|change| is_blamed(change, finding));
    let as_own = |finding: &Finding| match &finding.culprit {
        // A Secret that the change names for the first time is rightly blamed.
        Some(culprit) if !base.contains(culprit) && !culprit.kind.is_operators() => finding.clone(),
        _ => {
            let named = unit.iter().find(|change| is_named(change, &finding.message));
            as_fault_of(named.unwrap_or(&unit[unit.len() - 1]), finding)
        }
    };
    let blocking = failure.blocking_findings().filter(|_| failure.health == Health::Stalled);
    let (own, others): (Vec<_>, Vec<_>) = blocking.partition(is_own);
    let findings: Vec<_> = match own.is_empty() {
        true => others.into_iter().map(as_own).collect(),
        false => own.into_iter().cloned().collect(),
    };
    let entry = |change: &Change| {
        let own = findings.iter().find(|finding| is_blamed(change, finding));
        let first = findings.first().map_or(failure.message.clone(), Finding::to_string);
        let message = match (own, &change.group) {
            (Some(own), _) => own.clone().blaming(None).to_string(),
            (None, Some(group)) if unit.len() > 1 => format!("it ships with {group}: {first}"),
            (None, _) => first,
        };
        HeldObject {
            kind: change.object.kind,
            name: change.object.name.clone(),
            namespace: change.object.namespace.clone(),
            reason: failure.reason,
            message: shorten(&message, MESSAGE_LIMIT),
            version: change.version.clone(),
        }
    };
    (unit.iter().map(entry).collect(), findings)
}
