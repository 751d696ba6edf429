//! One Event for each way in which a gate's next status differs from its last.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;

use super::summary::{ExtraCondition, Headline, Health, Summary};
use crate::api::names::can_exist;
use crate::api::{ConditionType, ConfigGate, Culprit, Finding, HeldObject, Kind, Reason, Severity};
use crate::candidate::Digest;
use crate::check::CheckHistory;
use crate::cluster::events::Tone;

const CULPRIT_LIMIT: usize = 10;

#[derive(Debug)]
pub struct Announcement {
    pub about: About,
    pub tone: Tone,
    pub reason: Reason,
    pub message: String,
}

#[derive(Debug, PartialEq)]
pub enum About {
    /// The gate's `Ready` condition, and the check that it rests on.
    Readiness {
        digest: Option<String>,
        check_id: Option<String>,
    },
    /// Another of the gate's conditions.
    Condition,
    Culprit(Kind, String),
}

pub fn transitions(history: &CheckHistory<'_>, summary: &Summary<'_>) -> Vec<Announcement> {
    let (gate, headline) = (history.gate(), &summary.headline);
    let mut announcements = Vec::new();
    if is_news(gate, headline) {
        let Headline { health, reason, message, attempted, .. } = headline;
        let latest = attempted.as_ref().and_then(|it| history.attempts_at(it).first().copied());
        let is_bad =
            matches!(health, Health::Stalled | Health::Retrying) || *reason == Reason::Bypassed;
        announcements.push(Announcement {
            about: About::Readiness {
                digest: attempted.clone(),
                check_id: latest.map(|attempt| attempt.check_id.clone()),
            },
            tone: tone(is_bad),
            reason: *reason,
            message: message.clone(),
        });
        if *health == Health::Stalled && *reason != Reason::PartlyPromoted {
            announcements.extend(to_culprits(gate, headline.blocking_findings(), *reason));
        }
    }
    announcements.extend(to_newly_held(gate, summary.held.as_deref().unwrap_or_default()));
    let others = summary.conditions.iter().filter(|it| it.reason != headline.reason);
    announcements.extend(others.filter_map(|condition| of_condition(gate, condition)));
    announcements
}

fn is_news(gate: &ConfigGate, headline: &Headline) -> bool {
    let attempted = gate.status.as_ref().and_then(|status| status.attempted_digest.as_ref());
    gate.condition(ConditionType::Ready).is_none_or(|ready| {
        ready.reason != headline.reason
            || headline.attempted.as_ref().is_some_and(|next| Some(next) != attempted)
            || (headline.health == Health::Stalled && ready.message != headline.message)
    })
}

/// A condition that appears for the first time is announced only if it is bad news.
fn of_condition(gate: &ConfigGate, condition: &ExtraCondition) -> Option<Announcement> {
    let ExtraCondition { type_, is_true, reason, message } = condition.clone();
    let is_alarm = matches!(type_, ConditionType::Degraded | ConditionType::CertificateExpiring);
    let is_bad = is_alarm == is_true && reason != Reason::RollingOut;
    let is_news = gate.condition(type_).map_or(is_bad, |previous| previous.reason != reason);
    is_news.then_some(Announcement { about: About::Condition, tone: tone(is_bad), reason, message })
}

fn to_culprits<'a>(
    gate: &ConfigGate,
    findings: impl Iterator<Item = &'a Finding>,
    reason: Reason,
) -> Vec<Announcement> {
    let mut first_of: BTreeMap<(Kind, &str), &Finding> = BTreeMap::new();
    for finding in findings {
        // We create no Events in another namespace.
        if let Some(Culprit { kind, name, namespace: None, .. }) = &finding.culprit
            && can_exist(name)
        {
            first_of.entry((*kind, name)).or_insert(finding);
        }
    }
    first_of.retain(|(kind, _), _| *kind != Kind::ConfigGate);
    let announce = |((kind, name), finding): ((Kind, &str), &Finding)| Announcement {
        about: About::Culprit(kind, name.to_owned()),
        tone: Tone::Warning,
        reason,
        message: format!("{finding} (ConfigGate {})", gate.name_any()),
    };
    first_of.into_iter().take(CULPRIT_LIMIT).map(announce).collect()
}

/// An Event for the culprit of each warning that is not in `warned` yet. It also updates `warned`.
pub fn of_warnings(
    gate: &ConfigGate,
    headline: &Headline,
    warned: &mut BTreeSet<Digest>,
) -> Vec<Announcement> {
    // Line numbers are left out, so that a warning is not new just because its line has moved.
    let key = |it: &Finding| {
        let culprit = it.culprit.as_ref().map(Culprit::to_string).unwrap_or_default();
        Digest::of([culprit, regex!(r":[0-9]+").replace_all(&it.message, "").into_owned()])
    };
    let before = gate.status.iter().flat_map(|status| &status.findings);
    warned.extend(before.map(key));
    let is_refusal =
        headline.health == Health::Stalled && headline.reason != Reason::PartlyPromoted;
    let told: Vec<_> = headline.blocking_findings().filter(|_| is_refusal).collect();
    let warnings = headline.findings.iter().filter(|it| it.severity == Severity::Warning);
    let news = warnings.filter(|it| !warned.contains(&key(it)) && !told.contains(it));
    let announcements = to_culprits(gate, news, Reason::ConfigWarning);
    if headline.health == Health::Ready {
        warned.clear();
    }
    warned.extend(headline.findings.iter().map(key));
    announcements
}

fn to_newly_held(gate: &ConfigGate, held: &[HeldObject]) -> Vec<Announcement> {
    let before = gate.status.as_ref().map_or(&[][..], |status| &status.held);
    let is_new = |it: &&HeldObject| {
        !before.iter().any(|old| old.object() == it.object() && old.version == it.version)
    };
    let announce = |it: &HeldObject| Announcement {
        about: About::Culprit(it.kind, it.name.clone()),
        tone: tone(it.is_at_fault()),
        reason: if it.is_at_fault() { Reason::PartlyPromoted } else { it.reason },
        message: format!("its change is held by ConfigGate {}: {}", gate.name_any(), it.message),
    };
    held.iter().filter(|it| it.namespace.is_none()).filter(is_new).map(announce).collect()
}

fn tone(is_bad: bool) -> Tone {
    if is_bad { Tone::Warning } else { Tone::Normal }
}
