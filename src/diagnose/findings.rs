//! Gathers what HAProxy and our lints say into one short, ordered list.

use k8s_openapi::jiff::Timestamp;

use super::blame::{Place, Problem, blame};
use super::config::Config;
use super::follow_on::without_follow_ons;
use super::output::{Level, Message, Output};
use super::parsed::ParsedCandidate;
use super::text::shorten;
use super::{explain, lint};
use crate::api::{Finding, Severity};
use crate::candidate::Candidate;

/// The most findings of one check, counting the one that says how many were cut.
pub const FINDING_LIMIT: usize = 20;
/// The most characters of one finding's message.
pub const MESSAGE_LIMIT: usize = 600;

enum Source {
    Check(String),
    Trial(String),
    Printed(String),
    Ours(Problem),
}

/// Explaining is costly and HAProxy can say much, so only what will be shown is explained.
pub struct Diagnosis<'a> {
    parsed: ParsedCandidate<'a>,
    version: Option<String>,
    errors: Vec<Source>,
    warnings: Vec<Source>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(candidate: &'a Candidate) -> Self {
        let parsed = ParsedCandidate::new(candidate.bundle(), candidate.setting());
        Self { parsed, version: None, errors: Vec::new(), warnings: Vec::new() }
    }

    pub fn config(&self) -> &Config {
        &self.parsed.config
    }

    /// Adds the output of `haproxy -c`. After a pass, alerts come from Lua and count as warnings.
    pub fn add_check(&mut self, output: &Output, passed: bool) {
        self.version.clone_from(&output.version);
        for Message { level, text } in without_follow_ons(&output.messages, &self.parsed) {
            match level {
                Level::Alert if !passed => self.errors.push(Source::Check(text.clone())),
                // HAProxy 3.1 and 3.2 refuse a `program` section, and say why only in a warning.
                Level::Warning
                    if !passed && text.contains("it can be still allowed by setting") =>
                {
                    self.errors.push(Source::Check(text.clone()));
                }
                Level::Printed => self.warnings.push(Source::Printed(text.clone())),
                _ => self.warnings.push(Source::Check(text.clone())),
            }
        }
    }

    /// Adds why a trial start failed. Its warnings repeat those of `-c`.
    pub fn add_failed_trial(&mut self, output: &Output) {
        let messages = without_follow_ons(&output.messages, &self.parsed);
        let is_fault =
            |m: &&Message| m.level == Level::Alert && !m.text.contains("no server available");
        self.errors
            .extend(messages.into_iter().filter(is_fault).map(|m| Source::Trial(m.text.clone())));
    }

    pub fn add_crash(&mut self, exit_code: i32) {
        self.errors.insert(0, Source::Ours(explain::crash(exit_code, &self.parsed)));
    }

    /// Adds an error that we word ourselves, and that has no file or line.
    pub fn add_error(&mut self, message: &str) {
        self.errors.push(Source::Ours(Problem { message: message.into(), place: Place::Nowhere }));
    }

    pub fn add_lints(&mut self, now: Timestamp) {
        // Lints go first, so that many warnings from HAProxy can't push them past the limit.
        self.warnings.splice(..0, lint::all(&self.parsed, now).into_iter().map(Source::Ours));
    }

    pub fn error_count(&self) -> usize {
        self.errors.len()
    }

    /// What Lua merely prints is shown, but is no warning about the config.
    pub fn warning_count(&self) -> usize {
        self.warnings.iter().filter(|source| !matches!(source, Source::Printed(_))).count()
    }

    /// Whether there are faults, and each is a host name that may yet resolve.
    pub fn only_names_fail(&self, warnings_fail: bool) -> bool {
        let warnings = self.warnings.iter().filter(|source| !matches!(source, Source::Printed(_)));
        let mut faults = self.errors.iter().chain(warnings.filter(|_| warnings_fail)).peekable();
        faults.peek().is_some()
            && faults.all(|fault| match fault {
                Source::Check(text) | Source::Trial(text) => {
                    explain::is_unresolved(text, &self.parsed)
                }
                _ => false,
            })
    }

    /// Errors first.
    pub fn findings(&self) -> Vec<Finding> {
        let total = self.errors.len() + self.warnings.len();
        let shown = if total > FINDING_LIMIT { FINDING_LIMIT - 1 } else { total };
        let errors = self.errors.iter().map(|source| (Severity::Error, source));
        let all = errors.chain(self.warnings.iter().map(|source| (Severity::Warning, source)));
        let mut findings: Vec<_> =
            all.take(shown).map(|(severity, source)| self.finding(severity, source)).collect();
        // Drop a lint's warning if the advice in an error on the same line has the same text.
        let errors = findings[..self.errors.len().min(shown)].to_vec();
        findings.retain(|finding| {
            let says_it = |error: &Finding| {
                (&error.file, error.line) == (&finding.file, finding.line)
                    && error.message.ends_with(&finding.message)
            };
            finding.severity == Severity::Error || !errors.iter().any(says_it)
        });
        if shown < total {
            let errors = self.errors.len().saturating_sub(shown);
            let severity = if errors > 0 { Severity::Error } else { Severity::Warning };
            let message =
                format!("{} more findings were cut; errors among them: {errors}", total - shown);
            findings.push(Finding::new(severity, message));
        }
        findings
    }

    fn finding(&self, severity: Severity, source: &Source) -> Finding {
        let explained = |text, lead: &str| {
            let problem = explain::message(text, self.version.as_deref(), &self.parsed);
            (format!("{lead}{}", problem.message), problem.place)
        };
        let (message, place) = match source {
            Source::Check(text) => explained(text, ""),
            Source::Trial(text) => explained(text, "the trial start failed: "),
            Source::Ours(problem) => (problem.message.clone(), problem.place.clone()),
            Source::Printed(text) => {
                let message = format!("HAProxy also printed: {}", self.parsed.show(text));
                return Finding::new(severity, shorten(&message, MESSAGE_LIMIT));
            }
        };
        blame(Finding::new(severity, shorten(&message, MESSAGE_LIMIT)), &place, &self.parsed)
    }
}
