//! Reads the report that our helper prints in the stage `Requests`.

use super::run::Run;
use crate::api::{Finding, Severity};
use crate::candidate::Candidate;
use crate::diagnose::{Diagnosis, MESSAGE_LIMIT, Output, redact, shorten};
use crate::routing::{ANSWER_TIME, Observation, Report, Trouble, expectation};

/// A finding for each test that failed or can't be read. The error says why the tests did not run.
pub(super) fn failed_tests(run: &Run, candidate: &Candidate) -> Result<Vec<Finding>, String> {
    let cases = match expectation::read(candidate) {
        Ok(cases) => cases,
        Err(faults) => return Ok(faults),
    };
    let observed = observations(run, cases.len(), candidate)?;
    Ok(expectation::judge(&cases, &observed, candidate))
}

/// What became of `count` requests. The error is redacted.
pub(crate) fn observations(
    run: &Run,
    count: usize,
    candidate: &Candidate,
) -> Result<Vec<Observation>, String> {
    match Report::read(&run.output).filter(|_| run.exit_code == 0) {
        Some(Report::Observed(all))
            if all.iter().any(|it| it.trouble == Some(Trouble::TimedOut)) =>
        {
            Err(format!("HAProxy left a request unanswered for {ANSWER_TIME:?}"))
        }
        Some(Report::Observed(all)) if all.len() == count => Ok(all),
        Some(Report::HaproxyEnded(output)) => {
            let mut diagnosis = Diagnosis::new(candidate);
            diagnosis.add_check(&Output::parse(&output), false);
            let errors =
                diagnosis.findings().into_iter().filter(|it| it.severity == Severity::Error);
            let first = errors.map(|it| format!(": {}", it.blaming(None))).next();
            Err(format!("HAProxy ended while it had stand-in servers{}", first.unwrap_or_default()))
        }
        Some(Report::NotRun(cause)) => Err(redact(&cause, candidate)),
        _ if run.is_cut() => Err("their results are too large to read".to_owned()),
        _ => {
            let last = redact(run.output.lines().last().unwrap_or_default(), candidate);
            Err(format!(
                "our helper ended with exit code {}: {}",
                run.exit_code,
                shorten(&last, MESSAGE_LIMIT)
            ))
        }
    }
}
