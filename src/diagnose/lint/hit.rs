//! What a lint has found, and the comment that silences it.

use crate::api::{Code, Finding, LintLevel, Severity};
use crate::diagnose::blame::{Place, Problem, blame};
use crate::diagnose::config::Line;
use crate::diagnose::parsed::ParsedCandidate;

pub struct Hit {
    pub code: Code,
    pub problem: Problem,
    /// The line of the config that loads the file at fault. A comment there silences it too.
    loaded_at: Option<Place>,
}

impl Hit {
    pub fn new(code: Code, place: Place, message: impl Into<String>) -> Self {
        Self { code, problem: Problem { message: message.into(), place }, loaded_at: None }
    }

    pub fn at(code: Code, line: &Line, message: impl Into<String>) -> Self {
        Self::new(code, Place::of(line), message)
    }

    pub fn loaded_at(self, line: &Line) -> Self {
        Self { loaded_at: Some(Place::of(line)), ..self }
    }

    /// `None` if its lint is turned off, or a comment silences it.
    pub fn severity(&self, parsed: &ParsedCandidate) -> Option<Severity> {
        let mut places = self.loaded_at.iter().chain([&self.problem.place]).filter_map(Place::line);
        let is_silenced = places.any(|(file, line)| parsed.silences(file, line, self.code.name()));
        match self.code.level(&parsed.setting.lints) {
            LintLevel::Error if !is_silenced => Some(Severity::Error),
            LintLevel::Warning if !is_silenced => Some(Severity::Warning),
            _ => None,
        }
    }

    pub fn finding(&self, parsed: &ParsedCandidate) -> Option<Finding> {
        let finding = Finding::new(self.severity(parsed)?, &self.problem.message);
        Some(blame(finding.coded(self.code), &self.problem.place, parsed))
    }
}
