//! What a gate has to tell once its decision is carried out: its status and Events, the phases of
//! the operator's resources, and a wake for the operator.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::acted::Acted;
use super::conditions::{dependencies_ready, enforced, revision_stored};
use super::decision::Decision;
use super::detour::{self, Cause};
use super::events::{self, Announcement};
use super::observed::{Memory, Observed};
use super::operator::{self, Monitor};
use super::phases::{self, PhasePlan};
use super::proposal::Step;
use super::restart::{Restart, in_place_of_operator};
use super::rollout::{self, Applied, RolloutPlan};
use super::situation::Situation;
use super::summary::{Headline, Health, Summary};
use super::target::{Conflict, LastWrite};
use super::{certificates, danger, direct, guard, retention, status};
use crate::api::names::annotation;
use crate::api::{Code, ConditionType, ConfigGate, ConfigGateStatus, Finding, Mode, Pin, Reason};
use crate::candidate::Digest;
use crate::check::{Attempt, CheckHistory, CheckState, NotStarted, QUIET_QUEUE, refusal_reason};
use crate::policy::pause::{Pause, Unmet};
use crate::policy::refusal::{refused_digests, refused_for};
use crate::policy::wake::Wake;

/// We have no watch for most kinds of dependency, so a waiting gate reads them this often.
const DEPENDENCY_POLL: SignedDuration = SignedDuration::from_secs(3);
/// No watch tells us that a quota has room again.
const STORE_AGAIN: SignedDuration = SignedDuration::from_secs(15);

pub struct Conclusion<'a> {
    pub status: ConfigGateStatus,
    /// To be published once the status is written.
    pub announcements: Vec<Announcement>,
    pub phases: PhasePlan,
    pub wake: Option<(&'a ObjectMeta, Wake)>,
    pub refresh_pods: Option<&'a ObjectMeta>,
    /// This must be done before the status is written, because the status records it as done.
    pub restart: Option<Restart>,
    pub delete_pods: Vec<ObjectMeta>,
    /// The attempts that the gate no longer keeps.
    pub surplus: Vec<Attempt>,
    pub memory: Memory,
    /// When to reconcile again if nothing changes.
    pub revisit: Timestamp,
}

pub fn conclude<'a>(
    observed: &'a Observed<'a>,
    decision: &Decision<'a>,
    acted: &Acted<'a>,
) -> Conclusion<'a> {
    let (gate, now) = (observed.gate, acted.history.now());
    let mut memory = observed.memory.clone();
    let mut summary = summarize(observed, decision, acted, &mut memory);
    let needed = decision.checks.as_ref().map_or(&[][..], |checks| &checks.needed);
    let is_served = acted.promotion(decision).is_some_and(|it| it.candidate.is_some());
    if decision.checks.is_some() {
        detour::report(&mut summary, observed, &decision.detour, &acted.history, is_served);
        warn_of_idle_bypass(&mut summary.headline, needed, &acted.history);
    }
    summary.headline = summary.headline.or_write_failure(acted.failure.as_ref());
    remember_drafts(observed, decision, acted, &mut memory);
    let rollout = follow_rollout(observed, decision, acted);
    let mut surplus = Vec::new();
    if let Ok(inputs) = &observed.inputs {
        let (expiries, expiring) = certificates::expiries(inputs, &summary, now);
        memory.expiries = expiries;
        let may_be_in_danger = acted.promoted.is_none()
            && summary.conditions.iter().all(|it| it.type_ != ConditionType::Degraded);
        let danger = danger::find(observed, &decision.situation, &acted.history)
            .filter(|_| may_be_in_danger);
        let more = [danger, dependencies_ready(gate, inputs), enforced(observed), expiring];
        let serving = rollout.as_ref().map(|it| it.serving.clone());
        summary
            .conditions
            .extend(more.into_iter().chain([serving, revision_stored(acted)]).flatten());
        surplus = retention::surplus(&acted.history, needed, &summary, lacks_room(decision, acted));
    }
    let phases = phases::plan(observed, &summary, now);
    memory.phases_written.clone_from(&phases.written);

    let mut kept = acted.history.clone();
    surplus.iter().for_each(|attempt| kept.forget(&attempt.uid));
    let timers = [
        next_look_at_checks(&kept, needed),
        kept.next_staleness(),
        decision.checks.as_ref().and_then(|checks| checks.revisit),
        rollout.as_ref().and_then(|it| it.revisit),
        acted.not_stored.as_ref().map(|_| now + STORE_AGAIN),
        gate.live_bypass(now).map(|bypass| bypass.until.0),
        phases.revisit,
        summary.revisit,
        summary.wake.as_ref().and_then(|(_, wake)| wake.next()),
    ];
    let interval = now.saturating_add(Duration::from(gate.spec.interval)).unwrap_or(Timestamp::MAX);
    let mut status = status::derive(&kept, &summary, phases.errors_reported);
    if observed.inputs.is_err() {
        status::keep_what_was_known(&mut status, gate);
    } else {
        status.revisions = acted.shelf.entries();
    }
    let pin = decision.detour.pin().map(|pin| Pin { served: is_served, ..pin.clone() });
    status.pin = pin.or(status.pin);
    status.pin.take_if(|pin| Some(pin.revision) != gate.pinned_revision());
    status.rollout = rollout.as_ref().map(|it| it.status.clone()).or(status.rollout);
    status.rollout.take_if(|_| gate.spec.rollout.is_none());
    let restart = match &decision.situation {
        Situation::Monitor(inputs) => in_place_of_operator(observed, inputs, decision, acted),
        _ => rollout.as_ref().and_then(|it| {
            let (workload, value) = gate.spec.check.workload.clone().zip(it.restart.clone())?;
            Some(Restart { workload, annotation: annotation::ROLLOUT, value })
        }),
    };
    let mut announcements = events::transitions(&kept, &summary);
    announcements.extend(events::of_warnings(gate, &summary.headline, &mut memory.warned));
    Conclusion {
        status,
        announcements,
        revisit: timers.into_iter().flatten().fold(interval, Timestamp::min),
        refresh_pods: summary.refresh_pods,
        wake: summary.wake,
        restart,
        delete_pods: rollout.map(|it| it.delete_pods).unwrap_or_default(),
        phases,
        surplus,
        memory,
    }
}

impl Conclusion<'_> {
    /// Call this after a phase write has failed, so that the next reconcile tries it again.
    pub fn leave_unfinished(&mut self, gate: &ConfigGate) {
        self.status.errors_reported |= gate.status.as_ref().is_some_and(|it| it.errors_reported);
        self.memory.phases_written = None;
    }

    /// Call this after a restart has failed, so that the next reconcile tries it again.
    pub fn leave_unrestarted(&mut self) {
        self.status.rollout.iter_mut().for_each(|rollout| rollout.restarted = false);
    }
}

fn summarize<'a>(
    observed: &'a Observed<'a>,
    decision: &Decision<'a>,
    acted: &Acted<'a>,
    memory: &mut Memory,
) -> Summary<'a> {
    let history = &acted.history;
    let unpromoted = |headline: Headline, inputs| {
        direct::summarize_unpromoted(headline, observed, inputs, history, acted.written(decision))
    };
    match &decision.situation {
        Situation::Retry(error) => {
            Headline::new(Health::Retrying, Reason::ApiError, error.to_string()).into()
        }
        Situation::Pause(pause, instance) => {
            let (headline, now) = (headline_of_pause(pause), history.now());
            let wake = instance.and_then(|it| {
                Some((&it.metadata, operator::wake_while_paused(observed, pause, it, now)?))
            });
            let revisit = (**pause != Pause::Suspended).then(|| now + DEPENDENCY_POLL);
            match observed.gate.spec.mode {
                Mode::Direct => Summary { revisit, ..unpromoted(headline, None) },
                Mode::Operator | Mode::Guard => Summary { revisit, wake, ..headline.into() },
            }
        }
        Situation::Yield(Conflict { cause, is_in_other_hands }) => {
            let headline = Headline::new(Health::Stalled, Reason::TargetConflict, cause);
            if *is_in_other_hands { headline.into() } else { unpromoted(headline, None) }
        }
        Situation::Stall(error) => Headline::of_unusable_inputs(error).into(),
        Situation::Direct(inputs, step) => match (step, acted.written(decision)) {
            (Step::Promote(_, passed), Some(written)) if decision.detour.cause.is_none() => {
                let promoted = (passed.candidate(), passed.bypass());
                direct::summarize_promoted(inputs, history, promoted, &written)
            }
            _ => unpromoted(step.headline(&inputs.desired, history), Some(inputs)),
        },
        Situation::Guard(inputs) => guard::summarize(inputs, history),
        Situation::Monitor(inputs) => {
            let monitor = Monitor::new(observed, inputs, history);
            let summary = operator::assess(&monitor, acted.failure.as_ref(), memory);
            let written = acted.written(decision).map(|written| written.digest);
            Summary { applied: written.or(summary.applied), ..summary }
        }
    }
}

/// When a retry of a needed check is due, or a check has been queued long enough to be reported.
fn next_look_at_checks(history: &CheckHistory<'_>, needed: &[String]) -> Option<Timestamp> {
    let times = needed.iter().filter_map(|digest| match history.state_of(digest) {
        CheckState::Waiting { until, .. } => Some(until),
        CheckState::Checking { attempt, .. } => {
            Some(attempt.created + QUIET_QUEUE).filter(|it| *it > history.now())
        }
        _ => None,
    });
    times.min()
}

fn remember_drafts(
    observed: &Observed<'_>,
    decision: &Decision<'_>,
    acted: &Acted<'_>,
    memory: &mut Memory,
) {
    decision.outdate(&mut memory.drafts, &acted.history);
    if let Some(inputs) = decision.situation.awaiting_promotion(observed.gate) {
        let hinted = decision.detour.isolation.as_ref().and_then(|it| it.hinted);
        let written = acted.promotion(decision).map(|it| it.files.digest());
        let in_service: Option<Digest> =
            written.or_else(|| Some(observed.runtime_secret()?.files().digest()));
        memory.drafts.update(hinted.into_iter().chain(&inputs.desired), in_service, &acted.history);
    }
}

/// A gate that is paused, or whose Secret is not as it wrote it, restarts nothing.
fn follow_rollout(
    observed: &Observed<'_>,
    decision: &Decision<'_>,
    acted: &Acted<'_>,
) -> Option<RolloutPlan> {
    let pods =
        observed.inputs.as_ref().ok()?.pods.as_ref().filter(|_| decision.checks.is_some())?;
    let last = || LastWrite::of(observed.gate, observed.runtime_secret());
    let written = acted.written(decision).or_else(last).filter(|it| it.drift.is_none())?;
    let is_chosen =
        acted.promotion(decision).is_some_and(|it| it.candidate.is_some() && it.restores.is_none());
    let has_moved_on = is_chosen && !matches!(decision.detour.cause, Some(Cause::RolloutFailed(_)));
    let secret = acted.promoted.as_ref().or(observed.runtime_secret().map(|it| &it.metadata));
    let created = secret.and_then(|it| Some(it.creation_timestamp.as_ref()?.0));
    let applied = Applied {
        digest: &written.digest,
        files_digest: written.files_digest(),
        created,
        has_moved_on,
    };
    rollout::follow(observed.gate, &applied, pods, &acted.shelf, acted.history.now())
}

/// Whether a quota has refused a validation, to the gate or to the webhook.
fn lacks_room(decision: &Decision<'_>, acted: &Acted<'_>) -> bool {
    match (&decision.situation, &acted.failure) {
        (_, Some(NotStarted::Api(error))) => refusal_reason(error) == Reason::QuotaExceeded,
        (Situation::Monitor(inputs), _) => {
            let gate = acted.history.gate();
            inputs.resources.instance.status.refusal().is_some()
                && refused_for(gate, Reason::QuotaExceeded)
                && refused_digests(gate).is_empty()
        }
        _ => false,
    }
}

fn warn_of_idle_bypass(headline: &mut Headline, needed: &[String], history: &CheckHistory<'_>) {
    let is_idle = history.gate().live_bypass(history.now()).is_some()
        && headline.reason != Reason::Bypassed
        && needed.iter().all(|digest| history.bypass_of(digest).is_none());
    if is_idle {
        let warning = "spec.bypass has no effect: its digest is not status.attemptedDigest";
        if headline.health == Health::Stalled {
            headline.message += &format!("; {warning}");
        }
        headline.findings.push(Finding::warning(warning).coded(Code::IdleBypass));
    }
}

fn headline_of_pause(pause: &Pause) -> Headline {
    match pause {
        Pause::Suspended => {
            let message = "nothing new is checked, promoted or admitted";
            Headline::new(Health::Suspended, Reason::Suspended, message)
        }
        Pause::Waiting(Unmet { reason: reason @ Reason::DependencyNotReady, message }) => {
            Headline::new(Health::Working, *reason, message)
        }
        Pause::Waiting(Unmet { reason, message }) => {
            Headline::new(Health::Stalled, *reason, message)
        }
    }
}
