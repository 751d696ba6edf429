//! Gathers what HAProxy and our lints say into one short, ordered list.

use k8s_openapi::jiff::Timestamp;

use super::blame::{Place, Problem, blame};
use super::config::Config;
use super::follow_on::{fold_repeats, without_follow_ons};
use super::lint::Hit;
use super::mask::{LineId, Mask};
use super::output::{Level, Message, Output};
use super::parsed::ParsedCandidate;
use super::text::shorten;
use super::traced::Traced;
use super::warning_ids::{ID_LIMIT, Namer};
use super::{explain, lint, locate, nature};
use crate::api::{Code, Finding, Severity};
use crate::candidate::{Candidate, Setting, WarningIds};

/// The most findings of one check, counting the one that says how many were cut.
pub const FINDING_LIMIT: usize = 20;
/// The most characters of one finding's message.
pub const MESSAGE_LIMIT: usize = 600;

/// The most errors, and the most warnings, that are traced. HAProxy itself gives up on a file after
/// 50 errors.
const TRACE_LIMIT: usize = 200;

enum Source {
    /// A message of `haproxy -c`, and the lines on which it repeats.
    Check(String, Vec<Place>),
    Trial(String),
    /// What the config's own `.notice` or `.diag` says.
    Notice(String),
    Printed(String),
    Failure(Problem),
    Lint(Hit),
    /// A finding that needs no explaining: it comes from the comparison or from a request test.
    Finished(Finding),
    /// A warning that fails the check, because the config in service doesn't have it.
    New(Box<Source>),
}

/// Explaining is costly and HAProxy can say much, so only what will be shown is explained.
pub struct Diagnosis<'a> {
    parsed: ParsedCandidate<'a>,
    version: Option<String>,
    parser_failed: bool,
    errors: Vec<Source>,
    warnings: Vec<Source>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(candidate: &'a Candidate) -> Self {
        let parsed = ParsedCandidate::of(candidate);
        Self {
            parsed,
            version: None,
            parser_failed: false,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.parsed.config
    }

    /// Adds the output of `haproxy -c`. After a pass, alerts come from Lua and count as warnings.
    pub fn add_check(&mut self, output: &Output, passed: bool) {
        self.version.clone_from(&output.version);
        self.parser_failed = output.parser_failed;
        let mut errors = Vec::new();
        for Message { level, text } in without_follow_ons(&output.messages, &self.parsed) {
            match level {
                Level::Alert if !passed => errors.push(text.as_str()),
                // HAProxy 3.1 and 3.2 refuse a `program` section, and say why only in a warning.
                Level::Warning
                    if !passed && text.contains("it can be still allowed by setting") =>
                {
                    errors.push(text);
                }
                Level::Printed => self.warnings.push(Source::Printed(text.clone())),
                _ if self.is_own_notice(text) => self.warnings.push(Source::Notice(text.clone())),
                _ => self.warnings.push(Source::Check(text.clone(), Vec::new())),
            }
        }
        if let Some(cause) = explain::small_buffer(&errors, &self.parsed) {
            errors.retain(|text| !text.starts_with("Internal error"));
            self.errors.push(Source::Failure(cause));
        }
        let folded = fold_repeats(errors, &self.parsed).into_iter();
        self.errors.extend(folded.map(|(text, repeats)| Source::Check(text.to_owned(), repeats)));
    }

    fn is_own_notice(&self, text: &str) -> bool {
        let line = || locate::first_named(text, &self.parsed).config_line(&self.parsed);
        text.contains("]: '")
            && line().is_some_and(|it| matches!(it.keyword(), ".notice" | ".diag"))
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
        self.errors.insert(0, Source::Failure(explain::crash(exit_code, &self.parsed)));
    }

    /// Adds an error that we word ourselves, and that has no file or line.
    pub fn add_error(&mut self, message: &str) {
        self.errors
            .push(Source::Failure(Problem { message: message.into(), place: Place::Nowhere }));
    }

    pub(crate) fn add_errors(&mut self, errors: Vec<Finding>) {
        self.errors.extend(errors.into_iter().map(Source::Finished));
    }

    /// Adds our lints, and what the candidate's comparison has found.
    pub fn add_lints(&mut self, now: Timestamp) {
        let compared = &self.parsed.setting.comparison.findings;
        let compared = compared.iter().map(|it| (it.severity, Source::Finished(it.clone())));
        let compared = Vec::from_iter(compared);
        self.add_hits(lint::all(&self.parsed, now));
        self.add_ours(compared);
    }

    /// Adds a lint for each size with a suffix. Call it only if this HAProxy is known to ignore
    /// them.
    pub(crate) fn add_ignored_suffixes(&mut self) {
        self.add_hits(lint::ignored_suffixes(&self.parsed));
    }

    fn add_hits(&mut self, hits: Vec<Hit>) {
        let weigh = |hit: Hit| Some((hit.severity(&self.parsed)?, Source::Lint(hit)));
        let refused: Vec<_> =
            self.errors.iter().take(FINDING_LIMIT).map(|it| self.explain(it)).collect();
        // Leave out a lint that only repeats an error.
        let is_news = |hit: &Hit| {
            !refused.iter().any(|error| match hit.code {
                Code::KeyMismatch => {
                    error.message.contains("private key") || error.message.contains("wrong order")
                }
                Code::UnknownDirective | Code::SizeSuffixIgnored => {
                    error.place == hit.problem.place
                }
                _ => {
                    error.place == hit.problem.place
                        && error.message.ends_with(&hit.problem.message)
                }
            })
        };
        let ours = hits.into_iter().filter(is_news).filter_map(weigh).collect();
        self.add_ours(ours);
    }

    fn add_ours(&mut self, ours: Vec<(Severity, Source)>) {
        let (errors, warnings): (Vec<_>, Vec<_>) =
            ours.into_iter().partition(|it| it.0 == Severity::Error);
        self.errors.extend(errors.into_iter().map(|it| it.1));
        // Ours go first, so that many warnings from HAProxy can't push them past the limit.
        self.warnings.splice(..0, warnings.into_iter().map(|it| it.1));
    }

    /// Turns each warning that the config in service doesn't have into an error. Returns the ids of
    /// all warnings, unless there are too many.
    pub(crate) fn refuse_new_warnings(&mut self) -> Option<WarningIds> {
        let (mut namer, mut ids) = (Namer::default(), WarningIds::new());
        let comparison = &self.parsed.setting.comparison;
        // At most `ID_LIMIT` warnings are known, so one more than that must include a new one.
        let rest = self.warnings.split_off(self.warnings.len().min(ID_LIMIT + 1));
        for warning in std::mem::take(&mut self.warnings) {
            let id = match &warning {
                Source::Lint(hit) => Some(namer.of_hit(hit, &self.parsed)),
                // A name may stop resolving with no change to the config, so this is never new.
                Source::Check(..) if self.is_unresolved(&warning) => None,
                Source::Check(text, _) => Some(namer.of_message(text, &self.parsed)),
                Source::Finished(it) => it.code.as_ref().map(|it| namer.of_other(it, &self.parsed)),
                _ => None,
            };
            match id.as_ref().is_some_and(|id| comparison.is_new(id)) {
                true => self.errors.push(Source::New(Box::new(warning))),
                false => self.warnings.push(warning),
            }
            ids.extend(id);
        }
        self.warnings.extend(rest);
        Some(ids).filter(|ids| ids.len() <= ID_LIMIT)
    }

    pub fn error_count(&self) -> usize {
        self.errors.len()
    }

    /// What the config or its Lua merely prints is shown, but is no warning about the config.
    pub fn warning_count(&self) -> usize {
        self.warnings
            .iter()
            .filter(|it| !matches!(it, Source::Printed(_) | Source::Notice(_)))
            .count()
    }

    /// Whether a warning fails the check. `are_fatal` stands for `-dW` or `zero-warning`, which
    /// apply only to HAProxy's own warnings.
    fn fails(&self, warning: &Source, are_fatal: bool) -> bool {
        let Setting { strict, lints, .. } = self.parsed.setting;
        match warning {
            Source::Check(..) => are_fatal || *strict,
            Source::Lint(hit) => *strict && hit.code.fails_if_strict(lints),
            Source::Finished(it) => *strict && it.code.iter().any(|code| lints.contains_key(code)),
            _ => false,
        }
    }

    /// Puts the warnings that fail the check before the others, and says whether there are any.
    pub(crate) fn weigh_warnings(&mut self, are_fatal: bool) -> bool {
        let mut warnings = std::mem::take(&mut self.warnings);
        warnings.sort_by_key(|warning| !self.fails(warning, are_fatal));
        self.warnings = warnings;
        self.warnings.first().is_some_and(|first| self.fails(first, are_fatal))
    }

    /// Whether there are faults, and each is a host name that may yet resolve.
    pub fn only_names_fail(&self, warnings_fail: bool) -> bool {
        let warnings = self.warnings.iter().filter(|it| self.fails(it, warnings_fail));
        let mut faults = self.errors.iter().chain(warnings).peekable();
        faults.peek().is_some() && faults.all(|fault| self.is_unresolved(fault))
    }

    fn is_unresolved(&self, source: &Source) -> bool {
        matches!(source, Source::Check(text, _) | Source::Trial(text) if explain::is_unresolved(text, &self.parsed))
    }

    /// The findings to show, errors first.
    pub fn findings(&self) -> Vec<Finding> {
        let total = self.errors.len() + self.warnings.len();
        let shown = if total > FINDING_LIMIT { FINDING_LIMIT - 1 } else { total };
        let errors = self.errors.iter().map(|source| (Severity::Error, source));
        let all = errors.chain(self.warnings.iter().map(|source| (Severity::Warning, source)));
        let finding = |(severity, source)| self.finding(severity, source, &self.explain(source));
        let mut findings: Vec<_> = all.take(shown).map(finding).collect();
        if shown < total {
            let errors = self.errors.len().saturating_sub(shown);
            let severity = if errors > 0 { Severity::Error } else { Severity::Warning };
            let message =
                format!("{} more findings were cut; errors among them: {errors}", total - shown);
            findings.push(Finding::new(severity, message).coded(Code::FindingsCut));
        }
        findings
    }

    /// As [`Self::findings`], with room for far more, and with each repeat on its own.
    pub(crate) fn traced(&self) -> Vec<Traced> {
        let sources = [(Severity::Error, &self.errors), (Severity::Warning, &self.warnings)];
        let mut all = Vec::new();
        for (severity, sources) in sources {
            all.extend(sources.iter().flat_map(|it| self.trace(severity, it)).take(TRACE_LIMIT));
        }
        all
    }

    fn trace(&self, severity: Severity, source: &Source) -> Vec<Traced> {
        let parsed = &self.parsed;
        let line_id = |place: &Place| place.config_line(parsed).map(LineId::of);
        let Source::Check(text, repeats) = source else {
            let problem = self.explain(source);
            let finding = self.finding(severity, source, &problem);
            let nature = nature::of_finding(&finding, &problem, parsed);
            return vec![Traced { nature, line: line_id(&problem.place), ..finding.into() }];
        };
        let explained = explain::message(text, self.version.as_deref(), parsed);
        let nature = nature::of_message(text, &explained, self.parser_failed, parsed);
        let problem = explained.in_full(parsed);
        let first = self.finding(severity, source, &problem);
        let line = locate::config_line(text, parsed);
        let at = |place: &Place| Traced {
            finding: blame(first.clone(), place, parsed),
            nature,
            line: line_id(place),
            mask: Mask::of(place, line, parsed),
        };
        [&problem.place].into_iter().chain(repeats).map(at).collect()
    }

    fn explain(&self, source: &Source) -> Problem {
        let explained = |text| {
            explain::message(text, self.version.as_deref(), &self.parsed).in_full(&self.parsed)
        };
        let printed = |message| Problem { message, place: Place::Nowhere };
        match source {
            Source::Check(text, repeats) => {
                explain::with_repeats(explained(text), repeats, &self.parsed)
            }
            Source::Notice(text) => explained(text),
            Source::Trial(text) => {
                let Problem { message, place } = explained(text);
                Problem { message: format!("the trial start failed: {message}"), place }
            }
            Source::Printed(text) => {
                printed(format!("HAProxy also printed: {}", self.parsed.show(text)))
            }
            Source::Failure(problem) | Source::Lint(Hit { problem, .. }) => problem.clone(),
            Source::Finished(finding) => printed(finding.message.clone()),
            Source::New(warning) => self.explain(warning),
        }
    }

    /// `problem` is the explanation of `source`.
    fn finding(&self, severity: Severity, source: &Source, problem: &Problem) -> Finding {
        let plain = || Finding::new(severity, shorten(&problem.message, MESSAGE_LIMIT));
        let blamed = || blame(plain(), &problem.place, &self.parsed);
        match source {
            Source::Printed(_) => plain(),
            Source::Finished(finding) => Finding { severity, ..finding.clone() },
            Source::New(warning) => {
                let finding = self.finding(severity, warning, problem);
                let message = format!(
                    "a new warning, and check.refuseNewWarnings is set: {}",
                    finding.message
                );
                Finding { message: shorten(&message, MESSAGE_LIMIT), ..finding }
            }
            Source::Lint(hit) => blamed().coded(hit.code),
            Source::Failure(_) => blamed().coded(Code::HaproxyFailed),
            _ if self.is_unresolved(source) => blamed().coded(Code::UnresolvedName),
            _ => blamed(),
        }
    }
}
