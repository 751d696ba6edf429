//! Mode `Direct`: we render, check, and write the runtime Secret.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::checks::{COALESCE, CheckPlan, digests};
use super::observed::{Built, DirectInputs, Observed};
use super::summary::{ExtraCondition, Headline, Health, Phases, Summary};
use super::target::{LastWrite, Promotion};
use crate::api::{ConditionType, Mode, Reason};
use crate::candidate::Candidate;
use crate::check::{Answer, CheckHistory, Passed, Staging, answer_in_rollout};
use crate::source::{self, Request};

pub enum Step<'a> {
    Promote(Passed<'a>),
    Check,
    Reject(source::Error),
}

pub fn promote_or_check<'a>(inputs: &'a DirectInputs, history: &CheckHistory<'a>) -> Step<'a> {
    let (candidate, warnings) = match &inputs.desired {
        Ok(built) => (&built.value, &built.warnings),
        Err(error) => return Step::Reject(error.clone()),
    };
    let is_bypassed = history.bypass_of(candidate.digest().as_str()).is_some();
    let strictly = Request::of_gate(history.gate()).refuse_if_strict(warnings);
    match (strictly, history.passed(candidate)) {
        (Err(error), _) if !is_bypassed => Step::Reject(error),
        (_, Some(passed)) if !older_pods_object(inputs, history) => Step::Promote(passed),
        _ => match Staging::of(candidate).check_size() {
            Ok(()) => Step::Check,
            Err(error) => Step::Reject(error.into()),
        },
    }
}

/// While the latest inputs are blocked, the last good config is all that the pods have. It is
/// then checked too, to find out whether their image and env still accept it.
pub fn plan_checks<'a>(
    inputs: &'a DirectInputs,
    step: &Step<'a>,
    history: &CheckHistory<'_>,
) -> CheckPlan<'a> {
    let (desired, in_service) = (inputs.desired(), in_service(inputs, history));
    let wanted = desired.iter().chain(&inputs.rollout.older);
    let running = in_service.into_iter().chain(&inputs.older_in_service);
    let (to_check, needed): (Vec<_>, _) = match step {
        Step::Promote(_) => (wanted.clone().collect(), digests(wanted)),
        Step::Reject(_) => (running.clone().collect(), digests(wanted.chain(running))),
        Step::Check => {
            let blocked = is_blocked(&headline_of_check(inputs, history));
            let to_check = wanted.clone().chain(running.clone().filter(|_| blocked));
            (to_check.collect(), digests(wanted.chain(running)))
        }
    };
    CheckPlan::new(history, to_check, needed, COALESCE)
}

/// Whether the desired files must wait, or stay out, for the sake of the pods of an older kind.
fn older_pods_object(inputs: &DirectInputs, history: &CheckHistory<'_>) -> bool {
    let written = inputs.last_written.as_ref().map(|(candidate, _)| candidate.bundle().files());
    let is_a_change = inputs.desired().iter().any(|it| Some(it.bundle().files()) != written);
    let kinds = digests(&inputs.rollout.line_up(inputs.desired()));
    is_a_change
        && history.gate().spec.mode == Mode::Direct
        && !matches!(
            answer_in_rollout(history, &kinds, inputs.rollout.is_stalled),
            Answer::Admit { .. }
        )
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

/// What the check of the desired candidate has come to, with the renderer's warnings.
pub fn headline_of_check(inputs: &DirectInputs, history: &CheckHistory<'_>) -> Headline {
    match &inputs.desired {
        Ok(Built { value, warnings }) => {
            let mut headline = Headline::of_check(history, value.digest().as_str());
            if headline.health == Health::Ready && older_pods_object(inputs, history) {
                let kinds = digests(&inputs.rollout.older);
                headline = Headline::of_objection(history, &kinds, value.digest().as_str());
            }
            headline.with_findings(warnings.iter().cloned().chain(value.caveats()))
        }
        Err(error) => Headline::of_unusable_inputs(error),
    }
}

pub fn headline_of_rejection(inputs: &DirectInputs, error: &source::Error) -> Headline {
    Headline { attempted: digests(inputs.desired()).pop(), ..Headline::of_unusable_inputs(error) }
}

pub fn summarize_promoted<'a>(
    inputs: &'a DirectInputs,
    history: &CheckHistory<'_>,
    promotion: &Promotion<'_>,
    written: &ObjectMeta,
) -> Summary<'a> {
    let candidate = promotion.passed.candidate();
    let (secret, image) = (&promotion.secret_name, &candidate.setting().image);
    let message = format!("Secret {secret} holds the config that {image} has accepted");
    let headline = headline_of_check(inputs, history);
    Summary {
        phases: match &inputs.resources {
            Some(resources) if !inputs.operator_is_active => Phases::Passed(resources),
            resources => Phases::NoErrors(resources.as_ref()),
        },
        conditions: Vec::from_iter(ExtraCondition::of_restart(
            history,
            inputs.rollout.older.iter().chain([candidate]),
        )),
        applied: Some(candidate.digest().to_string()),
        inventory: Some(vec![promotion.inventory_entry(written)]),
        ..headline.in_service(Reason::Promoted, message, promotion.passed.bypass()).into()
    }
}

/// For a gate that can't promote now: what is in service, and whether that is in danger.
/// A paused gate has no `inputs`.
pub fn summarize_unpromoted<'a>(
    mut headline: Headline,
    observed: &Observed<'_>,
    inputs: Option<&'a DirectInputs>,
    history: &CheckHistory<'_>,
) -> Summary<'a> {
    let is_refused =
        |it: &&DirectInputs| headline.health == Health::Stalled && !it.operator_is_active;
    let refused = inputs.filter(is_refused).and_then(|inputs| inputs.resources.as_ref());
    let phases = refused.map_or(Phases::Unchanged, Phases::Refused);
    let last = LastWrite::of(observed.gate, observed.runtime_secret());
    let degraded = match last.as_ref().and_then(|last| last.drift.as_ref()) {
        Some(drift) => {
            let message = format!("{drift}, and can't be repaired while the gate is not Ready");
            headline.message = format!("{}; {message}", headline.message);
            Some(ExtraCondition::new(ConditionType::Degraded, true, Reason::CannotRepair, message))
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
