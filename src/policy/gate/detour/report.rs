//! What a gate reports while it serves something other than its latest inputs.

use k8s_openapi::jiff::SignedDuration;

use super::{Cause, Detour};
use crate::api::{FailedRollout, HeldObject, Kind, Mode, OnRefusal, Reason};
use crate::check::{CheckHistory, CheckState};
use crate::policy::gate::isolation::{Isolation, move_to_changes};
use crate::policy::gate::observed::Observed;
use crate::policy::gate::proposal::Step;
use crate::policy::gate::summary::{Headline, Health, Phases, Summary};
use crate::policy::gate::target::revision_in_service;

const NEXT_SEARCH: SignedDuration = SignedDuration::from_secs(5);

/// `summary` speaks of the latest inputs. `is_served` says that the detour's files are in service.
pub fn report<'a>(
    summary: &mut Summary<'a>,
    observed: &'a Observed<'a>,
    detour: &Detour<'a>,
    history: &CheckHistory<'a>,
    is_served: bool,
) {
    let is_refused = summary.headline.health == Health::Stalled;
    if let Some((changes, base)) = detour.changes.as_ref().filter(|_| is_refused) {
        let in_service = observed.in_service().map(|it| history.state_of(it.digest().as_str()));
        let base_passes = matches!(in_service, Some(CheckState::Valid(..)));
        move_to_changes(&mut summary.headline, changes, base, base_passes);
    }
    summary.held = Some(detour.isolation.iter().flat_map(|it| it.held.clone()).collect());
    match (&detour.cause, &detour.isolation) {
        (Some(Cause::Pinned(_)), _) => report_pin(summary, observed, detour, history, is_served),
        (Some(Cause::RolloutFailed(failed)), _) => {
            report_failed_rollout(summary, failed, why_not_served(detour, history, is_served));
        }
        (None, Some(isolation)) => {
            report_isolation(summary, observed, isolation, is_served && !detour.is_behind);
        }
        (None, None) if is_refused && observed.gate.spec.on_refusal == OnRefusal::Isolate => {
            if revision_in_service(observed).is_none_or(|it| it.record.ingredients.is_none()) {
                summary.headline.message += "; nothing can be isolated, since no revision has the inputs of what is in service";
            }
        }
        (None, None) => {}
    }
    if detour.isolation.as_ref().is_some_and(|it| it.is_cut_short) {
        summary.revisit_by(history.now() + NEXT_SEARCH);
    }
}

fn report_isolation<'a>(
    summary: &mut Summary<'a>,
    observed: &'a Observed<'a>,
    isolation: &Isolation<'_>,
    is_served: bool,
) {
    let (headline, held) = (&mut summary.headline, &isolation.held);
    let is_settled = isolation.findings.is_some() && is_served;
    let Some(first) = held.iter().find(|it| it.is_at_fault()).or(held.first()) else {
        if isolation.findings.is_none() && headline.health == Health::Stalled {
            match &isolation.obstacle {
                Some(obstacle) => {
                    headline.message += &format!("; to isolate it, {}", obstacle.message)
                }
                None => {
                    let message =
                        "the candidate is refused, and the change at fault is being found";
                    headline.restate(Health::Working, Reason::Checking, message);
                    (headline.findings, summary.phases) = (Vec::new(), Phases::Unchanged);
                }
            }
        }
        return;
    };
    let before = observed.gate.status.iter().flat_map(|status| status.findings.clone());
    headline.findings = isolation.findings.clone().unwrap_or_else(|| before.collect());
    let (health, reason) = match first.is_at_fault() {
        true => (Health::Stalled, Reason::PartlyPromoted),
        false => (Health::Retrying, first.reason),
    };
    let more =
        if held.len() > 1 { format!(" with {} more", held.len() - 1) } else { String::new() };
    let others = match &isolation.obstacle {
        _ if is_settled => "all other changes are in service".to_owned(),
        Some(obstacle) => format!("other changes wait ({})", obstacle.message),
        None => "other changes are being checked".to_owned(),
    };
    let message = format!("{} is held{more}, and {others}: {}", first.object(), first.message);
    headline.restate(health, reason, message);
    summary.phases = match observed.resources().filter(|_| is_settled) {
        Some(resources) => Phases::Partly(resources),
        None => Phases::Unchanged,
    };
    summary.renewals_pass = isolation.obstacle.is_none() && !holds_data(held);
}

fn holds_data(held: &[HeldObject]) -> bool {
    held.iter().any(|it| matches!(it.kind, Kind::Secret | Kind::ConfigMap))
}

fn report_pin<'a>(
    summary: &mut Summary<'a>,
    observed: &'a Observed<'a>,
    detour: &Detour<'a>,
    history: &CheckHistory<'a>,
    is_served: bool,
) {
    let pin = observed.gate.pin().unwrap_or_default();
    let held = summary.held.as_deref().unwrap_or_default();
    let (health, state) = match (why_not_served(detour, history, is_served), held.first()) {
        (Some((health, cause)), _) => (health, format!("which is not in service: {cause}")),
        (None, Some(it)) => {
            (Health::Stalled, format!("and the renewal of {} is held: {}", it.object(), it.message))
        }
        (None, None) => {
            (Health::Stalled, "so only renewed certificates go into service".to_owned())
        }
    };
    summary.renewals_pass =
        is_served && held.is_empty() && detour.promotion.iter().any(|it| it.ingredients.is_some());
    let is_refused = summary.headline.blocking_findings().next().is_some();
    if !(is_refused && matches!(summary.phases, Phases::Refused(_))) {
        summary.phases = Phases::NoErrors(observed.resources());
    }
    let message =
        format!("PINNED to revision {pin:.20}, {state}; `kubectl preflight resume` lifts the pin");
    summary.headline.restate(health, Reason::Pinned, message);
    if observed.gate.spec.mode == Mode::Operator {
        summary.conditions.retain(|it| it.reason != Reason::RenderDiffers);
    }
}

fn report_failed_rollout(
    summary: &mut Summary<'_>,
    failed: &FailedRollout,
    not_served: Option<(Health, String)>,
) {
    let instead = match (failed.restores, not_served) {
        (None, _) => "the config stays in service".to_owned(),
        (Some(number), None) => format!("revision {number} is back until the inputs change"),
        (Some(number), Some((_, cause))) => format!("revision {number} is not back yet: {cause}"),
    };
    let message = format!("{}; {instead}", failed.message);
    summary.headline.restate(Health::Stalled, Reason::RolloutFailed, message);
    summary.phases = Phases::Unchanged;
}

fn why_not_served<'a>(
    detour: &Detour<'a>,
    history: &CheckHistory<'a>,
    is_served: bool,
) -> Option<(Health, String)> {
    if let Some(obstacle) = &detour.obstacle {
        return Some((Health::Stalled, obstacle.clone()));
    }
    let wanted = detour.wanted.filter(|_| !is_served)?;
    let Headline { health, message, .. } = Step::of(wanted, history).headline(wanted, history);
    (health != Health::Ready).then_some((health, message))
}
