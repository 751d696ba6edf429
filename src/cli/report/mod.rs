//! Verdicts and findings, for a terminal, a program or a pull request.

mod deprecated;
mod github;
mod model;
mod sarif;
pub mod text;

use serde_json::{Value, json};

pub use super::output::wants_colour;
use super::{Exit, Failure, output};
use crate::api::Verdict;
pub use deprecated::*;
pub use model::{CheckReport, Excerpt, Located, Position};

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

/// Prints to standard output, and returns the exit code of the worst verdict.
pub fn print(reports: &[CheckReport], format: Format) -> Result<Exit, Failure> {
    let verdict = worst(reports);
    if format != Format::Github {
        let caveats = reports.iter().flat_map(|report| &report.caveats);
        caveats.for_each(|caveat| output::report("warning", caveat));
    }
    let as_text = || text::reports(reports, wants_colour());
    let print_as = |format: output::Format| format.print(&document(reports, verdict), as_text);
    match format {
        Format::Text => print_as(output::Format::Text),
        Format::Json => print_as(output::Format::Json),
        Format::Yaml => print_as(output::Format::Yaml),
        Format::Github => output::print_workflow_commands(&github::commands(reports)),
        Format::Sarif => output::print_json(&sarif::log(reports)),
    }
    .map(|()| verdict.into())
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
