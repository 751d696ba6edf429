//! When the certificates in service end.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use super::Pass;
use super::report::{Health, Note, Report};
use crate::api::{ConditionType, Reason};
use crate::cluster::ApiError;
use crate::diagnose;

/// A held change may be the renewal, so a certificate near its end makes it urgent.
pub(super) async fn note(pass: &Pass<'_>, report: &mut Report) -> Result<(), ApiError> {
    let files = pass.runtime_secret().await?.map(|secret| secret.files()).unwrap_or_default();
    let mut served = diagnose::certificates(&files);
    served.sort_by_key(|certificate| certificate.not_after);
    let expiries: BTreeMap<_, _> =
        served.iter().rev().map(|c| (c.file.clone(), c.not_after)).collect();
    pass.context.memories.update(pass.gate, |memory| memory.expiries = expiries);

    let is_passing = matches!(
        report.reason,
        Reason::Checking | Reason::AwaitingOperator | Reason::TargetConflict
    );
    let is_holding = report.health != Health::Ready && !is_passing;
    let is_near = |end: Timestamp| end.duration_since(pass.ledger.now()) < diagnose::NEAR_END;
    if let Some(first) = served.first().filter(|first| is_holding && is_near(first.not_after)) {
        let message = format!(
            "changes are held back, and the certificate in service for {} ({}) ends at {}",
            first.subject, first.file, first.not_after
        );
        report.notes.push(Note::new(
            ConditionType::CertificateExpiring,
            true,
            Reason::CertificateExpiring,
            message,
        ));
    }
    Ok(())
}
