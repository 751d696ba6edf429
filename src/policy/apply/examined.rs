//! Gathers HAProxy's findings over several runs. HAProxy stops at some errors, so each further run
//! masks the errors of those before it.

use crate::diagnose::{Mask, Nature, Traced};

/// What HAProxy has said in one or more runs.
#[derive(Clone, Default)]
pub struct Examined {
    pub findings: Vec<Traced>,
    /// False if an error of the last run may hide others.
    pub is_whole: bool,
    /// What the last run has left out.
    pub mask: Mask,
}

impl Examined {
    pub fn add_run(&mut self, findings: Vec<Traced>) {
        self.is_whole = !findings
            .iter()
            .any(|it| it.is_error() && it.finding.code.is_none() && it.line.is_some());
        let news = Vec::from_iter(findings.into_iter().filter(|it| !self.findings.contains(it)));
        self.findings.extend(news);
    }

    /// Whether a new error could refuse the write, so that no further run is needed.
    pub fn has_final_error(&self, known: &[Traced]) -> bool {
        Traced::split(&self.findings, known)
            .0
            .iter()
            .any(|it| it.is_error() && it.nature == Nature::Final)
    }

    /// Adds the final errors of `behind`, whose runs masked the new errors too. Masking those can
    /// cause findings of its own, but never a final one.
    pub fn add_final_errors(&mut self, behind: Self) {
        let news = behind.findings.into_iter().skip(self.findings.len());
        self.findings.extend(news.filter(|it| it.nature == Nature::Final && it.is_error()));
        self.is_whole = behind.is_whole;
    }

    /// Masks the errors that `known` has too, or else all. Returns whether another run can find more.
    pub fn mask_errors(&mut self, known: Option<&[Traced]>) -> bool {
        let (_, old) = Traced::split(&self.findings, known.unwrap_or(&self.findings));
        let errors = old.into_iter().filter(|it| it.is_error());
        errors.fold(false, |is_wider, error| self.mask.widen(&error.mask) | is_wider)
    }
}
