//! Names a warning so that a later check can tell whether it is new.

use std::collections::HashMap;

use k8s_openapi::jiff::Timestamp;

use super::blame::Place;
use super::lint::{self, Hit};
use super::parsed::ParsedCandidate;
use super::{explain, locate};
use crate::api::Severity;
use crate::candidate::{Digest, WarningIds};

/// With more warnings than this, a check records none, and none counts as new after it.
pub const ID_LIMIT: usize = 4000;

/// An id has no line number, and nothing that is secret: a short hash would give a weak password away.
#[derive(Default)]
pub struct Namer(HashMap<Digest, u32>);

impl Namer {
    pub fn of_hit(&mut self, hit: &Hit, parsed: &ParsedCandidate) -> String {
        let place = &hit.problem.place;
        let file = match place {
            Place::Line(file, _) | Place::Part(file, _) | Place::File(file) => file.as_str(),
            Place::Nowhere => "",
        };
        self.next(&[hit.code.name(), file], place, parsed)
    }

    pub fn of_message(&mut self, text: &str, parsed: &ParsedCandidate) -> String {
        let place = locate::first_named(text, parsed);
        let text = explain::stable(text, place.config_line(parsed), parsed);
        let text = regex!(r"(:|line )[0-9]+").replace_all(&text, "");
        self.next(&[&parsed.show(&text)], &place, parsed)
    }

    /// Names a finding of the comparison, which the lints of the config in service never give.
    pub fn of_other(&mut self, code: &str, parsed: &ParsedCandidate) -> String {
        self.next(&[code], &Place::Nowhere, parsed)
    }

    /// Warnings that are alike in all else are numbered.
    fn next(&mut self, parts: &[&str], place: &Place, parsed: &ParsedCandidate) -> String {
        let line = place.config_line(parsed);
        let section = line.and_then(|line| parsed.config.section_of(line)).map(|it| it.label());
        let start = line.iter().flat_map(|line| [line.keyword(), line.word(1)]);
        let alike = Digest::of(parts.iter().copied().chain(section.as_deref()).chain(start));
        let count = self.0.entry(alike.clone()).or_default();
        *count += 1;
        Digest::short(Digest::of([alike.to_string(), count.to_string()]).as_str()).to_owned()
    }
}

/// The ids that the lints of a config have now.
pub fn lint_ids(parsed: &ParsedCandidate, now: Timestamp) -> WarningIds {
    let (mut namer, hits) = (Namer::default(), lint::all(parsed, now));
    let warnings = hits.iter().filter(|hit| hit.severity(parsed) == Some(Severity::Warning));
    warnings.take(ID_LIMIT).map(|hit| namer.of_hit(hit, parsed)).collect()
}
