//! Findings as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{CheckReport, Excerpt, Located};
use crate::api::{Severity, Verdict};
use crate::cli::output::one_line;
use crate::diagnose::FINDING_LIMIT;

pub(super) fn reports(reports: &[CheckReport], colour: bool) -> String {
    reports
        .iter()
        .map(|report| findings(&report.findings, colour) + &one_line(&summary(report)) + "\n")
        .collect()
}

/// Each finding, and an empty line after it.
pub fn findings(findings: &[Located], colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    findings.iter().map(|located| renderer.render(&[group(located)]) + "\n\n").collect()
}

/// The verdict, on one line.
pub fn summary(report: &CheckReport) -> String {
    let count = |severity: Severity, noun: &str| {
        let is_meant = |located: &&Located| located.finding.severity == severity;
        match report.findings.iter().filter(is_meant).count() {
            0 => None,
            // The list may be truncated. Its last finding then says how many are missing.
            _ if report.findings.len() >= FINDING_LIMIT => Some(format!("{noun}s")),
            1 => Some(format!("1 {noun}")),
            many => Some(format!("{many} {noun}s")),
        }
    };
    let (errors, warnings) = (count(Severity::Error, "error"), count(Severity::Warning, "warning"));
    let with = report.checked_with.as_ref().map(|with| format!(", checked with {with}"));
    let (subject, with) = (&report.subject, with.unwrap_or_default());
    if report.verdict == Verdict::Unchecked {
        return format!("Unchecked: {subject}: {}: {}", report.reason, report.message);
    }
    let strict = (report.verdict == Verdict::Invalid && errors.is_none())
        .then(|| "warnings fail this check".into());
    let counts: Vec<_> = [errors, warnings, strict].into_iter().flatten().collect();
    let counts =
        if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) };
    format!("{:?}: {subject}{counts}{with}", report.verdict)
}

fn group(located: &Located) -> Group<'_> {
    let Located { finding, source, excerpt } = located;
    let level = if finding.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(&finding.message);
    let mut group =
        Group::with_title(finding.code.iter().fold(title, |title, code| title.id(code)));
    let own = source.as_ref().map(|source| (&source.path, source.line));
    let place = own.or(finding.file.as_ref().map(|file| (file, finding.line)));
    let place = place.map(|(path, line)| (one_line(path), line));
    let mut notes = Vec::new();
    match (place, excerpt) {
        (Some((path, Some(line))), Some(Excerpt::Verbatim(text))) => {
            let span = text.len() - text.trim_start().len()..text.len();
            let snippet = Snippet::source(text).path(path).line_start(line as usize);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
        }
        (Some((path, Some(line))), _) => {
            group = group.element(Origin::path(path).line(line as usize))
        }
        (Some((path, None)), _) => group = group.element(Origin::path(path)),
        (None, _) => {}
    }
    if let Some(Excerpt::Rendered(text)) = excerpt {
        notes.push(format!("HAProxy reads: {}", text.trim()));
    }
    let section = finding.section.as_ref().map(|section| format!("in {section}"));
    let culprit = finding.culprit.as_ref().map(|culprit| format!("from {culprit}"));
    let context: Vec<_> = section.into_iter().chain(culprit).collect();
    notes.extend((!context.is_empty()).then(|| context.join(", ")));
    group.elements(notes.into_iter().map(|note| Level::NOTE.message(one_line(&note))))
}
