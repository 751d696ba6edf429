//! Tells a fault of the given changes from one that the stored objects have already.

use kube::Client;

use crate::api::{Finding, Verdict};
use crate::cli::Failure;
use crate::cli::report::CheckReport;
use crate::cli::validations::{self, Options, ValidationRequest};

const MARK: &str = "already there without these changes: ";

/// Checks the stored objects too, with each image that has refused the changes.
pub async fn mark_old_faults(
    client: &Client,
    unchanged: ValidationRequest,
    options: &Options,
    reports: &mut [CheckReport],
) -> Result<(), Failure> {
    let pairs = options.for_each_image(unchanged).into_iter().zip(reports);
    let (requests, refused): (Vec<_>, Vec<_>) =
        pairs.filter(|(_, report)| report.verdict == Verdict::Invalid).unzip();
    let before = validations::ask(client, &requests, options).await?;
    refused.into_iter().zip(before).for_each(|(report, before)| mark(report, &before));
    Ok(())
}

fn mark(report: &mut CheckReport, before: &CheckReport) {
    if before.verdict != Verdict::Invalid {
        return;
    }
    let gravest = report.findings.iter().map(|it| it.finding.severity).min();
    let (mut has_old, mut has_new) = (false, false);
    for finding in report.findings.iter_mut().map(|located| &mut located.finding) {
        let is_old = before.findings.iter().any(|old| is_same(&old.finding, finding));
        let blocks = Some(finding.severity) == gravest;
        (has_old, has_new) = (has_old || (blocks && is_old), has_new || (blocks && !is_old));
        if is_old {
            finding.message.insert_str(0, MARK);
        }
    }
    if has_old && !has_new {
        report.caveats.push(format!(
            "{} is invalid without these changes too. They add no fault that HAProxy reports, \
             but an old fault can hide a new one",
            report.subject
        ));
    }
}

/// Ignores line numbers, also those inside a message, because a change moves lines.
fn is_same(old: &Finding, new: &Finding) -> bool {
    let words =
        |it: &Finding| regex!(r"(\.cfg:|line )\d+").replace_all(&it.message, "").into_owned();
    (old.severity, &old.culprit, &old.section) == (new.severity, &new.culprit, &new.section)
        && words(old) == words(new)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Culprit, Kind, Reason};
    use crate::check::Outcome;

    fn refusal(faults: &[(&str, &str)]) -> CheckReport {
        let finding = |(name, message): &(&str, &str)| {
            Finding::error(*message).blaming(Culprit::new(Kind::Backend, *name))
        };
        let findings = faults.iter().map(finding).collect();
        let outcome = Outcome::unchecked(Reason::InvalidConfig, "");
        CheckReport::new("edge", Outcome { verdict: Verdict::Invalid, findings, ..outcome })
    }

    #[test]
    fn a_fault_is_old_if_the_same_object_had_it_on_any_line() {
        let old = ("a", "declared at haproxy.cfg:3");
        for (now, marked, caveats) in [
            (vec![("a", "declared at haproxy.cfg:9")], vec![true], 1),
            (vec![old, ("b", old.1)], vec![true, false], 0),
            (vec![("a", "other")], vec![false], 0),
        ] {
            let mut report = refusal(&now);
            mark(&mut report, &refusal(&[old]));
            let found = report.findings.iter().map(|it| it.finding.message.starts_with(MARK));
            assert_eq!((Vec::from_iter(found), report.caveats.len()), (marked, caveats), "{now:?}");
        }
    }
}
