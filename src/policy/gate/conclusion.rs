//! What a gate has to tell once its decision is carried out: its status and Events, the phases of
//! the operator's resources, and a wake for the operator.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::decision::Decision;
use super::events::{self, Announcement};
use super::observed::{Inputs, Memory, Observed};
use super::operator::{self, Monitor};
use super::phases::{self, PhasePlan};
use super::summary::{ExtraCondition, Headline, Health, Summary};
use super::target::Conflict;
use super::{certificates, danger, direct, guard, retention, status};
use crate::api::{ConditionType, ConfigGate, ConfigGateStatus, Finding, Mode, Reason};
use crate::check::{Attempt, CheckHistory, CheckState, NotStarted, QUIET_QUEUE, refusal_reason};
use crate::policy::pause::{Pause, Unmet, first_unmet};
use crate::policy::refusal::{refused_digests, refused_for};
use crate::policy::wake::Wake;

/// We have no watch for most kinds of dependency, so a waiting gate reads them this often.
const DEPENDENCY_POLL: SignedDuration = SignedDuration::from_secs(3);

/// What came of carrying out a decision.
pub struct Acted<'a> {
    /// With the attempts that were started, and without those that were cancelled.
    pub history: CheckHistory<'a>,
    /// The runtime Secret after a promotion.
    pub promoted: Option<ObjectMeta>,
    pub failure: Option<NotStarted>,
}

pub struct Conclusion<'a> {
    pub status: ConfigGateStatus,
    /// To be published once the status is written.
    pub announcements: Vec<Announcement>,
    pub phases: PhasePlan,
    pub wake: Option<(&'a ObjectMeta, Wake)>,
    pub refresh_pods: Option<&'a ObjectMeta>,
    /// The attempts that the gate no longer keeps.
    pub surplus: Vec<Attempt>,
    pub memory: Memory,
    /// When to reconcile again if nothing changes.
    pub revisit: Timestamp,
}

pub fn conclude<'a>(
    observed: &'a Observed<'a>,
    decision: &Decision<'a>,
    acted: &Acted<'_>,
) -> Conclusion<'a> {
    let (gate, now) = (observed.gate, acted.history.now());
    let mut memory = observed.memory.clone();
    let mut summary = summarize(observed, decision, acted, &mut memory);
    let needed = decision.checks().map_or(&[][..], |checks| &checks.needed);
    if decision.checks().is_some() {
        warn_of_idle_bypass(&mut summary.headline, needed, &acted.history);
    }
    let mut surplus = Vec::new();
    if let Ok(inputs) = &observed.inputs {
        let (expiries, expiring) = certificates::expiries(inputs, &summary.headline, now);
        memory.expiries = expiries;
        let is_open = acted.promoted.is_none()
            && summary.conditions.iter().all(|it| it.type_ != ConditionType::Degraded);
        let danger = danger::find(observed, decision, &acted.history).filter(|_| is_open);
        let more = [danger, dependencies_ready(gate, inputs), enforced(observed), expiring];
        summary.conditions.extend(more.into_iter().flatten());
        surplus = retention::surplus(&acted.history, needed, &summary, lacks_room(decision, acted));
    }
    let phases = phases::plan(observed, summary.phases, &summary.headline, now);
    memory.phases_written.clone_from(&phases.written);

    let mut kept = acted.history.clone();
    surplus.iter().for_each(|attempt| kept.forget(&attempt.uid));
    let retries = needed.iter().filter_map(|digest| match kept.state_of(digest) {
        CheckState::Waiting { until, .. } => Some(until),
        CheckState::Checking { attempt, .. } => {
            Some(attempt.created + QUIET_QUEUE).filter(|it| *it > now)
        }
        _ => None,
    });
    let timers = [
        retries.min(),
        kept.next_staleness(),
        decision.checks().and_then(|checks| checks.revisit),
        gate.live_bypass(now).map(|bypass| bypass.until.0),
        phases.revisit,
        summary.revisit,
        summary.wake.as_ref().and_then(|(_, wake)| wake.next()),
    ];
    let interval = now.saturating_add(Duration::from(gate.spec.interval)).unwrap_or(Timestamp::MAX);
    let mut status = status::derive(&kept, &summary, phases.errors_reported);
    if observed.inputs.is_err() {
        status::keep_what_was_known(&mut status, gate);
    }
    Conclusion {
        status,
        announcements: events::transitions(&kept, &summary),
        revisit: timers.into_iter().flatten().fold(interval, Timestamp::min),
        refresh_pods: summary.refresh_pods,
        wake: summary.wake,
        phases,
        surplus,
        memory,
    }
}

impl Conclusion<'_> {
    /// After a phase write has failed. The next reconcile must try it again.
    pub fn leave_unfinished(&mut self, gate: &ConfigGate) {
        self.status.errors_reported |= gate.status.as_ref().is_some_and(|it| it.errors_reported);
        self.memory.phases_written = None;
    }
}

fn summarize<'a>(
    observed: &'a Observed<'a>,
    decision: &Decision<'a>,
    Acted { history, promoted, failure }: &Acted<'_>,
    memory: &mut Memory,
) -> Summary<'a> {
    let unpromoted = |headline: Headline, inputs| {
        let headline = headline.or_write_failure(failure.as_ref());
        direct::summarize_unpromoted(headline, observed, inputs, history)
    };
    match (decision, promoted) {
        (Decision::Retry(error), _) => {
            Headline::new(Health::Retrying, Reason::ApiError, error.to_string()).into()
        }
        (Decision::Pause(pause, instance), _) => {
            let (headline, now) = (headline_of_pause(pause), history.now());
            let wake = instance.and_then(|it| {
                Some((&it.metadata, operator::wake_while_paused(observed, pause, it, now)?))
            });
            let revisit = (**pause != Pause::Suspended).then(|| now + DEPENDENCY_POLL);
            match observed.gate.spec.mode {
                Mode::Direct => Summary { revisit, ..unpromoted(headline, None) },
                Mode::Operator | Mode::Guard => {
                    Summary { revisit, wake, ..headline.or_write_failure(failure.as_ref()).into() }
                }
            }
        }
        (Decision::Yield(Conflict { cause, is_in_other_hands }), _) => {
            let headline = Headline::new(Health::Stalled, Reason::TargetConflict, cause);
            if *is_in_other_hands { headline.into() } else { unpromoted(headline, None) }
        }
        (Decision::Stall(error), _) => Headline::of_unusable_inputs(error).into(),
        (Decision::Promote(inputs, promotion, _), Some(written)) => {
            direct::summarize_promoted(inputs, history, promotion, written)
        }
        (Decision::Promote(inputs, ..) | Decision::Check(inputs, _), _) => {
            unpromoted(direct::headline_of_check(inputs, history), Some(inputs))
        }
        (Decision::Reject(inputs, error, _), _) => {
            unpromoted(direct::headline_of_rejection(inputs, error), Some(inputs))
        }
        (Decision::Guard(inputs, _), _) => guard::summarize(inputs, history, failure.as_ref()),
        (Decision::Monitor(inputs, _), _) => {
            operator::assess(&Monitor::new(observed, inputs, history), failure.as_ref(), memory)
        }
    }
}

/// Whether a quota has refused a validation, to the gate or to the webhook.
fn lacks_room(decision: &Decision<'_>, acted: &Acted<'_>) -> bool {
    match (decision, &acted.failure) {
        (_, Some(NotStarted::Api(error))) => refusal_reason(error) == Reason::QuotaExceeded,
        (Decision::Monitor(inputs, _), _) => {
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
        headline.findings.push(Finding::warning(warning));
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

fn dependencies_ready(gate: &ConfigGate, inputs: &Inputs) -> Option<ExtraCondition> {
    let type_ = ConditionType::DependenciesReady;
    (!gate.spec.depends_on.is_empty()).then(|| match first_unmet(gate, &inputs.dependencies) {
        Some(Unmet { reason, message }) => ExtraCondition::new(type_, false, reason, message),
        None => ExtraCondition::new(type_, true, Reason::DependenciesReady, "all are ready"),
    })
}

fn enforced(observed: &Observed<'_>) -> Option<ExtraCondition> {
    let (is_true, message) = (observed.is_enforced(), observed.enforcement.explain());
    let reason = if is_true { Reason::Enforced } else { Reason::NotEnforced };
    (observed.gate.spec.mode == Mode::Operator)
        .then(|| ExtraCondition::new(ConditionType::Enforced, is_true, reason, message))
}
