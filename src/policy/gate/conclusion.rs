//! What a gate has to tell once its decision is carried out: its status and Events, the phases of
//! the operator's resources, and a wake for the operator.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::decision::Decision;
use super::events::{self, Announcement};
use super::observed::{Inputs, Memory, Observed};
use super::operator::{self, Monitoring};
use super::phases::{self, PhasePlan, Phases};
use super::summary::{ExtraCondition, Headline, Health, Summary, next_retry};
use super::{certificates, direct, retention, status};
use crate::api::{ConditionType, ConfigGateStatus, Mode, Reason};
use crate::check::{Attempt, CheckHistory, NotStarted};
use crate::cluster::ApiError;
use crate::policy::pause::{Pause, Unmet, first_unmet};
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
    /// The Secret that the operator has written, if the serving pods should see it at once.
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
    let monitoring = match decision {
        Decision::Monitor(inputs, _) => Some(Monitoring::of(observed, inputs, &acted.history)),
        _ => None,
    };
    let mut summary = summarize(observed, decision, acted, monitoring.as_ref());
    let mut memory = observed.memory.clone();
    if let Ok(inputs) = &observed.inputs {
        let (expiries, expiring) =
            certificates::expiries(inputs.runtime_secret.as_ref(), &summary.headline, now);
        memory.expiries = expiries;
        summary.conditions.extend(dependencies_ready(observed, inputs).into_iter().chain(expiring));
        summary.conditions.extend(enforced(observed));
    }
    let phases = plan_phases(observed, decision, monitoring.as_ref(), &summary.headline, now);
    memory.phases_written.clone_from(&phases.written);
    if let Some((monitoring, checks)) = monitoring.as_ref().zip(decision.checks()) {
        monitoring.remember(&mut memory, checks);
    }
    let wake = match decision {
        Decision::Pause(pause, Some(instance)) => {
            operator::wake_while_paused(observed, pause, instance, now)
        }
        _ => monitoring.as_ref().and_then(Monitoring::wake),
    };

    let surplus = surplus(decision, acted, &summary, monitoring.as_ref());
    let mut kept = acted.history.clone();
    surplus.iter().for_each(|attempt| kept.forget(&attempt.uid));
    let needed = decision.checks().into_iter().flat_map(|checks| &checks.needed);
    let timers = [
        needed.filter_map(|digest| next_retry(&kept, digest)).min(),
        decision.checks().and_then(|checks| checks.revisit),
        matches!(decision, Decision::Pause(Pause::Waiting(_), _)).then(|| now + DEPENDENCY_POLL),
        gate.live_bypass(now).map(|bypass| bypass.until.0),
        phases.revisit,
        monitoring.as_ref().and_then(Monitoring::revisit),
        wake.as_ref().and_then(|(_, wake)| wake.next()),
    ];
    let interval = now.saturating_add(Duration::from(gate.spec.interval)).unwrap_or(Timestamp::MAX);
    Conclusion {
        status: status::derive(&kept, &summary, phases.errors_reported),
        announcements: events::transitions(&kept, &summary),
        refresh_pods: monitoring.as_ref().and_then(Monitoring::secret_to_refresh),
        revisit: timers.into_iter().flatten().fold(interval, Timestamp::min),
        phases,
        wake,
        surplus,
        memory,
    }
}

impl Conclusion<'_> {
    /// After a phase write or a wake has failed. The next reconcile must try them again.
    pub fn leave_unfinished(&mut self, observed: &Observed<'_>) {
        let previous = observed.gate.status.clone().unwrap_or_default();
        self.status.errors_reported |= previous.errors_reported;
        self.status.observed_references = previous.observed_references;
        self.memory.phases_written = None;
    }
}

fn summarize(
    observed: &Observed<'_>,
    decision: &Decision<'_>,
    acted: &Acted<'_>,
    monitoring: Option<&Monitoring<'_, '_>>,
) -> Summary {
    let (history, failure) = (&acted.history, acted.failure.as_ref());
    let unpromoted = |headline: Headline, inputs| {
        direct::summarize_unpromoted(headline.unless_failed(failure), observed, inputs, history)
    };
    match decision {
        Decision::Retry(error) => after_failed_read(observed, error),
        Decision::Pause(pause, _) if observed.gate.spec.mode == Mode::Direct => {
            unpromoted(headline_of_pause(pause), None)
        }
        Decision::Pause(pause, _) => headline_of_pause(pause).into(),
        Decision::Yield(cause) => {
            Headline::new(Health::Stalled, Reason::TargetConflict, cause).into()
        }
        Decision::Stall(error) => Headline::of_unusable_inputs(error).into(),
        Decision::Promote(inputs, promotion, _) => {
            let headline = direct::headline_of_check(inputs, history);
            match &acted.promoted {
                Some(written) => direct::summarize_promoted(headline, promotion, written),
                None => unpromoted(headline, Some(inputs)),
            }
        }
        Decision::Check(inputs, _) => {
            unpromoted(direct::headline_of_check(inputs, history), Some(inputs))
        }
        Decision::Reject(inputs, error, _) => {
            unpromoted(direct::headline_of_rejection(inputs, error), Some(inputs))
        }
        Decision::Monitor(..) => unreachable!(),
    }
}
