//! Traces a finding back to the file and line that the user wrote.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::field::likeliest_field;
use super::{folder, kustomize};
use crate::api::{Finding, Kind};
use crate::candidate::{Bundle, CONFIG_FILE, Origin};
use crate::check::Outcome;
use crate::cli::report::{CheckReport, Excerpt, Located, Position};
use crate::diagnose::{Files, REDACTED, redact_file};
use crate::source::manifests::{Document, Location, Manifests};

/// Where a subject's files came from.
pub enum Sources<'a> {
    Folder(BTreeMap<String, PathBuf>),
    Manifests { manifests: &'a Manifests, namespace: &'a str },
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { path: location.file.to_string(), line: Some(location.line) }
    }
}

impl Sources<'_> {
    pub fn namespace(&self) -> Option<&str> {
        if let Self::Manifests { namespace, .. } = self { Some(namespace) } else { None }
    }

    pub fn report(&self, subject: String, mut outcome: Outcome, files: &Files) -> CheckReport {
        if let Self::Folder(_) = self {
            outcome.message = outcome.message.replacen(&format!("{}: ", folder::owner()), "", 1);
        }
        let findings = self.locate(std::mem::take(&mut outcome.findings), files);
        CheckReport { findings, ..CheckReport::new(subject, outcome) }
    }

    fn locate(&self, findings: Vec<Finding>, files: &Files) -> Vec<Located> {
        let bundle = &files.bundle;
        let mut redacted = BTreeMap::new();
        let locate = |finding: Finding| {
            let spot = spot(&finding, bundle);
            let shown = spot.and_then(|(file, line)| {
                let text = redacted.entry(file).or_insert_with(|| redact_file(files, file));
                let shown = nth_line(text, line)?.trim_end().to_owned();
                // Don't show an unredacted line beside a redacted message.
                let is_safe = shown.contains(REDACTED) || !finding.message.contains(REDACTED);
                (is_safe && !["", REDACTED].contains(&shown.as_str())).then_some(shown)
            });
            match self {
                Self::Folder(paths) => {
                    let path = finding.file.as_ref().and_then(|file| paths.get(file));
                    let source = path.map(|path| Position {
                        path: path.display().to_string(),
                        line: finding.line,
                    });
                    Located {
                        finding: finding.blaming(None),
                        source,
                        excerpt: shown.map(Excerpt::Verbatim),
                    }
                }
                Self::Manifests { manifests, namespace } => {
                    let written = spot
                        .and_then(|spot| written_at(spot, &finding, bundle, manifests, namespace));
                    let is_verbatim = written.as_ref().is_some_and(|(_, is_verbatim)| *is_verbatim);
                    let source = written.map(|(at, _)| at).or_else(|| {
                        let (document, field) = manifests.field_of(namespace, &finding)?;
                        Some(position(document, &field))
                    });
                    let excerpt =
                        shown.map(if is_verbatim { Excerpt::Verbatim } else { Excerpt::Rendered });
                    Located { finding, source, excerpt }
                }
            }
        };
        findings.into_iter().map(locate).collect()
    }
}

/// Where a field of an object is written.
pub fn position(document: &Document, field: &str) -> Position {
    let source = kustomize::source_of(document, field, None);
    source.map_or_else(|| document.location_of(field).into(), |(position, _)| position)
}

fn nth_line(text: &str, number: u32) -> Option<&str> {
    text.lines().nth(number.checked_sub(1)? as usize)
}

/// The finding's file and line in the bundle. A finding in a fragment counts lines within its
/// ConfigMap key, so they are converted.
fn spot<'a>(finding: &Finding, bundle: &'a Bundle) -> Option<(&'a str, u32)> {
    let (file, line) = (finding.file.as_ref()?, finding.line?);
    let is_its_key = |origin: &Origin| {
        origin.object.key.as_ref() == Some(file)
            && finding.culprit.as_ref().is_none_or(|culprit| *culprit == origin.object)
    };
    let mut in_keys = bundle.files().keys().flat_map(|name| {
        let spans = bundle.source_map.spans(name).iter().filter(|(_, origin)| is_its_key(origin));
        spans.filter_map(|(start, origin)| {
            Some((name.as_str(), (start + line).checked_sub(origin.line?)?))
        })
    });
    match (in_keys.next(), in_keys.next()) {
        (Some(_), Some(_)) if finding.culprit.is_none() => None,
        (Some(found), _) => Some(found),
        (None, _) => Some((bundle.files().get_key_value(file)?.0, line)),
    }
}

/// The place in the manifests, and whether the line is written there exactly as HAProxy reads it.
fn written_at(
    (file, line): (&str, u32),
    finding: &Finding,
    bundle: &Bundle,
    manifests: &Manifests,
    namespace: &str,
) -> Option<(Position, bool)> {
    let origin = bundle.source_map.origin(file, line)?;
    let document = manifests.find(namespace, &origin.object)?;
    let text = bundle.get(file)?.text();
    let text = nth_line(&text, line)?.trim();
    let (path, own_line) = match (origin.object.kind, &origin.object.key) {
        (Kind::ConfigMap | Kind::Secret, Some(key)) => (document.path_of_key(key), origin.line),
        (Kind::ConfigGate | Kind::ConfigValidation, _) => {
            let files = document.json["spec"]["source"]["files"].as_array()?;
            let index = files.iter().position(|entry| entry["name"] == file)?;
            (format!("spec.source.files[{index}].inline"), origin.line)
        }
        _ => likeliest_field(document, text, &finding.message, file == CONFIG_FILE),
    };
    if let Some(source) = kustomize::source_of(document, &path, own_line.map(|own| (own, text))) {
        return Some(source);
    }
    let key = document.location_of(&path);
    // Only a `|` block starts on the line after its key, so confirm the guess against the file.
    let in_block = own_line.map(|own| Location { line: key.line + own, ..key.clone() });
    let has_the_line = |at: &Location| manifests.line(at).is_some_and(|it| it.trim() == text);
    Some(in_block.filter(has_the_line).map_or((key.into(), false), |at| (at.into(), true)))
}
