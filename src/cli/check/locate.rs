//! A finding, to the file and line that the user wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::folder;
use crate::api::{Finding, Kind};
use crate::candidate::{Bundle, CONFIG_FILE, Origin};
use crate::check::Outcome;
use crate::cli::report::{Excerpt, Located, Position, Report};
use crate::diagnose::{REDACTED, redact_config};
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
    pub fn report(&self, subject: String, mut outcome: Outcome, bundle: &Bundle) -> Report {
        if let Self::Folder(_) = self {
            outcome.message = outcome.message.replacen(&format!("{}: ", folder::owner()), "", 1);
        }
        let findings = self.locate(std::mem::take(&mut outcome.findings), bundle);
        Report { findings, ..Report::new(subject, outcome) }
    }

    fn locate(&self, findings: Vec<Finding>, bundle: &Bundle) -> Vec<Located> {
        let mut redacted = BTreeMap::new();
        let locate = |finding: Finding| {
            let spot = spot(&finding, bundle);
            let shown = spot.and_then(|(file, line)| {
                let text = redacted.entry(file).or_insert_with(|| redact_config(bundle, file));
                let shown = nth_line(text, line)?.trim_end().to_owned();
                // The line must not give away what the message hides.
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
                    let location =
                        written.map(|(at, _)| at).or_else(|| manifests.locate(namespace, &finding));
                    let excerpt =
                        shown.map(if is_verbatim { Excerpt::Verbatim } else { Excerpt::Rendered });
                    Located { finding, source: location.map(Position::from), excerpt }
                }
            }
        };
        findings.into_iter().map(locate).collect()
    }
}

fn nth_line(text: &str, number: u32) -> Option<&str> {
    text.lines().nth(number.checked_sub(1)? as usize)
}

/// The finding's file and line in the bundle. For a fragment, the finding has those of its key.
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

/// The place in the manifests, and whether the line stands there as HAProxy reads it.
fn written_at(
    (file, line): (&str, u32),
    finding: &Finding,
    bundle: &Bundle,
    manifests: &Manifests,
    namespace: &str,
) -> Option<(Location, bool)> {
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
    let key = document.location_of(&path);
    // In a `|` block, the text's first line is the one after its key. In any other style it isn't.
    let in_block = own_line.map(|own| Location { line: key.line + own, ..key.clone() });
    let holds_it = |at: &Location| {
        let is_file = fs::metadata(&*at.file).is_ok_and(|file| file.is_file());
        let written = is_file.then(|| fs::read_to_string(&*at.file).ok()).flatten();
        written.is_some_and(|written| nth_line(&written, at.line).map(str::trim) == Some(text))
    };
    Some(in_block.filter(holds_it).map_or((key, false), |at| (at, true)))
}

/// A rendered line has no recorded field, so this takes the part of the spec that shares most with it.
fn likeliest_field(
    document: &Document,
    line: &str,
    message: &str,
    is_config: bool,
) -> (String, Option<u32>) {
    let mut leaves = Vec::new();
    collect_leaves(&document.json["spec"], "spec".to_owned(), &mut leaves);
    let in_block = leaves.iter().filter(|(_, value)| value.contains('\n') || !is_config).find_map(
        |(path, value)| {
            let (number, _) = (1..).zip(value.lines()).find(|(_, own)| own.trim() == line)?;
            Some((path.clone(), Some(number)))
        },
    );
    let has_word = |text: &str, word: &str| {
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
        let is_whole = |(at, _): (usize, &str)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(text[at + word.len()..].chars().next())
        };
        !word.is_empty() && text.match_indices(word).any(is_whole)
    };
    let field = |path: &str| path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let plain = line.replace(['_', '-'], "");
    let weight = |(path, value): &(String, String)| {
        let names_field = usize::from(has_word(&plain, &field(path)));
        if has_word(line, value) { 2 + names_field } else { names_field }
    };
    // An item of a list, such as one server, makes one line.
    let item = |path: &str| path.rfind(']').map_or(path, |end| &path[..=end]).to_owned();
    let mut totals: BTreeMap<String, usize> = BTreeMap::new();
    leaves.iter().for_each(|leaf| *totals.entry(item(&leaf.0)).or_default() += weight(leaf));
    let rank = |leaf: &&(String, String)| {
        let is_last_word =
            message.rmatch_indices(&leaf.1).next().filter(|_| has_word(message, &leaf.1));
        (totals[&item(&leaf.0)], is_last_word.map(|(at, _)| at), weight(leaf))
    };
    let best = leaves.iter().rev().filter(|leaf| weight(leaf) > 0).max_by_key(rank);
    in_block.unwrap_or_else(|| (best.map(|(path, _)| path.clone()).unwrap_or_default(), None))
}

fn collect_leaves(value: &Value, path: String, leaves: &mut Vec<(String, String)>) {
    match value {
        Value::Object(map) => {
            map.iter().for_each(|(key, it)| collect_leaves(it, format!("{path}.{key}"), leaves))
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, it)| collect_leaves(it, format!("{path}[{index}]"), leaves));
        }
        Value::String(text) => leaves.push((path, text.clone())),
        other => leaves.push((path, other.to_string())),
    }
}
