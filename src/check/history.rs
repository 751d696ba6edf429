//! What a gate's attempts say of a digest. Pure: the gate and the webhook decide by it alike.

use std::collections::BTreeSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::stage::Staging;
use super::{Attempt, End, Outcome};
use crate::api::names::annotation;
use crate::api::{Bypass, ConfigGate, Finding, Verdict};
use crate::candidate::{Candidate, Digest};
use crate::cluster::retry;

/// How long a verdict for a tag is trusted while no pod shows what the tag means.
const TAG_TRUST: SignedDuration = SignedDuration::from_hours(1);

pub struct CheckHistory<'a> {
    gate: &'a ConfigGate,
    /// Newest first.
    attempts: Vec<Attempt>,
    /// Each image of the serving pods, with the ID that runs under that name.
    serving: BTreeSet<(String, String)>,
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
    /// It takes a new attempt.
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
        mut attempts: Vec<Attempt>,
        serving: BTreeSet<(String, String)>,
        now: Timestamp,
    ) -> Self {
        attempts.sort_by(|a, b| (b.created, &b.name).cmp(&(a.created, &a.name)));
        Self { gate, attempts, serving, now }
    }

    pub fn gate(&self) -> &'a ConfigGate {
        self.gate
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Newest first.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    /// Takes in an attempt that the watch has not shown yet.
    pub fn add(&mut self, attempt: Attempt) {
        if self.attempts.iter().all(|known| known.uid != attempt.uid) {
            self.attempts.insert(0, attempt);
        }
    }

    pub fn forget(&mut self, uid: &str) {
        self.attempts.retain(|attempt| attempt.uid != uid);
    }

    pub fn passed<'c>(&self, candidate: &'c Candidate) -> Option<Passed<'c>>
    where
        'a: 'c,
    {
        let digest = candidate.digest().as_str();
        match self.standing_of(digest) {
            CheckState::Valid(..) => Some(Passed { candidate, bypass: None }),
            _ => self.bypass_of(digest).map(|bypass| Passed { candidate, bypass: Some(bypass) }),
        }
    }

    pub fn bypass_of(&self, digest: &str) -> Option<&'a Bypass> {
        self.gate.live_bypass(self.now).filter(|bypass| bypass.digest == digest)
    }

    /// As `standing_of`, but a changed timeout, toleration or the like skips the wait for a retry.
    pub fn standing(&self, candidate: &Candidate) -> CheckState<'_> {
        match self.standing_of(candidate.digest().as_str()) {
            CheckState::Waiting { attempt, .. }
                if attempt.check != Staging::of(candidate).check =>
            {
                CheckState::Due { failure: None }
            }
            standing => standing,
        }
    }

    pub fn standing_of(&self, digest: &str) -> CheckState<'_> {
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
                let delay = retry::delay(attempt.number, self.gate.spec.retry_interval.into());
                // The stored time is rounded down to a second.
                let until =
                    end.at.max(attempt.created).saturating_add(delay).unwrap_or(Timestamp::MAX);
                if self.now < until {
                    CheckState::Waiting { attempt, failure: &end.outcome, until }
                } else {
                    CheckState::Due { failure: Some(&end.outcome) }
                }
            }
            _ if !self.image_is_unchanged(attempt, end) => CheckState::Due { failure: None },
            Verdict::Valid => CheckState::Valid(attempt, &end.outcome),
            Verdict::Invalid => CheckState::Invalid(attempt, &end.outcome),
        }
    }

    /// The attempts at a digest, the latest first.
    pub fn attempts_at(&self, digest: &str) -> Vec<&Attempt> {
        let mut attempts: Vec<_> = self.attempts.iter().filter(|a| a.digest == digest).collect();
        attempts.sort_by_key(|attempt| std::cmp::Reverse(attempt.number));
        attempts
    }

    pub(super) fn next_number(&self, digest: &Digest) -> u32 {
        self.attempts_at(digest.as_str()).first().map_or(1, |last| last.number.saturating_add(1))
    }

    pub(super) fn serving_ids(&self, image: &str) -> BTreeSet<&str> {
        self.serving.iter().filter(|(name, _)| name == image).map(|(_, id)| id.as_str()).collect()
    }

    /// Where the check's node and the serving pods mean different images by one tag.
    pub fn other_image_warning(&self, attempt: &Attempt) -> Option<Finding> {
        let (image, checked) =
            (attempt.check.image.as_ref()?, attempt.end.as_ref()?.image_id.as_ref()?);
        let other =
            self.serving_ids(image).into_iter().find(|id| id != checked && !image.contains('@'))?;
        Some(Finding::warning(format!(
            "{image} was {checked} in the check, and is {other} in a serving pod: pin it by digest"
        )))
    }

    fn image_is_unchanged(&self, attempt: &Attempt, end: &End) -> bool {
        let image = attempt.check.image.as_deref().unwrap_or_default();
        let serving = self.serving_ids(image);
        let was_checked = |id: &&str| end.image_id.as_deref() == Some(id);
        if image.contains('@') || (!serving.is_empty() && serving.iter().all(was_checked)) {
            return true;
        }
        // Pods that already ran another ID when we checked would be no closer after a second check.
        let has_moved = serving.iter().any(|id| !was_checked(id) && !attempt.serving.contains(*id));
        let is_current = self.gate.status.as_ref().is_some_and(|status| {
            let is = |digest: &Option<String>| digest.as_ref() == Some(&attempt.digest);
            is(&status.applied_digest)
                || (is(&status.attempted_digest) && end.outcome.verdict == Verdict::Invalid)
        });
        !has_moved && (is_current || self.now.duration_since(end.at) < TAG_TRUST)
    }
}
