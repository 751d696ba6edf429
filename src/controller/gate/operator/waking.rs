//! When the operator must be woken: it has not heard our latest answer, or has not seen that a
//! Secret or ConfigMap changed.

use super::scene::Scene;
use super::{claim, enforcement};
use crate::api::{Condition, ConditionType, Enforcement, Kind};
use crate::check::{Answer, CheckState, Refusal, answer};
use crate::cluster::ApiError;
use crate::controller::gate::Pass;
use crate::controller::gate::report::Report;
use crate::source::Member;

pub async fn run(pass: &Pass<'_>, scene: &Scene, report: &mut Report) -> Result<(), ApiError> {
    let (waker, instance) = (&pass.context.waker, &scene.family.instance.metadata);
    // Without the webhook, waking would push a broken renewal into service.
    if !scene.is_enforced {
        // A renewal during an emergency is still owed when the gate is back.
        if enforcement(pass) != Enforcement::Lifted {
            report.observed_references = Some(scene.references.to_string());
        }
        return Ok(());
    }
    let is_behind = is_behind(pass, scene);
    // Once our head start has its verdict, the operator's write needs no hold.
    let is_early = scene.rendered().first().is_some_and(|ours| {
        matches!(
            pass.ledger.standing_of(ours.digest().as_str()),
            CheckState::Checking { failure: None, .. }
        )
    });
    let renewal = (is_behind && !is_early).then(|| scene.references.to_string());
    let cause: Vec<String> = unheard(pass, scene).into_iter().chain(renewal).collect();
    let mut is_done = !is_behind;
    if cause.is_empty() {
        waker.rest(instance);
    } else {
        let again = waker.wake(pass.context.client(), instance, &cause.join(" ")).await?;
        report.look_again_in(again);
        is_done |= again.is_none() && !is_early;
    }
    if is_done {
        report.observed_references = Some(scene.references.to_string());
    }
    Ok(())
}

/// While the gate admits nothing at all, a refusal on the Instance must name that cause.
pub(in crate::controller::gate) async fn tell_of_pause(
    pass: &Pass<'_>,
    report: &mut Report,
) -> Result<(), ApiError> {
    let is_enforced = enforcement(pass) == Enforcement::Enforce;
    let is_deciding = is_enforced && claim(pass).is_ok();
    let Some(pause) = Refusal::of_gate(pass.gate).filter(|_| is_deciding) else { return Ok(()) };
    let found = pass.reader.resource(Kind::Instance, pass.gate.instance().unwrap_or_default());
    let Some(instance) = found.await?.map(|it| Member::new(Kind::Instance, it)) else {
        return Ok(());
    };
    let waker = &pass.context.waker;
    if instance.status.webhook_error().is_some_and(|shown| !shown.contains(&pause.text)) {
        let again = waker.wake(pass.context.client(), &instance.metadata, &pause.text).await?;
        report.look_again_in(again);
    } else {
        waker.rest(&instance.metadata);
    }
    Ok(())
}

/// What the webhook would say now, if that is not what the Instance shows.
fn unheard(pass: &Pass<'_>, scene: &Scene) -> Option<String> {
    let shown = scene.family.instance.status.webhook_error()?;
    // Only the operator has the bytes of a write that we don't render, so only it can retry.
    let is_due = scene
        .held
        .iter()
        .any(|digest| matches!(pass.ledger.standing_of(digest), CheckState::Due { .. }));
    match answer(&pass.ledger, &scene.held) {
        Answer::NotYet(refusal) | Answer::Refuse(refusal)
            if !scene.held.is_empty()
                && !is_due
                && !is_outdated(pass, scene)
                && shown.contains(&refusal.text) =>
        {
            None
        }
        news => {
            let newest = pass.ledger.attempts().first().map(|attempt| &attempt.uid);
            Some(format!("{news:?} {:?} {newest:?}", pass.gate.metadata.generation))
        }
    }
}

/// Whether the held write would now have other digests, since the gate's `check` has changed.
fn is_outdated(pass: &Pass<'_>, scene: &Scene) -> bool {
    let gate = pass.gate;
    let is_edited =
        gate.status.as_ref().and_then(|it| it.observed_generation) != gate.metadata.generation;
    let can_predict = gate.condition(ConditionType::RenderMatches).is_some_and(Condition::is_true);
    let ours_passes = scene.rendered().iter().any(|ours| pass.ledger.passed(ours).is_some());
    is_edited || (can_predict && ours_passes && !scene.holds_our_render(&pass.ledger))
}

/// Whether a referenced object has changed, and no write of the operator shows it yet.
fn is_behind(pass: &Pass<'_>, scene: &Scene) -> bool {
    let observed =
        pass.gate.status.as_ref().and_then(|status| status.observed_references.as_deref());
    // Labelling a running installation must change nothing, so the first sight is no change.
    if observed.is_none_or(|observed| observed == scene.references.as_str())
        || scene.holds_our_render(&pass.ledger)
    {
        return false;
    }
    let version = scene.secret.as_ref().and_then(|secret| secret.resource_version.as_ref());
    let last_write =
        format!("{version:?} {:?} {:?}", scene.held, scene.family.instance.status.error);
    let has_written = pass.context.memories.update(pass.gate, |memory| {
        memory.woken_for.take_if(|(references, _)| *references != scene.references);
        memory.woken_for.get_or_insert((scene.references.clone(), last_write.clone())).1
            != last_write
    });
    match (scene.rendered().first(), scene.in_service.first()) {
        // Its write may have come from a stale cache, so where we can, we look at the bytes.
        (Some(ours), Some(theirs)) if scene.family.instance.status.phase != "Error" => {
            let ours = ours.bundle();
            let is_referenced = |file: &&String| {
                let mut origins =
                    ours.source_map.spans(file).iter().map(|(_, origin)| origin.object.kind);
                origins.any(|kind| matches!(kind, Kind::Secret | Kind::ConfigMap))
            };
            ours.files()
                .keys()
                .filter(is_referenced)
                .any(|file| ours.get(file) != theirs.bundle().get(file))
        }
        _ => !has_written,
    }
}
