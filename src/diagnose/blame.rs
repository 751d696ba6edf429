//! A place in the files, to the object that a person must edit and the line there.

use super::config::Line;
use super::scene::{File, Scene};
use crate::api::{Culprit, Finding, Kind};
use crate::candidate::{CONFIG_FILE, Origin};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Place {
    #[default]
    Nowhere,
    Line(String, u32),
    /// A whole file.
    File(String),
    /// A file whose line would mean nothing to a reader, such as a PEM block's, but picks the culprit.
    Part(String, u32),
    Mounted(String, Culprit),
}

/// Something that we say ourselves, with nothing secret in it.
pub struct Note {
    pub message: String,
    pub place: Place,
}

impl Place {
    pub fn of(line: &Line) -> Self {
        Self::Line(CONFIG_FILE.to_owned(), line.number)
    }

    pub fn part_of(file: &File, line: u32) -> Self {
        match &file.mounted_from {
            Some(object) => Self::Mounted(file.name.clone(), object.clone()),
            None => Self::Part(file.name.clone(), line),
        }
    }

    pub fn config_line<'a>(&self, scene: &'a Scene) -> Option<&'a Line> {
        match self {
            Self::Line(file, number) if file == CONFIG_FILE => scene.config.line(*number),
            _ => None,
        }
    }

    pub fn origin(&self, scene: &Scene) -> Option<Origin> {
        let map = &scene.bundle.source_map;
        match self {
            Self::Nowhere => Self::File(CONFIG_FILE.to_owned()).origin(scene),
            Self::Line(file, line) => map.origin(file, *line),
            Self::Part(file, line) => Some(Origin::rendered(map.origin(file, *line)?.object)),
            Self::Mounted(_, object) => Some(Origin::rendered(object.clone())),
            Self::File(file) => {
                let ((_, first), others) = map.spans(file).split_first()?;
                let mut object = first.object.clone();
                if others.iter().any(|(_, other)| other.object != object) {
                    object.key = None;
                }
                let is_same = |other: &Culprit| Culprit { key: None, ..other.clone() } == object;
                let is_sole = |other: &Culprit| *other == object || is_same(other);
                others.iter().all(|span| is_sole(&span.1.object)).then(|| Origin::rendered(object))
            }
        }
    }

    /// The file and line as their author knows them.
    fn authored(&self, origin: Option<&Origin>) -> (Option<String>, Option<u32>) {
        let (file, line) = match self {
            Self::Nowhere => return (None, None),
            Self::Line(file, line) => (file, Some(*line)),
            Self::File(file) | Self::Part(file, _) | Self::Mounted(file, _) => (file, None),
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
    pub fn describe(&self, scene: &Scene) -> String {
        let origin = self.origin(scene);
        let (file, line) = self.authored(origin.as_ref());
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let has_parts =
            matches!(self, Self::Line(file, _) if scene.bundle.source_map.spans(file).len() > 1);
        let owner = origin.filter(|_| has_parts).map(|origin| format!(" of {}", origin.object));
        format!("{}{line}{}", file.unwrap_or_default(), owner.unwrap_or_default())
    }
}

/// Fills in the file, line, section and culprit.
pub fn blame(finding: Finding, place: &Place, scene: &Scene) -> Finding {
    let origin = place.origin(scene);
    let (file, line) = place.authored(origin.as_ref());
    let section = place.config_line(scene).and_then(|line| scene.section_label(line));
    Finding { file, line, section, culprit: origin.map(|origin| origin.object), ..finding }
}
