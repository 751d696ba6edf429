//! Formats gates for a terminal.

use std::collections::BTreeSet;

use clap::builder::styling::Style;

use super::summary::{GateSummary, State};
use crate::api::{Finding, Reason, Severity};
use crate::candidate::Digest;
use crate::cli::diff::coloured;
use crate::cli::output::{age, heading, one_line, paint, style_of, table};

// These limits make the details of a gate fit on one screen, unless `--full` is given.
const FINDINGS: usize = 5;
const DIFF_LINES: usize = 20;
const HISTORY: usize = 5;

pub fn overview(summaries: &[GateSummary]) -> String {
    let mut rows =
        vec![heading(&["NAMESPACE", "NAME", "MODE", "STATE", "REASON", "HELD", "MESSAGE"])];
    rows.extend(summaries.iter().map(|it| {
        let reason = it.reason.map_or("-".into(), |reason| reason.to_string());
        let not_ready_for = it.not_ready_since.as_ref().map_or("-".into(), |since| age(since.0));
        let (state, message) = (it.title(), it.message.clone());
        let cells = vec![
            it.namespace.clone(),
            it.name.clone(),
            it.mode.clone(),
            state,
            reason,
            not_ready_for,
            message,
        ];
        (style_of(it.state.verdict()), cells)
    }));
    table(&rows)
}

pub fn detail(summary: &GateSummary, full: bool) -> String {
    let GateSummary { namespace, name, mode, state, .. } = summary;
    let title = paint(&summary.title(), style_of(state.verdict()).bold());
    let mut screen = format!("ConfigGate {namespace}/{name} ({mode}): {title}\n");
    for (label, text) in facts(summary) {
        screen += &format!("  {:10}{}\n", format!("{label}:"), one_line(&text));
    }
    let findings = summary.findings.iter().map(|finding| match finding.severity {
        Severity::Error => format!("error: {}", one_line(&finding.to_string())),
        Severity::Warning => format!("warning: {}", one_line(&finding.to_string())),
    });
    let limit = |limit| if full { usize::MAX } else { limit };
    let held = summary.held.iter().map(|it| one_line(&format!("{}: {}", it.object(), it.message)));
    screen += &section("Held as last promoted", held.collect(), limit(FINDINGS));
    screen += &section("Findings", findings.collect(), limit(FINDINGS));
    screen += &section("The Secret against a fresh render", diff(summary), limit(DIFF_LINES));
    screen + &section("History", history(summary), limit(HISTORY))
}

fn facts(summary: &GateSummary) -> Vec<(&'static str, String)> {
    let running = summary.applied_digest.as_ref().map_or("nothing yet".to_owned(), |digest| {
        let secret = summary.secret.as_ref().map(|name| format!(" in Secret {name}"));
        let image = summary.applied_image.as_ref().map(|image| format!(", checked with {image}"));
        format!(
            "{}{}{}",
            Digest::short(digest),
            secret.unwrap_or_default(),
            image.unwrap_or_default()
        )
    });
    let lost = summary
        .problems()
        .find(|it| matches!(it.reason, Reason::CannotRepair | Reason::SecretMissing));
    let running = match (lost, &summary.secret) {
        (Some(lost), _) => format!("unknown: {}", lost.message),
        (None, Some(name)) if summary.is_secret_gone && summary.applied_digest.is_some() => {
            format!("unknown: Secret {name} does not exist")
        }
        _ => running,
    };
    let mut facts = vec![("Applied", running)];
    facts.extend(summary.revisions.first().map(|it| {
        let restores = it.restores.map(|number| format!(", which restores {number}"));
        (
            "Revision",
            format!("{}{}, since {} ago", it.number, restores.unwrap_or_default(), age(it.time.0)),
        )
    }));
    facts.extend(pods(summary).map(|text| ("Pods", text)));
    if let Some(since) = &summary.not_ready_since {
        let new = summary
            .attempted_digest
            .as_ref()
            .filter(|it| summary.applied_digest.as_ref() != Some(it));
        let what = new.map(|digest| format!("{} ", Digest::short(digest))).unwrap_or_default();
        facts.push(("Held", format!("{what}since {} ({} ago)", since.0, age(since.0))));
    }
    let reason = summary.reason.map(|reason| format!("{reason}: ")).unwrap_or_default();
    facts.push(("Why", format!("{reason}{}", summary.message)));
    let gravest = Finding::headline(&summary.findings).map(|first| first.severity);
    let blocking = summary.findings.iter().filter(|finding| Some(finding.severity) == gravest);
    let culprits: BTreeSet<_> =
        blocking.filter_map(|it| Some(it.culprit.as_ref()?.to_string())).collect();
    if summary.state == State::Refused && !culprits.is_empty() {
        facts.push(("Culprit", Vec::from_iter(culprits).join(", ")));
    }
    facts.extend(summary.problems().map(|it| ("Note", format!("{}: {}", it.reason, it.message))));
    facts
}

fn pods(summary: &GateSummary) -> Option<String> {
    let older = summary.older_pods.as_ref().filter(|pods| !pods.is_empty()).map(|pods| {
        format!(
            "started before the promotion, so they have it only if they reload: {}",
            pods.join(", ")
        )
    });
    summary.serving().map(|it| format!("{}: {}", it.reason, it.message)).or(older)
}

fn diff(summary: &GateSummary) -> Vec<String> {
    match summary.diff.as_deref() {
        Some("") => vec!["no difference".to_owned()],
        Some(diff) => diff.lines().map(coloured).collect(),
        None => summary.diff_unavailable.iter().map(|cause| one_line(cause)).collect(),
    }
}

fn history(summary: &GateSummary) -> Vec<String> {
    let rows = summary.history.iter().map(|entry| {
        let is_running = summary.applied_digest.as_ref() == Some(&entry.digest);
        let cells = vec![
            format!("{} ago", age(entry.time.0)),
            Digest::short(&entry.digest).to_owned(),
            entry.reason.map_or("Checking".to_owned(), |reason| reason.to_string()),
            entry.validation.clone(),
            if is_running { "applied" } else { "" }.to_owned(),
        ];
        (entry.verdict.map(style_of).unwrap_or_default(), cells)
    });
    table(&rows.collect::<Vec<_>>()).lines().map(str::to_owned).collect()
}

fn section(title: &str, mut lines: Vec<String>, limit: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    if lines.len() > limit {
        let cut = lines.drain(limit..).count();
        lines.push(format!("... and {cut} more, which --full shows"));
    }
    let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    format!("\n{}\n{body}", paint(title, Style::new().bold()))
}
