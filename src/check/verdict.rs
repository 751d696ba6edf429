//! Turns the exit codes and the output of a check's stages into a verdict.

use k8s_openapi::jiff::Timestamp;

use super::outcome::Outcome;
use super::request_results::failed_tests;
use super::run::Run;
use super::second_look::NAME_NOT_RESOLVED;
use super::stages::{
    END_MARK, OLD_SIZES_MARK, STOPPED_BY_LUA, SUPPORT_DIR, Stage, is_unstoppable, runs_lua,
    starts_a_master,
};
use crate::api::{Code, Finding, Reason, Verdict};
use crate::candidate::{Candidate, Setting};
use crate::diagnose::{Diagnosis, Output, Traced};

/// 128 plus SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. Other signals come from outside.
const CRASHES: [i32; 6] = [132, 133, 134, 135, 136, 139];

/// How a stage ended. HAProxy's messages are in the diagnosis.
enum StageEnd {
    Passed,
    Refused,
    Crashed,
    Unchecked(Reason, &'static str),
}

/// `runs` has the stages that ran. If the reason is `Crashed`, the caller runs them all again and
/// sets `crashed_before`.
pub fn judge_runs(
    candidate: &Candidate,
    runs: &[(Stage, Run)],
    crashed_before: bool,
    now: Timestamp,
) -> Outcome {
    judge(&mut Diagnosis::new(candidate), candidate, runs, crashed_before, now)
}

/// All findings of these runs. The error says why they tell nothing about the config.
pub(crate) fn trace_runs(
    candidate: &Candidate,
    runs: &[(Stage, Run)],
    now: Timestamp,
) -> Result<Vec<Traced>, String> {
    let mut diagnosis = Diagnosis::new(candidate);
    let outcome = judge(&mut diagnosis, candidate, runs, false, now);
    match outcome.is_about_config() || outcome.reason == Reason::NameNotResolved {
        true => Ok(diagnosis.traced()),
        false => Err(outcome.message),
    }
}

fn judge(
    diagnosis: &mut Diagnosis,
    candidate: &Candidate,
    runs: &[(Stage, Run)],
    crashed_before: bool,
    now: Timestamp,
) -> Outcome {
    let (mut end, mut exit_code, mut warnings_are_fatal) = (StageEnd::Passed, 0, false);
    for stage in Stage::of(candidate) {
        let Some((_, run)) = runs.iter().find(|(ran, _)| *ran == stage) else {
            let cause = format!("the {} did not run", stage.name().replace('-', " "));
            return unchecked(Reason::NoVerdict, &cause, 0, diagnosis);
        };
        end = match stage {
            Stage::ConfigCheck => {
                let output = run.read();
                warnings_are_fatal = output.warnings_were_fatal;
                end_of_check(run, &output, candidate, diagnosis)
            }
            Stage::Requests => match failed_tests(run, candidate) {
                Ok(failed) if failed.is_empty() => StageEnd::Passed,
                Ok(failed) => {
                    diagnosis.add_errors(failed);
                    StageEnd::Refused
                }
                Err(cause) => {
                    let message = format!("the request tests could not run: {cause}");
                    return Outcome::unchecked(Reason::NoVerdict, message);
                }
            },
            Stage::TrialStart => end_of_trial(run, candidate, diagnosis),
        };
        if !matches!(end, StageEnd::Passed) {
            exit_code = run.exit_code;
            break;
        }
    }
    match end {
        StageEnd::Passed | StageEnd::Refused => {}
        StageEnd::Crashed if crashed_before => diagnosis.add_crash(exit_code),
        StageEnd::Crashed => {
            let cause = "HAProxy crashed, and only a crash that repeats counts against the config";
            return unchecked(Reason::Crashed, cause, exit_code, diagnosis);
        }
        StageEnd::Unchecked(reason, cause) => {
            return unchecked(reason, cause, exit_code, diagnosis);
        }
    }
    if runs.iter().any(|(_, run)| run.output.contains(OLD_SIZES_MARK)) {
        diagnosis.add_ignored_suffixes();
    }
    diagnosis.add_lints(now);
    let warning_ids = diagnosis.refuse_new_warnings();
    let warnings_fail = diagnosis.weigh_warnings(warnings_are_fatal);
    if diagnosis.only_names_fail(warnings_are_fatal) {
        return unchecked(Reason::NameNotResolved, NAME_NOT_RESOLVED, exit_code, diagnosis);
    }
    let is_valid =
        matches!(end, StageEnd::Passed) && diagnosis.error_count() == 0 && !warnings_fail;
    let mut outcome = Outcome { warning_ids, ..decided(diagnosis, is_valid, exit_code) };
    if candidate.setting().trial_start && is_unstoppable(candidate) {
        let cause = "with master-worker, it needs os in tune.lua.openlibs to end";
        let caveat = Finding::warning(format!("the trial start was left out: {cause}"));
        outcome.findings.push(caveat.coded(Code::CheckDiffers));
    }
    outcome
}

fn end_of_check(
    run: &Run,
    output: &Output,
    candidate: &Candidate,
    diagnosis: &mut Diagnosis,
) -> StageEnd {
    let read_it_all = !runs_lua(diagnosis.config()) || run.output.contains(END_MARK);
    let passed = run.exit_code == 0 && output.says_valid && read_it_all && !run.is_cut();
    if let Some(end) = invocation_fault(run, output, candidate.setting()) {
        return end;
    }
    diagnosis.add_check(output, passed);
    let has_cause = diagnosis.error_count() > 0
        || (output.warnings_were_fatal && diagnosis.warning_count() > 0);
    let no_verdict = |cause| StageEnd::Unchecked(Reason::NoVerdict, cause);
    match run.exit_code {
        0 if passed => StageEnd::Passed,
        0 if run.is_cut() => no_verdict("HAProxy printed too much to find its verdict"),
        0 if output.says_valid => {
            no_verdict("a Lua script ended HAProxy before it had read the whole config")
        }
        0 => no_verdict("HAProxy ended without saying that the config is valid"),
        1 | 2 if has_cause => StageEnd::Refused,
        1 | 2 if run.is_cut() || output.warnings_were_fatal || run.output.contains("[ALERT]") => {
            diagnosis.add_error("HAProxy refused the config, and its output names no cause");
            StageEnd::Refused
        }
        code if CRASHES.contains(&code) => StageEnd::Crashed,
        _ => no_verdict("HAProxy ended without a verdict"),
    }
}

fn end_of_trial(run: &Run, candidate: &Candidate, diagnosis: &mut Diagnosis) -> StageEnd {
    let has_master = starts_a_master(diagnosis.config(), candidate);
    if run.exit_code == if has_master { STOPPED_BY_LUA } else { 0 } {
        return StageEnd::Passed;
    }
    let output = run.read();
    if let Some(end) = invocation_fault(run, &output, candidate.setting()) {
        return end;
    }
    diagnosis.add_failed_trial(&output);
    match run.exit_code {
        code if CRASHES.contains(&code) => StageEnd::Crashed,
        1 | 2 if diagnosis.error_count() > 0 => StageEnd::Refused,
        _ => StageEnd::Unchecked(Reason::NoVerdict, "the trial start ended without a verdict"),
    }
}

/// HAProxy also exits with 1 when we have started it wrongly. That says nothing about the config.
fn invocation_fault(run: &Run, output: &Output, setting: &Setting) -> Option<StageEnd> {
    let first = output.alerts().next();
    let starts =
        |phrases: &[&str]| first.is_some_and(|text| phrases.iter().any(|p| text.starts_with(p)));
    let (reason, cause) = if run.exit_code != 1 {
        return None;
    } else if output.shows_usage && first.is_none() {
        (Reason::WrongArguments, "HAProxy refused its arguments and printed its usage")
    } else if starts(&["Cannot open configuration file", "Could not open configuration file"]) {
        // Where we have the pod's own layout, the pod can't open the file either.
        if !setting.has_standard_layout() && first.is_some_and(|it| !it.contains(SUPPORT_DIR)) {
            return None;
        }
        (Reason::ConfigUnreadable, "HAProxy could not open its config file")
    } else if starts(&[&format!("parsing [{SUPPORT_DIR}/stop.cfg")]) {
        (Reason::NoVerdict, "a trial start in master-worker mode needs an HAProxy with Lua")
    } else {
        return None;
    };
    Some(StageEnd::Unchecked(reason, cause))
}

fn unchecked(reason: Reason, cause: &str, exit_code: i32, diagnosis: &Diagnosis) -> Outcome {
    // A check without a verdict blames nobody, except for lints, which don't depend on HAProxy's
    // run.
    let is_lint = |it: &Finding| it.code.iter().any(|code| Code::of_lint(code).is_ok());
    let findings = diagnosis.findings().into_iter();
    let findings: Vec<_> =
        findings.map(|it| if is_lint(&it) { it } else { it.blaming(None) }).collect();
    let message = match Finding::headline(&findings) {
        Some(first) if reason == Reason::NameNotResolved => format!("{cause}: {}", first.message),
        Some(first) => format!("{cause} (exit code {exit_code}): {}", first.message),
        None => format!("{cause} (exit code {exit_code})"),
    };
    Outcome { findings, exit_code: Some(exit_code), ..Outcome::unchecked(reason, message) }
}

fn decided(diagnosis: &Diagnosis, is_valid: bool, exit_code: i32) -> Outcome {
    let findings = diagnosis.findings();
    let first = Finding::headline(&findings).map(Finding::to_string).unwrap_or_default();
    let message = match (is_valid, diagnosis.error_count(), diagnosis.warning_count()) {
        (true, _, 0) => "HAProxy accepts the config".to_owned(),
        (true, _, 1) => format!("HAProxy accepts the config, with a warning: {first}"),
        (true, _, count) => format!("HAProxy accepts the config, with {count} warnings: {first}"),
        (false, 0, _) => format!("{first} (warnings fail this check)"),
        (false, 1, _) => first,
        (false, count, _) => format!("{first} (the first of {count} errors)"),
    };
    let (verdict, reason) = match is_valid {
        true => (Verdict::Valid, Reason::Valid),
        false => (Verdict::Invalid, Reason::InvalidConfig),
    };
    Outcome { verdict, reason, message, findings, exit_code: Some(exit_code), warning_ids: None }
}
