//! The result of a check, with the place of each finding in the user's files.

use std::path::{Component, PathBuf};

use serde::Serialize;

use crate::api::{Finding, Reason, Verdict};
use crate::check::Outcome;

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
    /// Reasons to doubt the verdict, such as a stub in place of a Secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Where the subject is written. Findings without a position of their own are shown there.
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
    /// The user's file has exactly this line.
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
    pub(super) fn position_of<'a>(&'a self, located: &'a Located) -> Option<&'a Position> {
        located.source.iter().chain(&self.source).find(|it| it.is_a_file())
    }
}

impl Position {
    /// Standard input, a pipe and the output of a build have nothing that could be annotated.
    pub(super) fn is_a_file(&self) -> bool {
        !["<", "/dev/", "/proc/"].iter().any(|start| self.path.starts_with(start))
    }

    /// The path relative to the root of the Git checkout, as pull request annotations need it.
    pub(super) fn in_repository(&self) -> String {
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
