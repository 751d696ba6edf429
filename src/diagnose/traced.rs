//! A finding, with what it takes to recognise it in another version of the config.

use std::cell::LazyCell;

use super::mask::{LineId, Mask};
use super::nature::Nature;
use crate::api::{Finding, Severity};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Traced {
    pub finding: Finding,
    pub nature: Nature,
    /// Its line in the config.
    pub line: Option<LineId>,
    /// What to leave out so that HAProxy gets past it.
    pub mask: Mask,
}

impl From<Finding> for Traced {
    fn from(finding: Finding) -> Self {
        Self { finding, nature: Nature::Repairable, line: None, mask: Mask::default() }
    }
}

impl Traced {
    pub fn is_error(&self) -> bool {
        self.finding.severity == Severity::Error
    }

    /// Whether this fault may be old, and HAProxy did not report it before because it stopped at
    /// one of the `known` errors. `found` are all of today's findings.
    pub fn may_have_been_hidden(&self, known: &[Self], found: &[Self]) -> bool {
        let Some(line) = &self.line else { return false };
        // Pairing all findings is costly, and few errors are near enough to this line to need it.
        let mended = LazyCell::new(|| Self::split(known, found).0);
        let may_have_hidden_it = |error: &Self| {
            let masks_it = error.mask.hidden.iter().any(|it| it.start == line.start);
            let starts_alike = error.line.as_ref().is_some_and(|it| it.start == line.start);
            let differs_in_keyword = error.finding.line == self.finding.line
                && error.line.as_ref().is_some_and(|it| it.rest == line.rest);
            (masks_it && !starts_alike)
                || ((masks_it || differs_in_keyword) && mended.iter().any(|it| **it == *error))
        };
        let errors = known.iter().filter(|it| it.is_error());
        errors.filter(|it| it.finding.culprit == self.finding.culprit).any(may_have_hidden_it)
    }

    /// Splits findings into the new ones, and those that `known` has too. A known finding pairs
    /// with at most one, so a second copy of a fault is new.
    pub fn split<'a>(found: &'a [Self], known: &[Self]) -> (Vec<&'a Self>, Vec<&'a Self>) {
        let worded = |it: &Self| {
            regex!(r"(:|line |position )[0-9]+").replace_all(&it.finding.message, "").into_owned()
        };
        let owner = |it: &Self| (it.is_error(), it.finding.culprit.as_ref().map(|it| it.object()));
        let mut new = Vec::from_iter(found.iter().map(|it| (it, owner(it), worded(it))));
        let mut unused = Vec::from_iter(known.iter().map(|it| (it, owner(it), worded(it))));
        let mut old = Vec::new();
        // A line may be edited beside its fault, and another HAProxy may word a fault another way.
        for (needs_line, needs_words) in [(true, true), (false, true), (true, false)] {
            new.retain(|(it, owner, words)| {
                let twin = unused.iter().position(|(other, its_owner, its_words)| {
                    let same_line = it.line.is_some() && it.line == other.line;
                    owner == its_owner
                        && (same_line || !needs_line)
                        && (words == its_words || !needs_words)
                });
                old.extend(twin.map(|index| unused.remove(index)).and(Some(*it)));
                twin.is_none()
            });
        }
        (new.into_iter().map(|it| it.0).collect(), old)
    }
}
