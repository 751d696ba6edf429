//! What a gate's attempts say of a digest. The gate and the webhook both decide by it.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::staging::Staging;
use super::staleness::{PassedCheck, Surroundings, services_named_by};
use super::{Attempt, End, Outcome, stored_list};
use crate::api::names::annotation;
use crate::api::{Bypass, Code, Condition, ConfigGate, Finding, Reason, Verdict};
use crate::candidate::{Candidate, Comparison, Digest, Setting, SourceMap};
use crate::cluster::retry;
use crate::diagnose;

/// How long a verdict for a tag is trusted while no pod shows what the tag means.
const TAG_TRUST: SignedDuration = SignedDuration::from_hours(1);
/// Starts the digest of a source map. A digest in another format is not compared.
const SOURCE_MAP_FORMAT: &str = "1:";

/// What the cluster stores about a gate's checks.
#[derive(Clone, Default)]
pub struct StoredChecks {
    pub attempts: Vec<Attempt>,
    /// By an attempt's UID, the digest of the source map that its findings were blamed by.
    pub source_maps: HashMap<String, String>,
    /// By the UID of an unfinished attempt, what it waits for.
    pub obstacles: HashMap<String, Condition>,
    /// Each image of the serving pods, with the ID that runs under that name.
    pub serving: BTreeSet<(String, String)>,
    pub surroundings: Surroundings,
}

#[derive(Clone)]
pub struct CheckHistory<'a> {
    gate: &'a ConfigGate,
    /// Its attempts are sorted, the newest first.
    stored: StoredChecks,
    /// The candidates that the gate has built from its latest inputs.
    latest: Vec<&'a Candidate>,
    /// By an attempt's UID, the time from which its verdict needs a new check.
    stale_from: HashMap<String, Timestamp>,
    now: Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub enum CheckState<'a> {
    Valid(&'a Attempt, &'a Outcome),
    Invalid(&'a Attempt, &'a Outcome),
    /// The last attempt gave no verdict, and the next is not yet due.
    Waiting {
        attempt: &'a Attempt,
        failure: &'a Outcome,
        until: Timestamp,
    },
    /// `failure` is why the attempt before gave no verdict.
    Checking {
        attempt: &'a Attempt,
        failure: Option<&'a Outcome>,
    },
    /// A new attempt is needed.
    Due {
        failure: Option<&'a Outcome>,
    },
}

/// The right to put these bytes in service. Only a passed check or a live bypass gives one.
#[derive(Debug)]
pub struct Passed<'a> {
    candidate: &'a Candidate,
    bypass: Option<&'a Bypass>,
}

impl<'a> CheckState<'a> {
    /// Why the last attempt that has ended gave no verdict.
    pub(crate) fn failure(self) -> Option<&'a Outcome> {
        match self {
            Self::Valid(..) | Self::Invalid(..) => None,
            Self::Waiting { failure, .. } => Some(failure),
            Self::Checking { failure, .. } | Self::Due { failure } => failure,
        }
    }
}

impl<'a> Passed<'a> {
    pub fn candidate(&self) -> &'a Candidate {
        self.candidate
    }

    /// The bypass, if it and not a check lets the candidate through.
    pub fn bypass(&self) -> Option<&'a Bypass> {
        self.bypass
    }
}

impl<'a> CheckHistory<'a> {
    pub fn new(
        gate: &'a ConfigGate,
        attempts: Vec<Attempt>,
        serving: BTreeSet<(String, String)>,
        now: Timestamp,
    ) -> Self {
        Self::of(gate, StoredChecks { attempts, serving, ..StoredChecks::default() }, &[], now)
    }

    pub(crate) fn of(
        gate: &'a ConfigGate,
        mut stored: StoredChecks,
        latest: impl IntoIterator<Item = &'a Candidate>,
        now: Timestamp,
    ) -> Self {
        stored.attempts.sort_by(|a, b| (b.created, &b.name).cmp(&(a.created, &a.name)));
        let mut history =
            Self { gate, stored, latest: Vec::from_iter(latest), stale_from: HashMap::new(), now };
        history.stale_from =
            history.latest.iter().filter_map(|it| history.find_staleness(it)).collect();
        history
    }

    /// The UID of a candidate's latest attempt, and the time from which its verdict needs a new
    /// check. `None` if the verdict does not expire.
    fn find_staleness(&self, candidate: &Candidate) -> Option<(String, Timestamp)> {
        let attempts = self.attempts_at(candidate.digest().as_str());
        let (attempt, previous) = (*attempts.first()?, attempts.get(1).copied());
        let end = attempt.end.as_ref().filter(|end| end.outcome.is_about_config())?;
        let then =
            self.stored.surroundings.comparisons.get(&attempt.uid).cloned().unwrap_or_default();
        let (today, ids) = (self.comparison(candidate), end.outcome.warning_ids.clone());
        let Setting { refuse_new_warnings, strict, lints, .. } = candidate.setting();
        let warnings_fail =
            *refuse_new_warnings || (*strict && lints.contains_key(Code::RenewalDropsName.name()));
        // A verdict that depends on the files in service expires when they change. That does not
        // apply if HAProxy itself has refused the config.
        if end.outcome.exit_code == Some(0)
            && !today.agrees_with(&then, &ids.unwrap_or_default(), warnings_fail)
        {
            return Some((attempt.uid.clone(), Timestamp::MIN));
        }
        if end.outcome.verdict == Verdict::Invalid {
            let is_about_dates = |it: &Finding| {
                it.has_code(Code::InvalidRenewal) || it.has_code(Code::CertificateNotYetValid)
            };
            let may_change =
                end.outcome.exit_code == Some(0) && end.outcome.findings.iter().any(is_about_dates);
            let start = may_change.then(|| diagnose::first_start(candidate, attempt.created));
            return Some((attempt.uid.clone(), start??));
        }
        let is_overtaken = self.applied().is_some_and(|applied| applied.created > attempt.created);
        let pass = PassedCheck { candidate, attempt, end, previous, is_overtaken };
        let namespace = self.gate.namespace().unwrap_or_default();
        Some((attempt.uid.clone(), self.stored.surroundings.stale_from(&pass, &namespace)?))
    }

    /// The check of what is in service.
    fn applied(&self) -> Option<&Attempt> {
        self.last_verdict(self.gate.status.as_ref()?.applied_digest.as_ref()?)
    }

    /// How a candidate compares with the files in service now.
    pub(crate) fn comparison(&self, candidate: &Candidate) -> Comparison {
        let Some(in_service) = &self.stored.surroundings.files_in_service else {
            return Comparison::default();
        };
        // A pin or a rollback must not be refused because the earlier revision has more warnings.
        let rollout = self.gate.status.as_ref().and_then(|status| status.rollout.as_ref());
        let goes_back = self.gate.pin().is_some() || rollout.is_some_and(|it| it.failed.is_some());
        let applied = self.applied().and_then(|it| it.end.as_ref()).filter(|_| !goes_back);
        let warnings = applied.and_then(|end| end.outcome.warning_ids.as_ref());
        diagnose::compare(candidate, in_service, warnings, self.now)
    }

    /// Whether the runtime Secret has this candidate's files.
    pub(crate) fn is_in_service(&self, candidate: &Candidate) -> bool {
        self.stored.surroundings.in_service == Some(candidate.bundle().digest())
    }

    /// When the next refusal goes stale, or the next pass of a candidate that is in service.
    pub(crate) fn next_staleness(&self) -> Option<Timestamp> {
        let latest = self.latest.iter().filter(|it| self.is_in_service(it) || self.is_invalid(it));
        let attempts =
            latest.filter_map(|it| self.attempts_at(it.digest().as_str()).first().copied());
        attempts
            .filter_map(|it| self.stale_from.get(&it.uid).copied())
            .filter(|time| *time > self.now)
            .min()
    }

    pub(crate) fn with_services(mut self, existing: BTreeSet<String>) -> Self {
        self.stored.surroundings.services = Some(existing);
        self
    }

    /// The value of the annotation `SERVICES` for a check that starts now.
    pub(crate) fn existing_services(&self, candidate: &Candidate) -> Option<String> {
        let existing = self.stored.surroundings.services.as_ref()?;
        let named = services_named_by(candidate, &self.gate.namespace().unwrap_or_default());
        let found = named.iter().map(|it| &*it.0).filter(|it| existing.contains(*it));
        (!named.is_empty()).then(|| stored_list::encode(found))
    }

    pub fn gate(&self) -> &'a ConfigGate {
        self.gate
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Newest first.
    pub fn attempts(&self) -> &[Attempt] {
        &self.stored.attempts
    }

    /// Adds an attempt that the watch has not shown yet.
    pub fn add(&mut self, attempt: Attempt) {
        if self.stored.attempts.iter().all(|known| known.uid != attempt.uid) {
            self.stored.attempts.insert(0, attempt);
        }
    }

    pub fn forget(&mut self, uid: &str) {
        self.stored.attempts.retain(|attempt| attempt.uid != uid);
    }

    pub fn passed<'c>(&self, candidate: &'c Candidate) -> Option<Passed<'c>>
    where
        'a: 'c,
    {
        let digest = candidate.digest().as_str();
        match self.state_of(digest) {
            CheckState::Valid(..) => Some(Passed { candidate, bypass: None }),
            _ => self.bypass_of(digest).map(|bypass| Passed { candidate, bypass: Some(bypass) }),
        }
    }

    pub fn bypass_of(&self, digest: &str) -> Option<&'a Bypass> {
        let candidate = self.latest.iter().find(|it| it.digest().as_str() == digest);
        self.gate.live_bypass(self.now).filter(|bypass| {
            bypass.digest == digest
                || candidate.is_some_and(|it| it.released_digest().as_str() == bypass.digest)
        })
    }

    /// As `state_of`, but a changed timeout, toleration or the like skips the wait for a retry.
    pub fn state(&self, candidate: &Candidate) -> CheckState<'_> {
        match self.state_of(candidate.digest().as_str()) {
            CheckState::Waiting { attempt, .. }
                if attempt.check != Staging::of(candidate).check =>
            {
                CheckState::Due { failure: None }
            }
            state => state,
        }
    }

    pub fn state_of(&self, digest: &str) -> CheckState<'_> {
        let mut attempts = self.attempts_at(digest).into_iter();
        let Some(attempt) = attempts.next() else { return CheckState::Due { failure: None } };
        let Some(end) = &attempt.end else {
            let before = attempts.next().and_then(|before| Some(&before.end.as_ref()?.outcome));
            return CheckState::Checking {
                attempt,
                failure: before.filter(|o| !o.is_about_config()),
            };
        };
        let requested = self.gate.annotations().get(annotation::REQUESTED_AT);
        if requested.is_some() && requested != attempt.requested_at.as_ref() {
            return CheckState::Due { failure: None };
        }
        match end.outcome.verdict {
            Verdict::Unchecked => {
                let until = self.retry_time(attempt, end);
                if self.now < until {
                    CheckState::Waiting { attempt, failure: &end.outcome, until }
                } else {
                    CheckState::Due { failure: Some(&end.outcome) }
                }
            }
            _ if self.is_outdated(attempt, end) => CheckState::Due { failure: None },
            Verdict::Valid => CheckState::Valid(attempt, &end.outcome),
            Verdict::Invalid => CheckState::Invalid(attempt, &end.outcome),
        }
    }

    /// When to check again after an attempt that gave no verdict.
    fn retry_time(&self, attempt: &Attempt, end: &End) -> Timestamp {
        let since = self.last_verdict(&attempt.digest).map_or(0, |verdict| verdict.number);
        let failures_in_a_row = attempt.number.saturating_sub(since);
        let mut delay = retry::delay(failures_in_a_row, self.gate.spec.retry_interval.into());
        if end.outcome.reason == Reason::QuotaExceeded {
            delay = retry::jittered(delay, &attempt.uid);
        }
        // `end.at` is rounded down to a second, so it can lie before the attempt's start.
        end.at.max(attempt.created).saturating_add(delay).unwrap_or(Timestamp::MAX)
    }

    /// Whether a verdict rests on something that has changed since.
    fn is_outdated(&self, attempt: &Attempt, end: &End) -> bool {
        !self.image_is_unchanged(attempt, end)
            || self.blames_old_sources(attempt, end)
            || self.stale_from.get(&attempt.uid).is_some_and(|it| *it <= self.now)
    }

    /// Whether the verdict that counts for this candidate is `Invalid`. A bypass does not change that.
    pub(crate) fn is_invalid(&self, candidate: &Candidate) -> bool {
        matches!(self.state_of(candidate.digest().as_str()), CheckState::Invalid(..))
    }

    pub(crate) fn obstacle(&self, attempt: &Attempt) -> Option<&Condition> {
        self.stored.obstacles.get(&attempt.uid)
    }

    /// The attempts at a digest, the latest first.
    pub fn attempts_at(&self, digest: &str) -> Vec<&Attempt> {
        let mut attempts: Vec<_> =
            self.stored.attempts.iter().filter(|a| a.digest == digest).collect();
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.number));
        attempts
    }

    /// The latest attempt at a digest that ended as `Valid` or `Invalid`.
    pub(crate) fn last_verdict(&self, digest: &str) -> Option<&Attempt> {
        let has_verdict = |end: &End| end.outcome.is_about_config();
        self.attempts_at(digest).into_iter().find(|it| it.end.as_ref().is_some_and(has_verdict))
    }

    /// Known only for a candidate that the gate has built from its latest inputs.
    pub(crate) fn source_map_digest(&self, digest: &str) -> Option<String> {
        let candidate = self.latest.iter().find(|it| it.digest().as_str() == digest)?;
        // The webhook's candidates are the operator's bytes, with no source map to compare.
        let map =
            Some(&candidate.bundle().source_map).filter(|map| **map != SourceMap::default())?;
        Some(format!("{SOURCE_MAP_FORMAT}{}", Digest::of(serde_json::to_vec(map))))
    }

    /// The same bytes can come from other objects, as after a fragment is renamed. A refusal's
    /// findings then name the wrong object or line, so the check is repeated.
    fn blames_old_sources(&self, attempt: &Attempt, end: &End) -> bool {
        let is_refusal = end.outcome.verdict == Verdict::Invalid;
        let then = self
            .stored
            .source_maps
            .get(&attempt.uid)
            .filter(|it| is_refusal && it.starts_with(SOURCE_MAP_FORMAT));
        then.is_some_and(|then| {
            self.source_map_digest(&attempt.digest).is_some_and(|now| now != *then)
        })
    }

    pub(crate) fn next_number(&self, digest: &Digest) -> u32 {
        self.attempts_at(digest.as_str()).first().map_or(1, |last| last.number.saturating_add(1))
    }

    pub(crate) fn serving_ids(&self, image: &str) -> BTreeSet<&str> {
        self.stored
            .serving
            .iter()
            .filter(|(name, _)| name == image)
            .map(|(_, id)| id.as_str())
            .collect()
    }

    /// Warns if one tag gave the check another image than the serving pods run.
    pub fn other_image_warning(&self, attempt: &Attempt) -> Option<Finding> {
        let (image, checked) =
            (attempt.check.image.as_ref()?, attempt.end.as_ref()?.image_id.as_ref()?);
        let other =
            self.serving_ids(image).into_iter().find(|id| id != checked && !image.contains('@'))?;
        Some(Finding::warning(format!(
            "{image} was {checked} in the check, and is {other} in a serving pod: pin it by digest"
        )).coded(Code::CheckDiffers))
    }

    /// Whether the tag that was checked can still be taken to mean the same image.
    fn image_is_unchanged(&self, attempt: &Attempt, end: &End) -> bool {
        let image = attempt.check.image.as_deref().unwrap_or_default();
        let serving = self.serving_ids(image);
        let was_checked = |id: &&str| end.image_id.as_deref() == Some(id);
        if image.contains('@') || (!serving.is_empty() && serving.iter().all(was_checked)) {
            return true;
        }
        // If the pods already ran another image ID at the check, a second check would not get it.
        let has_moved = serving.iter().any(|id| !was_checked(id) && !attempt.serving.contains(*id));
        let is_current = self.gate.status.as_ref().is_some_and(|status| {
            let is = |digest: &Option<String>| digest.as_ref() == Some(&attempt.digest);
            is(&status.applied_digest)
                || (is(&status.attempted_digest) && end.outcome.verdict == Verdict::Invalid)
        });
        !has_moved && (is_current || self.now.duration_since(end.at) < TAG_TRUST)
    }
}
