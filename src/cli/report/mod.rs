//! Verdicts and findings, for a terminal, a program or a pull request.

mod deprecated;
mod github;
mod sarif;
pub mod text;

use std::io::{self, Write};
use std::path::{Component, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

pub use super::output::wants_colour;
use super::{Exit, Failure, output};
use crate::api::{Finding, Reason, Verdict};
use crate::check::Outcome;
pub use deprecated::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Like a compiler's messages
    #[default]
    Text,
    Json,
    Yaml,
    /// Workflow commands, which annotate a pull request
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// One check.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckReport {
    /// What was checked, such as `Instance default/edge`.
    pub subject: String,
    pub verdict: Verdict,
    pub reason: Reason,
    pub message: String,
    /// An image, or a program and its version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_with: Option<String>,
    /// What limits the verdict's worth, such as a stand-in for a Secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Where the subject is written. It stands for the findings that have no place of their own.
    #[serde(skip)]
    pub source: Option<Position>,
    #[serde(skip)]
    pub findings: Vec<Located>,
}

/// A finding, with its place in the user's own files if there are any.
#[derive(Debug, Serialize)]
pub struct Located {
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Position>,
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Position {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// The line that HAProxy read, redacted.
#[derive(Debug)]
pub enum Excerpt {
    /// It stands so at the finding's source.
    Verbatim(String),
    Rendered(String),
}

impl From<Finding> for Located {
    fn from(finding: Finding) -> Self {
        Self { finding, source: None, excerpt: None }
    }
}

impl CheckReport {
    pub fn new(subject: impl Into<String>, outcome: Outcome) -> Self {
        let Outcome { verdict, reason, message, findings, .. } = outcome;
        let (subject, findings) =
            (subject.into(), findings.into_iter().map(Located::from).collect());
        Self {
            subject,
            verdict,
            reason,
            message,
            checked_with: None,
            caveats: vec![],
            source: None,
            findings,
        }
    }

    /// Where a pull request shows a finding.
    fn position_of<'a>(&'a self, located: &'a Located) -> Option<&'a Position> {
        located.source.as_ref().or(self.source.as_ref())
    }
}

/// Prints to standard output, and returns the exit code of the worst verdict.
pub fn print(reports: &[CheckReport], format: Format) -> Result<Exit, Failure> {
    let verdict = worst(reports);
    let pretty = |value: Value| format!("{value:#}\n");
    let printed = match format {
        Format::Text => text::reports(reports, wants_colour()),
        Format::Json => pretty(document(reports, verdict)),
        Format::Yaml => {
            serde_saphyr::to_string(&document(reports, verdict)).map_err(Failure::usage)?
        }
        Format::Github => github::commands(reports),
        Format::Sarif => pretty(sarif::log(reports)),
    };
    if format != Format::Github {
        for caveat in reports.iter().flat_map(|report| &report.caveats) {
            // Nothing can be said of a failure to write there.
            let _ = writeln!(io::stderr(), "warning: {caveat}");
        }
    }
    output::print(&printed).map(|()| verdict.into())
}

pub fn worst(reports: &[CheckReport]) -> Verdict {
    Verdict::worst(reports.iter().map(|report| report.verdict))
}

fn document(reports: &[CheckReport], verdict: Verdict) -> Value {
    let of_report = |report: &CheckReport| -> Vec<Value> {
        let with_subject = |located| {
            let mut finding = json!(located);
            finding["subject"] = json!(report.subject);
            finding
        };
        report.findings.iter().map(with_subject).collect()
    };
    let findings: Vec<_> = reports.iter().flat_map(of_report).collect();
    json!({"verdict": verdict, "checks": reports, "findings": findings})
}

impl Position {
    /// From the root of the checkout, which is how a pull request knows its files.
    fn in_repository(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        let mut path = PathBuf::new();
        for part in here.join(&self.path).components() {
            match part {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        path.strip_prefix(root).unwrap_or(&path).display().to_string()
    }
}
