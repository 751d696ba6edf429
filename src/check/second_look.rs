//! HAProxy stops at a name that doesn't resolve. A second run, in which all names do, finds the rest.

use super::Outcome;
use crate::api::{Code, Finding, Reason, Severity, Verdict};
use crate::candidate::Candidate;
use crate::diagnose::{FINDING_LIMIT, with_stubbed_names};

pub const NAME_NOT_RESOLVED: &str = "a name doesn't resolve yet";

/// The findings about names that may hide a fault. With none, the first outcome stands.
pub fn hiding_names(first: &Outcome, candidate: &Candidate, may_reveal: bool) -> Vec<Finding> {
    let hides = |it: &&Finding| {
        it.has_code(Code::UnresolvedName)
            && (it.severity == Severity::Error || first.reason == Reason::NameNotResolved)
    };
    let names: Vec<_> =
        first.findings.iter().filter(hides).map(|it| it.clone().blaming(None)).collect();
    if names.is_empty() || with_stubbed_names(candidate, may_reveal).1.is_empty() {
        Vec::new()
    } else {
        names
    }
}

/// `second` ran with stand-ins for the names, so it can refuse the config, and never pass it.
pub fn with_names(second: Outcome, names: Vec<Finding>) -> Outcome {
    let room = FINDING_LIMIT.saturating_sub(second.findings.len());
    let Some(first) = names.first() else { return second };
    let message = format!("{NAME_NOT_RESOLVED}: {}", first.message);
    if second.verdict == Verdict::Invalid {
        let names =
            names.into_iter().take(room).map(|it| Finding { severity: Severity::Warning, ..it });
        return Outcome { findings: second.findings.into_iter().chain(names).collect(), ..second };
    }
    let others = second.findings.into_iter().filter(|it| !it.has_code(Code::UnresolvedName));
    let findings = names.into_iter().take(room.max(1)).chain(others).collect();
    Outcome { findings, exit_code: Some(1), ..Outcome::unchecked(Reason::NameNotResolved, message) }
}
