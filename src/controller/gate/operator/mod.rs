//! Mode `Operator`: the operator writes and the webhook decides. The gate checks what runs, gives
//! the next change a head start, reports, and wakes the operator when it has news.

mod comparison;
mod scene;
mod waking;

use k8s_openapi::jiff::SignedDuration;
use kube::ResourceExt;

use super::phases::Phases;
use super::report::{Health, Note, Report, Stop};
use super::{Pass, refresh};
use crate::api::{ConditionType, Enforcement, Kind, Reason};
use crate::check::{Answer, CheckState, answer, deciding_digest};
use comparison::Comparison;
use scene::Scene;
pub(super) use waking::tell_of_pause;

/// With no render of our own, how far back an attempt may be a variant of the held write.
const VARIANT_WINDOW: SignedDuration = SignedDuration::from_mins(10);

pub(super) async fn advance(pass: &mut Pass<'_>) -> Result<Report, Stop> {
    claim(pass)?;
    let scene = Scene::read(pass).await?;
    let wanted = scene.digests();
    let mut put_off = None;
    for candidate in scene.in_service.first().into_iter().chain(scene.rendered()) {
        put_off = put_off.max(pass.ensure_checked(candidate, &wanted).await?);
    }

    let comparison = Comparison::of(pass, &scene);
    let mut report = match scene.held.last() {
        Some(held) => of_held_write(pass, &scene, held),
        None => of_service(pass, &scene, &comparison),
    };
    put_off.into_iter().for_each(|time| report.look_again_at(time));
    wanted.iter().for_each(|digest| report.expect_retry(&pass.ledger, digest));
    comparison.note(pass, &mut report);
    report.findings.extend(scene.ours.iter().flat_map(|(_, warnings)| warnings.clone()));
    report.in_use = wanted;
    report.in_use.extend(pass.ledger.attempts().first().map(|newest| newest.digest.clone()));
    report.in_use.extend(pass.gate.live_bypass(pass.ledger.now()).map(|it| it.digest.clone()));
    report.inventory = Some(Vec::new());
    note_what_runs(pass, &scene, &mut report).await;
    waking::run(pass, &scene, &mut report).await?;

    // At any other time the operator overwrites these phases, and writing them back is a fight.
    report.phases = match (scene.held.is_empty(), report.health) {
        (true, _) => Phases::Withdraw,
        (false, Health::Stalled) => Phases::Refused(scene.family),
        (false, _) => Phases::Leave,
    };
    Ok(report)
}

pub(super) fn enforcement(pass: &Pass<'_>) -> Enforcement {
    pass.reader.depend_on("Namespace", pass.reader.namespace());
    pass.context.enforcement(pass.reader.namespace())
}

pub(super) fn enforcement_note(pass: &Pass<'_>) -> Note {
    let enforcement = enforcement(pass);
    let holds = enforcement == Enforcement::Enforce;
    let reason = if holds { Reason::Enforced } else { Reason::NotEnforced };
    Note::new(ConditionType::Enforced, holds, reason, enforcement.explain())
}

fn claim(pass: &Pass<'_>) -> Result<(), Stop> {
    let instance = pass.gate.instance().unwrap_or_default();
    let deciding = pass.context.records.operator_gate(pass.reader.namespace(), instance);
    match deciding.filter(|other| other.uid() != pass.gate.uid()).map(|other| other.name_any()) {
        Some(other) => {
            pass.reader.depend_on(Kind::ConfigGate, &other);
            Err(Stop::stalled(
                Reason::TargetConflict,
                format!("ConfigGate {other} decides for Instance {instance}"),
            ))
        }
        None => Ok(()),
    }
}

fn awaiting(message: &str) -> Report {
    Report::new(Health::Working, Reason::AwaitingOperator, message)
}

fn of_held_write(pass: &Pass<'_>, scene: &Scene, held: &str) -> Report {
    let mut report = match answer(&pass.ledger, &scene.held) {
        Answer::Admit { .. } => {
            awaiting("the change may pass, and the operator is asked to write it again")
        }
        Answer::Refuse(_) => Report::of_check(&pass.ledger, held),
        Answer::NotYet(_) => {
            let is_open = |digest: &&String| {
                matches!(
                    pass.ledger.standing_of(digest),
                    CheckState::Checking { .. } | CheckState::Due { .. }
                )
            };
            Report::of_check(
                &pass.ledger,
                scene.held.iter().rfind(is_open).map_or(held, String::as_str),
            )
        }
    };
    report.attempted = Some(held.to_owned());
    let head_start = scene
        .rendered()
        .first()
        .and_then(|ours| pass.ledger.attempts_at(ours.digest().as_str()).pop());
    report.variants_since =
        Some(head_start.map_or(pass.ledger.now() - VARIANT_WINDOW, |first| first.created));
    report
}

fn of_service(pass: &Pass<'_>, scene: &Scene, comparison: &Comparison) -> Report {
    let ledger = &pass.ledger;
    let instance = &scene.family.instance;
    if matches!(instance.status.phase.as_str(), "Error" | "Pending")
        && instance.status.webhook_error().is_none()
    {
        return match &scene.ours {
            Err(error) if error.reason != Reason::SourceForbidden => Report::from(error.clone()),
            _ => {
                let message = format!(
                    "the operator can't apply {}: its status.error says why",
                    instance.culprit()
                );
                Report::new(Health::Stalled, Reason::OperatorError, message)
            }
        };
    }
    if let Some(next) = scene.rendered().last().filter(|_| comparison.is_in_flux()) {
        let report = Report::of_check(ledger, next.digest().as_str());
        return match report.health {
            Health::Ready | Health::Stalled => Report {
                attempted: report.attempted,
                ..awaiting("the operator has yet to write the change")
            },
            _ => report,
        };
    }
    let Some(running) = scene.in_service.first() else {
        return awaiting("the operator has yet to write the Secret");
    };
    let report = Report::of_check(ledger, running.digest().as_str());
    let (secret, image) = (pass.gate.secret_name(), &running.setting().image);
    let accepted = format!("Secret {secret} holds a config that {image} accepts");
    let bypass_of_variant = ledger.bypass_of(&deciding_digest(ledger, running));
    match ledger.passed(running).map(|passed| passed.bypass()).or(bypass_of_variant.map(Some)) {
        Some(_) if instance.status.webhook_error().is_some() && scene.is_enforced => {
            awaiting("the operator has yet to try its write again")
        }
        Some(bypass) if scene.is_enforced => report.in_service(Reason::Admitted, accepted, bypass),
        Some(bypass) => {
            let message = format!("{accepted}, but {}", enforcement(pass).explain());
            report.in_service(Reason::NotEnforced, message, bypass)
        }
        None if scene.in_service.iter().any(|wanted| ledger.passed(wanted).is_some()) => {
            awaiting("the operator has yet to give the StatefulSet its new image and env")
        }
        None => report,
    }
}

async fn note_what_runs(pass: &Pass<'_>, scene: &Scene, report: &mut Report) {
    let Some((running, secret)) = scene.in_service.first().zip(scene.secret.as_ref()) else {
        return;
    };
    let digest = running.digest().to_string();
    report.notes.extend(Note::restart_unsafe(&pass.ledger, &digest));
    // What the webhook has not admitted, we don't hurry to the pods.
    let before = pass.gate.status.as_ref().and_then(|status| status.applied_digest.as_ref());
    if scene.is_enforced && before.is_some_and(|before| *before != digest) {
        refresh::pods(pass, secret).await;
    }
    report.applied = Some(digest);
}
