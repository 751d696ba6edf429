//! Maps a place in the checked files to the object that a person must edit, and its line there.

use super::config::Line;
use super::parsed::{File, ParsedCandidate};
use crate::api::{Finding, Kind};
use crate::candidate::Origin;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Place {
    #[default]
    Nowhere,
    Line(String, u32),
    /// A whole file.
    File(String),
    /// A part of a file, such as a PEM block. The line selects the culprit, and is not shown.
    Part(String, u32),
}

/// A message that is safe to show, and the place that it is about. It becomes a `Finding`.
#[derive(Clone)]
pub struct Problem {
    pub message: String,
    pub place: Place,
}

impl Place {
    pub fn of(line: &Line) -> Self {
        Self::Line(line.file.to_string(), line.number)
    }

    pub fn part_of(file: &File, line: u32) -> Self {
        Self::Part(file.name.clone(), line)
    }

    pub fn line(&self) -> Option<(&str, u32)> {
        if let Self::Line(file, number) = self { Some((file, *number)) } else { None }
    }

    pub fn config_line<'a>(&self, parsed: &'a ParsedCandidate) -> Option<&'a Line> {
        self.line().and_then(|(file, number)| parsed.config.line_in(file, number))
    }

    pub fn origin(&self, parsed: &ParsedCandidate) -> Option<Origin> {
        let map = &parsed.files.bundle.source_map;
        match self {
            Self::Nowhere => Origin::sole(parsed.files.configs.iter().flat_map(|it| map.spans(it))),
            Self::Line(file, line) => map.origin(file, *line),
            Self::Part(file, line) => Some(Origin::rendered(map.origin(file, *line)?.object)),
            Self::File(file) => Origin::sole(map.spans(file).iter()),
        }
    }

    /// The file and line as their author knows them.
    fn authored(&self, origin: Option<&Origin>) -> (Option<String>, Option<u32>) {
        let (file, line) = match self {
            Self::Nowhere => return (None, None),
            Self::Line(file, line) => (file, Some(*line)),
            Self::File(file) | Self::Part(file, _) => (file, None),
        };
        let own_line = origin.and_then(|origin| origin.line);
        let key = origin.and_then(|origin| match origin.object.kind {
            Kind::ConfigMap if own_line.is_some() || line.is_none() => origin.object.key.as_ref(),
            Kind::Secret if own_line.is_some() && own_line != line => origin.object.key.as_ref(),
            _ => None,
        });
        match key {
            Some(key) => (Some(key.clone()), own_line),
            None => (Some(file.clone()), line),
        }
    }

    /// How a message names a second place, such as `b.cfg:3 of ConfigMap shop`.
    pub fn describe(&self, parsed: &ParsedCandidate) -> String {
        let origin = self.origin(parsed);
        let (file, line) = self.authored(origin.as_ref());
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let has_parts = matches!(self, Self::Line(file, _) if file.starts_with('/') || parsed.files.bundle.source_map.spans(file).len() > 1);
        let owner = origin.filter(|_| has_parts).map(|origin| format!(" of {}", origin.object));
        format!("{}{line}{}", file.unwrap_or_default(), owner.unwrap_or_default())
    }
}

/// Fills in the file, line, section and culprit.
pub fn blame(finding: Finding, place: &Place, parsed: &ParsedCandidate) -> Finding {
    let origin = place.origin(parsed);
    let (file, line) = place.authored(origin.as_ref());
    let section = place.config_line(parsed).and_then(|line| parsed.section_label(line));
    Finding { file, line, section, culprit: origin.map(|origin| origin.object), ..finding }
}
