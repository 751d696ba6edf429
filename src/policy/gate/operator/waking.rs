//! When the operator must be woken: it has not heard the webhook's latest answer, or has not seen
//! that a Secret or ConfigMap changed.

use k8s_openapi::jiff::Timestamp;

use super::monitor::Monitor;
use crate::api::{Kind, Reason};
use crate::candidate::Candidate;
use crate::check::{Answer, CheckState, Refusal};
use crate::policy::gate::observed::{Memory, Observed};
use crate::policy::gate::target;
use crate::policy::pause::Pause;
use crate::policy::refusal::{RefusalRecord, refused_digests};
use crate::policy::wake::Wake;
use crate::source::OperatorResource;

/// Also returns whether the operator has caught up with the referenced Secrets and ConfigMaps.
pub fn wake(monitor: &Monitor<'_, '_>, memory: &mut Memory) -> (Option<Wake>, bool) {
    let Monitor { observed, inputs, history, .. } = monitor;
    // Without the webhook, a wake would push a broken renewal into service. A renewal that comes
    // meanwhile gets its wake once the namespace is enforced.
    if !observed.is_enforced() {
        return (None, false);
    }
    let is_pinned = observed.gate.pin().is_some();
    let is_behind = !is_pinned && is_behind(monitor, memory);
    // If our own check has its verdict first, the webhook can answer the operator at once.
    let awaits_our_check = inputs.rendered().first().is_some_and(|ours| {
        let state = history.state_of(ours.digest().as_str());
        matches!(state, CheckState::Checking { failure: None, .. })
    });
    let renewal = (is_behind && !awaits_our_check).then(|| inputs.references.to_string());
    let causes = unheard_answer(monitor).into_iter().chain(renewal).chain(lost_secret(monitor));
    let cause = causes.reduce(|a, b| a + &b);
    let wake = Wake::decide(cause, observed.wakes.as_ref(), history.now());
    let has_caught_up = !is_behind || (wake == Wake::GivenUp && !awaits_our_check);
    (Some(wake), has_caught_up && !is_pinned)
}

/// A cause to wake the operator if its Secret was deleted, has a bad hand edit, or still has what
/// we wrote in its place. The operator doesn't watch the Secret, so it notices none of these.
fn lost_secret(monitor: &Monitor<'_, '_>) -> Option<String> {
    let Monitor { observed, inputs, instance, .. } = monitor;
    let secret = observed.runtime_secret();
    let [ours, theirs] = [inputs.rendered(), &inputs.in_service].map(|it| it.first());
    let is_left_over = observed.gate.pin().is_none()
        && secret.is_some_and(|secret| secret.is_as_promoted())
        && ours.map(Candidate::change) != theirs.map(Candidate::change);
    let version = secret.map(|secret| &secret.metadata.resource_version);
    (instance.status.phase == "Running" && (monitor.is_secret_lost() || is_left_over))
        .then(|| format!("the Secret is not the operator's: {version:?}"))
}

/// While the gate admits nothing at all, a refusal on the Instance must name that cause.
pub fn wake_while_paused(
    observed: &Observed<'_>,
    pause: &Pause,
    instance: &OperatorResource,
    now: Timestamp,
) -> Option<Wake> {
    let refusal = pause.refusal();
    let is_unheard =
        instance.status.webhook_error().is_some() && !has_heard(observed, instance, &refusal);
    (observed.is_enforced() && target::conflict(observed).is_none())
        .then(|| Wake::decide(is_unheard.then_some(refusal.text), observed.wakes.as_ref(), now))
}

fn has_heard(observed: &Observed<'_>, instance: &OperatorResource, refusal: &Refusal) -> bool {
    let (gate, digests) = (observed.gate, &refused_digests(observed.gate));
    instance.status.refusal().is_some() && RefusalRecord { gate, digests, refusal }.is_stored()
}

/// What the webhook would answer now, if that is not what it last told the operator.
fn unheard_answer(monitor: &Monitor<'_, '_>) -> Option<String> {
    let Monitor { observed, history, instance, refused, .. } = monitor;
    instance.status.webhook_error()?;
    // Only the operator has the bytes of a write that we don't render, so only it can retry.
    let is_due = refused.iter().any(|it| matches!(history.state_of(it), CheckState::Due { .. }));
    let is_settled = observed.gate.pin().is_some()
        || (!refused.is_empty() && !is_due && !is_refusal_outdated(monitor));
    match monitor.answer() {
        Answer::NotYet(refusal) | Answer::Refuse(refusal)
            if is_settled && has_heard(observed, instance, &refusal) =>
        {
            None
        }
        news => {
            let newest = history.attempts().first().map(|attempt| &attempt.uid);
            Some(format!("{news:?} {:?} {newest:?}", observed.gate.metadata.generation))
        }
    }
}

/// Whether the refused write would pass today under other digests, as after a change to a Secret
/// that `check.env` names.
fn is_refusal_outdated(monitor: &Monitor<'_, '_>) -> bool {
    let Monitor { observed, inputs, history, .. } = monitor;
    observed.memory.render_reported != Some(Reason::RenderDiffers)
        && inputs.rendered().iter().any(|ours| history.passed(ours).is_some())
        && !monitor.refused_our_render()
}

/// Whether a referenced object has changed, and no write of the operator shows it yet.
fn is_behind(monitor: &Monitor<'_, '_>, memory: &mut Memory) -> bool {
    let Monitor { observed, inputs, instance, refused, .. } = monitor;
    let known = observed.gate.status.as_ref().and_then(|it| it.observed_references.as_deref());
    if monitor.refused_our_render() {
        return false;
    }
    // If the status records no references yet, assume that they have changed. Where we have a
    // render, the comparison of the bytes below decides.
    let has_changed = match known {
        Some(known) => known != inputs.references.as_str(),
        None => !inputs.in_service.is_empty() && instance.status.phase == "Running",
    };
    let version = observed.runtime_secret().map(|secret| &secret.metadata.resource_version);
    let last_write = format!("{version:?} {refused:?} {:?}", instance.status.error);
    memory.woken_for.take_if(|(references, _)| *references != inputs.references);
    let woken_for = memory.woken_for.get_or_insert((inputs.references.clone(), last_write.clone()));
    match (inputs.rendered().first(), inputs.in_service.first()) {
        // The operator may have written from a stale cache, so compare the bytes where we can.
        (Some(ours), Some(theirs)) if instance.status.phase != "Error" => {
            let (ours, theirs) = (ours.bundle(), theirs.bundle());
            let is_referenced = |file: &&String| {
                let mut origins = ours.source_map.spans(file).iter().map(|it| it.1.object.kind);
                origins.any(|kind| matches!(kind, Kind::Secret | Kind::ConfigMap))
            };
            // A hand edit that the webhook has admitted stays until a referenced object changes.
            let is_by_hand = observed.runtime_secret().is_some_and(|it| it.editor().is_some());
            (has_changed || !is_by_hand)
                && ours
                    .files()
                    .keys()
                    .filter(is_referenced)
                    .any(|it| ours.get(it) != theirs.get(it))
        }
        _ => has_changed && woken_for.1 == last_write,
    }
}
