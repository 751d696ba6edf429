//! Compares a candidate with the files in service.

use k8s_openapi::jiff::Timestamp;

use super::findings::FINDING_LIMIT;
use super::lint;
use super::parsed::ParsedCandidate;
use super::warning_ids::lint_ids;
use crate::candidate::{Bundle, Candidate, Comparison, Content, WarningIds};

/// `applied_warnings` are those of the last check of `in_service`. Without them, no warning is new.
pub(crate) fn compare(
    candidate: &Candidate,
    in_service: &Bundle,
    applied_warnings: Option<&WarningIds>,
    now: Timestamp,
) -> Comparison {
    let setting = candidate.setting();
    let applied_warnings = applied_warnings.filter(|_| setting.refuse_new_warnings);
    let is_pem = |it: &Content| memchr::memmem::find(it.bytes(), b"CERTIFICATE-----").is_some();
    let may_matter = applied_warnings.is_some() || in_service.files().values().any(is_pem);
    if candidate.bundle().files() == in_service.files() || !may_matter {
        return Comparison::default();
    }
    let new = &ParsedCandidate::new(candidate.bundle(), setting);
    let old = &ParsedCandidate::new(in_service, setting);
    let mut findings: Vec<_> =
        lint::renewals(new, old, now).iter().filter_map(|it| it.finding(new)).collect();
    findings.sort_by_key(|finding| finding.severity);
    findings.truncate(FINDING_LIMIT);
    // The lints run again: since that check, a certificate may have aged, or a release added a lint.
    let known_warnings = applied_warnings.map(|ids| ids | &lint_ids(old, now));
    Comparison { findings, known_warnings }
}

/// When the next of its certificates that is not yet valid becomes so.
pub(crate) fn first_start(candidate: &Candidate, now: Timestamp) -> Option<Timestamp> {
    lint::first_start(&ParsedCandidate::of(candidate), now)
}
