//! When a pass no longer counts, because it rested on a host name or on a certificate's dates.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::{Attempt, End};
use crate::candidate::{Bundle, Candidate, Comparison, Digest};
use crate::diagnose;

/// How long after its check a config that resolves names may still go into service.
const NAMES_TRUST: SignedDuration = SignedDuration::from_mins(2);
/// The cluster's DNS may answer for a deleted Service from its cache, usually for up to 30 s.
const DNS_CACHE: SignedDuration = SignedDuration::from_secs(35);

/// What is known today of the world outside the candidates. A Service is `namespace/name`.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The digest of the files that are in service.
    pub in_service: Option<Digest>,
    /// The files that are in service.
    pub files_in_service: Option<Bundle>,
    /// Whether a pass would put other files into service now.
    pub may_promote: bool,
    /// Which of the Services that the candidates name exist, if we have asked.
    pub services: Option<BTreeSet<String>>,
    /// By an attempt's UID, which of its Services existed when it started.
    pub services_then: HashMap<String, BTreeSet<String>>,
    /// By an attempt's UID, how its candidate compared with the files in service when it started.
    pub comparisons: HashMap<String, Comparison>,
}

/// The Services that a candidate's host names may stand for, and whether each surely does.
pub fn services_named_by(candidate: &Candidate, namespace: &str) -> Vec<(String, bool)> {
    let has_no_aliases = candidate.setting().pod.host_aliases.is_none();
    let service = |host: String| {
        let (own_namespace, name, is_sure) = service_named(&host)?;
        let is_sure = is_sure && (own_namespace.is_some() || has_no_aliases);
        Some((format!("{}/{name}", own_namespace.unwrap_or(namespace)), is_sure))
    };
    diagnose::resolved_at_start(candidate).into_iter().filter_map(service).collect()
}

/// The namespace and the Service that a host name may stand for, and whether it surely does.
pub fn service_named(host: &str) -> Option<(Option<&str>, &str, bool)> {
    let labels: Vec<_> = host.split('.').collect();
    match (&labels[..], labels.iter().position(|label| *label == "svc")) {
        (_, Some(at @ 2..)) => Some((Some(labels[at - 1]), labels[at - 2], true)),
        (&[service], _) => Some((None, service, true)),
        (&[service, namespace], _) => Some((Some(namespace), service, false)),
        _ => None,
    }
}

pub(super) struct PassedCheck<'a> {
    pub candidate: &'a Candidate,
    pub attempt: &'a Attempt,
    pub end: &'a End,
    /// The attempt before it at the same digest.
    pub previous: Option<&'a Attempt>,
    /// Whether the candidate that is in service was checked after this one.
    pub is_overtaken: bool,
}

impl Surroundings {
    /// The time from which this pass needs a new check, if there is one.
    pub(super) fn stale_from(&self, pass: &PassedCheck<'_>, namespace: &str) -> Option<Timestamp> {
        let PassedCheck { candidate, attempt, end, .. } = *pass;
        let has_new_files = self.in_service.as_ref() != Some(&candidate.bundle().digest());
        // A return to an earlier candidate may leave the files the same, and change only what else
        // the pod mounts. In mode `Guard` it always does.
        let is_new = has_new_files || pass.is_overtaken;
        let mut times = Vec::new();
        if is_new && candidate.setting().strict {
            let served = diagnose::certificates_in(candidate.bundle(), candidate.setting());
            times.extend(served.iter().map(|it| it.not_after).filter(|expiry| *expiry > end.at));
        }
        if !diagnose::resolved_at_start(candidate).is_empty() {
            let surely = services_named_by(candidate, namespace).into_iter().filter(|it| it.1);
            let surely = BTreeSet::from_iter(surely.map(|it| it.0));
            let then = |attempt: &Attempt| self.services_then.get(&attempt.uid).unwrap_or(&surely);
            let lost_one =
                |attempt| self.services.as_ref().is_some_and(|now| !then(attempt).is_subset(now));
            // A name that resolved in the check may no longer resolve.
            times.extend((lost_one(attempt) || pass.is_overtaken).then_some(Timestamp::MIN));
            times.extend((has_new_files && self.may_promote).then(|| end.at + NAMES_TRUST));
            times.extend(
                // A check right after a Service's deletion may have passed on a cached answer.
                pass.previous.filter(|it| lost_one(it)).map(|_| attempt.created + DNS_CACHE),
            );
        }
        times.into_iter().min()
    }
}
