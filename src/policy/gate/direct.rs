//! Mode `Direct`: we render, check, and write the runtime Secret.

use super::checks::{COALESCE, Wanted, digests};
use super::observed::{DirectInputs, Observed};
use super::proposal::{Step, headline_of_check};
use super::summary::{ExtraCondition, Headline, Health, Phases, Summary};
use super::target::LastWrite;
use crate::api::{Bypass, Reason};
use crate::candidate::Candidate;
use crate::check::CheckHistory;

/// While the latest inputs are blocked, the last good config is all that the pods have. It is
/// then checked too, to find out whether their image and env still accept it.
pub fn wanted_checks<'a>(
    inputs: &'a DirectInputs,
    step: &Step<'a>,
    history: &CheckHistory<'_>,
) -> Wanted<'a> {
    let wanted = inputs.desired();
    let running = in_service(inputs, history).into_iter().chain(&inputs.older_in_service);
    let (candidates, needed) = match step {
        Step::Promote(..) => (wanted.clone().collect(), digests(wanted)),
        Step::Reject(_) => (running.clone().collect(), digests(wanted.chain(running))),
        Step::Check => {
            let blocked = is_blocked(&headline_of_check(&inputs.desired, history));
            let to_check = wanted.clone().chain(running.clone().filter(|_| blocked));
            (to_check.collect(), digests(wanted.chain(running)))
        }
    };
    Wanted { candidates, needed, cancel_after: COALESCE }
}

fn is_blocked(headline: &Headline) -> bool {
    matches!(headline.health, Health::Stalled | Health::Retrying)
}

/// The runtime Secret's files as the serving pods would start them, where we know that: from a
/// mirrored workload, or because the image and env are still those that were applied.
fn in_service<'a>(inputs: &'a DirectInputs, history: &CheckHistory<'_>) -> Option<&'a Candidate> {
    let (candidate, applied) = inputs.last_written.as_ref()?;
    let check = &history.gate().spec.check;
    let mirrors_the_pods = check.workload.is_some() && check.image.is_none();
    (mirrors_the_pods || candidate.digest().as_str() == applied).then_some(candidate)
}

pub fn summarize_promoted<'a>(
    inputs: &'a DirectInputs,
    history: &CheckHistory<'_>,
    (candidate, bypass): (&Candidate, Option<&Bypass>),
    written: &LastWrite,
) -> Summary<'a> {
    let (secret, image) = (history.gate().secret_name(), &candidate.setting().image);
    let message = format!("Secret {secret} holds the config that {image} has accepted");
    let headline = headline_of_check(&inputs.desired, history);
    let older = inputs.desired().skip(1);
    Summary {
        generation: inputs
            .resources
            .as_ref()
            .filter(|_| inputs.operator_is_active)
            .map(|it| (&it.instance.metadata, None)),
        phases: match &inputs.resources {
            Some(resources) if !inputs.operator_is_active => Phases::Passed(resources),
            resources => Phases::NoErrors(resources.as_ref()),
        },
        conditions: Vec::from_iter(ExtraCondition::of_restart(history, older.chain([candidate]))),
        applied: Some(written.digest.clone()),
        inventory: Some(vec![written.entry.clone()]),
        ..headline.in_service(Reason::Promoted, message, bypass).into()
    }
}

/// Reports what is in service, and whether it would survive a restart, for a gate that can't
/// promote its latest inputs. A paused gate has no `inputs`.
pub fn summarize_unpromoted<'a>(
    mut headline: Headline,
    observed: &Observed<'_>,
    inputs: Option<&'a DirectInputs>,
    history: &CheckHistory<'_>,
    written: Option<LastWrite>,
) -> Summary<'a> {
    let is_refused =
        |it: &&DirectInputs| headline.health == Health::Stalled && !it.operator_is_active;
    let refused = inputs.filter(is_refused).and_then(|inputs| inputs.resources.as_ref());
    let phases = refused.map_or(Phases::Unchanged, Phases::Refused);
    let last = written.or_else(|| LastWrite::of(observed.gate, observed.runtime_secret()));
    let degraded = match last.as_ref().and_then(|last| last.drift.as_ref()) {
        Some(drift) if headline.health == Health::Ready => {
            let message = format!(
                "{drift}, and is not put back while the namespace has audit or the bypass label"
            );
            headline.restate(Health::Stalled, Reason::CannotRepair, &message);
            Some(ExtraCondition::degraded(Reason::CannotRepair, message))
        }
        Some(drift) => {
            let message = format!("{drift}, and can't be repaired while the gate is not Ready");
            headline.message = format!("{}; {message}", headline.message);
            Some(ExtraCondition::degraded(Reason::CannotRepair, message))
        }
        None => inputs.filter(|_| is_blocked(&headline)).and_then(|inputs| {
            let running = in_service(inputs, history).into_iter().chain(&inputs.older_in_service);
            ExtraCondition::of_restart(history, running)
        }),
    };
    Summary {
        phases,
        conditions: Vec::from_iter(degraded),
        inventory: last.as_ref().map(|last| last.inventory(observed.gate)),
        applied: last.map(|last| last.digest),
        ..headline.into()
    }
}
