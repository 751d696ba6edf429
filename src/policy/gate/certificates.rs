//! When the certificates in service end.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::observed::Inputs;
use super::summary::{ExtraCondition, Health, Summary};
use crate::api::{ConditionType, Reason};
use crate::diagnose;
use crate::source::Stored;

/// For each file with certificates, when the first of them ends. Also the condition
/// `CertificateExpiring`: a blocked change may be the renewal, so a near end makes it urgent.
pub fn expiries(
    inputs: &Inputs,
    Summary { headline, renewals_pass, .. }: &Summary<'_>,
    now: Timestamp,
) -> (BTreeMap<String, Timestamp>, Option<ExtraCondition>) {
    let files = inputs.runtime_secret.as_ref().map(Stored::files).unwrap_or_default();
    // Any candidate knows the paths at which the pods have these files.
    let mut served = match inputs.sources.candidates().first() {
        Some(candidate) => diagnose::certificates_in(&files, candidate.setting()),
        None => diagnose::certificates(&files),
    };
    served.sort_by_key(|certificate| certificate.not_after);
    let is_blocked = headline.health != Health::Ready
        && !renewals_pass
        && !matches!(
            headline.reason,
            Reason::Checking | Reason::Queued | Reason::AwaitingOperator | Reason::TargetConflict
        );
    let is_near = |end: Timestamp| end.duration_since(now) < diagnose::NEAR_END;
    let condition = served.first().filter(|it| is_blocked && is_near(it.not_after)).map(|first| {
        let message = format!(
            "changes are blocked, and the certificate in service for {} ({}) ends at {}",
            first.subject, first.file, first.not_after
        );
        let type_ = ConditionType::CertificateExpiring;
        ExtraCondition::new(type_, true, Reason::CertificateExpiring, message)
    });
    (served.into_iter().rev().map(|it| (it.file, it.not_after)).collect(), condition)
}
