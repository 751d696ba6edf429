//! What an `Operator` gate reports.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::comparison::Comparison;
use super::monitor::Monitor;
use super::waking;
use crate::api::Reason;
use crate::check::{Answer, NotStarted, deciding_digest};
use crate::policy::gate::observed::Memory;
use crate::policy::gate::summary::{ExtraCondition, Headline, Health, Phases, Summary};
use crate::source::Request;

/// Without a render of our own, how far back an attempt may be a variant of the refused write.
const VARIANT_WINDOW: SignedDuration = SignedDuration::from_mins(10);

pub fn assess<'a>(
    monitor: &Monitor<'a, '_>,
    failure: Option<&NotStarted>,
    memory: &mut Memory,
) -> Summary<'a> {
    let Monitor { observed, inputs, history, instance, .. } = *monitor;
    let (gate, refused) = (observed.gate, monitor.refused.last());
    let comparison = Comparison::of(monitor, memory);
    if let Some(render) = inputs.rendered().first().zip(inputs.ingredients.as_ref()) {
        memory.renders.update(render, inputs.in_service.first(), history);
    }
    let matches = comparison.condition(memory.render_reported);
    memory.render_reported = matches.as_ref().map(|it| it.reason).or(memory.render_reported);
    let (wake, has_caught_up) = waking::wake(monitor, memory);
    let headline = match refused {
        Some(digest) => of_refused_write(monitor, digest),
        None => of_service(monitor, &comparison),
    };
    let remarks = inputs.rendered.as_ref().ok().and_then(|built| {
        Some(Request::of_gate(gate).remarks(built.candidates.last()?, &built.warnings))
    });
    let headline = headline.with_findings(remarks.unwrap_or_default());

    let applied = inputs.in_service.first().map(|running| running.digest().to_string());
    let degraded = ExtraCondition::of_restart(
        history,
        inputs.in_service.iter().take(1).chain(&inputs.rollout.older),
    );
    let before = gate.status.as_ref().and_then(|status| status.applied_digest.as_ref());
    // Refresh pods only under `enforce`: otherwise the Secret may be unchecked.
    let is_admitted_anew = observed.is_enforced() && before.is_some() && before != applied.as_ref();
    let newest = history.attempts().first().map(|attempt| &attempt.digest);
    let bypassed = gate.live_bypass(history.now()).map(|bypass| &bypass.digest);
    Summary {
        conditions: matches.into_iter().chain(degraded).collect(),
        applied,
        inventory: Some(Vec::new()),
        observed_references: (has_caught_up && failure.is_none())
            .then(|| inputs.references.to_string()),
        // The operator overwrites these phases whenever it is not being refused.
        phases: match (refused, headline.health) {
            (None, _) => Phases::NoErrors(Some(&inputs.resources)),
            (Some(_), Health::Stalled) => Phases::Refused(&inputs.resources),
            (Some(_), _) => Phases::Unchanged,
        },
        generation: phase_is_current(monitor, &headline, &comparison)
            .then_some((&instance.metadata, instance.metadata.generation)),
        wake: wake.map(|wake| (&instance.metadata, wake)),
        refresh_pods: observed.runtime_secret().filter(|_| is_admitted_anew).map(|it| &it.metadata),
        also_needed: newest.into_iter().chain(bypassed).cloned().collect(),
        variants_since: refused.map(|_| start_of_change(monitor)),
        revisit: if let Comparison::Pending { revisit } = comparison { revisit } else { None },
        ..headline.into()
    }
}

/// An Instance keeps its old phase until the operator has tried its latest spec.
fn phase_is_current(
    monitor: &Monitor<'_, '_>,
    headline: &Headline,
    comparison: &Comparison<'_>,
) -> bool {
    let Monitor { observed, inputs, history, instance, .. } = monitor;
    let latest = inputs.rendered().last();
    let is_of_this_spec = match (headline.health, instance.status.phase.as_str(), comparison) {
        (.., Comparison::Pending { .. }) => false,
        // A second candidate has an image or env that the StatefulSet still lacks.
        (Health::Ready, ..) if inputs.in_service.len() > 1 => false,
        (Health::Ready, "Running", Comparison::Failed(error)) => {
            error.reason == Reason::SourceForbidden
        }
        (Health::Ready, "Running", _) => latest.is_some_and(|it| history.passed(it).is_some()),
        (Health::Stalled, "Error" | "Pending", Comparison::Matches) => {
            latest.is_some_and(|it| history.is_invalid(it))
                || headline.reason == Reason::OperatorError
        }
        (Health::Stalled, "Error" | "Pending", _) => true,
        _ => false,
    };
    // The annotation wakes the operator, which is safe only behind the webhook.
    is_of_this_spec && observed.is_enforced()
}

fn start_of_change(Monitor { inputs, history, .. }: &Monitor<'_, '_>) -> Timestamp {
    let ours = inputs.rendered().first();
    let first = ours.and_then(|ours| history.attempts_at(ours.digest().as_str()).pop());
    first.map_or(history.now() - VARIANT_WINDOW, |first| first.created)
}

fn awaiting(message: &str) -> Headline {
    Headline::new(Health::Working, Reason::AwaitingOperator, message)
}

fn of_refused_write(monitor: &Monitor<'_, '_>, newest: &str) -> Headline {
    match monitor.answer() {
        Answer::Admit { .. } => Headline {
            attempted: Some(newest.to_owned()),
            ..awaiting("the change may pass, and the operator is asked to write it again")
        },
        _ => Headline::of_objection(monitor.history, &monitor.refused, newest),
    }
}

fn of_service(monitor: &Monitor<'_, '_>, comparison: &Comparison<'_>) -> Headline {
    let Monitor { observed, inputs, history, instance, .. } = monitor;
    let is_refused = instance.status.webhook_error().is_some();
    if matches!(instance.status.phase.as_str(), "Error" | "Pending") && !is_refused {
        return match &inputs.rendered {
            Err(error) if error.reason != Reason::SourceForbidden => {
                Headline::of_unusable_inputs(error)
            }
            _ => {
                let what = instance.culprit();
                let message = format!("the operator can't apply {what}: its status.error says why");
                Headline::new(Health::Stalled, Reason::OperatorError, message)
            }
        };
    }
    if let (Comparison::Pending { .. }, Some(next)) = (comparison, inputs.rendered().last()) {
        let headline = Headline::of_check(history, next.digest().as_str());
        return match headline.health {
            Health::Ready | Health::Stalled => Headline {
                attempted: headline.attempted,
                ..awaiting("the operator has yet to write the change")
            },
            _ => headline,
        };
    }
    let Some(running) = inputs.in_service.first() else {
        return awaiting("the operator has yet to write the Secret");
    };
    let headline = Headline::of_check(history, running.digest().as_str());
    let (secret, image) = (observed.gate.secret_name(), &running.setting().image);
    let accepted = format!("Secret {secret} holds a config that {image} accepts");
    let bypass_of_variant = history.bypass_of(&deciding_digest(history, running));
    match history.passed(running).map(|passed| passed.bypass()).or(bypass_of_variant.map(Some)) {
        Some(bypass) if !observed.is_enforced() => {
            let message = format!("{accepted}, but {}", observed.enforcement.explain());
            headline.in_service(Reason::NotEnforced, message, bypass)
        }
        Some(_) if is_refused => awaiting("the operator has yet to try its write again"),
        Some(bypass) => headline.in_service(Reason::Admitted, accepted, bypass),
        None if inputs.in_service.iter().any(|wanted| history.passed(wanted).is_some()) => {
            awaiting("the operator has yet to give the StatefulSet its new image and env")
        }
        None => headline,
    }
}
