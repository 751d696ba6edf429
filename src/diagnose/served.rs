//! The certificates that a config presents, and the other TLS files that it names.

use std::collections::BTreeMap;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::config::Line;
use super::parsed::{File, ParsedCandidate};
use super::pem;
use crate::candidate::{Bundle, DEFAULT_IMAGE, Setting};

/// A certificate with less time left is near its end. Renewal is usually due at 30 days.
pub const NEAR_END: SignedDuration = SignedDuration::from_hours(14 * 24);

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub file: String,
    pub subject: String,
    pub not_after: Timestamp,
}

/// The leaf certificate of each file that the config presents.
pub fn certificates(bundle: &Bundle) -> Vec<Served> {
    certificates_in(bundle, &Setting::new(DEFAULT_IMAGE))
}

pub(crate) fn certificates_in(bundle: &Bundle, setting: &Setting) -> Vec<Served> {
    let parsed = ParsedCandidate::new(bundle, setting);
    let mut files: Vec<_> = named_by("crt", &parsed).into_iter().map(|(file, _)| file).collect();
    let mut paths = parsed.config.lines.iter().flat_map(|line| line.values("crt"));
    if paths.any(|path| !path.variables.is_empty()) {
        // Without the variables, any file with a key may be meant.
        let has_key = |file: &File| file.content.text().contains("PRIVATE KEY");
        files.extend(bundle.files().keys().filter_map(|name| parsed.named(name)).filter(has_key));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
    }
    let leaf = |file: File| {
        let leaf = pem::certificates(&file.content.text()).into_iter().next()?;
        Some(Served { file: file.name, subject: leaf.subject, not_after: leaf.not_after })
    };
    files.into_iter().filter_map(leaf).collect()
}

/// The files that an option names in the config and its crt-lists, each with the config's first
/// line that leads to it.
pub fn named_by<'a>(option: &str, parsed: &'a ParsedCandidate) -> Vec<(File<'a>, &'a Line)> {
    let base = parsed.config.global(if option == "crt" { "crt-base" } else { "ca-base" });
    let base = base.and_then(|line| parsed.env.expand(line.words.get(1)?));
    let mut found = BTreeMap::new();
    for line in &parsed.config.lines {
        let mut paths: Vec<_> = line.values(option).filter_map(|w| parsed.env.expand(w)).collect();
        let lists = line.values("crt-list").filter_map(|w| parsed.file(&parsed.env.expand(w)?));
        paths.extend(lists.flat_map(|list| in_crt_list(option, &list.content.text())));
        for path in paths {
            let path = match &base {
                Some(base) if !path.starts_with('/') => format!("{base}/{path}"),
                _ => path,
            };
            // In a directory, HAProxy does not load these files as certificates.
            let is_extra = |file: &File| regex!(r"\.(key|issuer|ocsp|sctl)$").is_match(&file.name);
            for file in parsed.files_at(&path).into_iter().filter(|file| !is_extra(file)) {
                found.entry(file.name.clone()).or_insert((file, line));
            }
        }
    }
    found.into_values().collect()
}

fn in_crt_list(option: &str, list: &str) -> Vec<String> {
    let in_entry = |entry: &str| {
        let entry = Line::parse(1, &entry.replace(['[', ']'], " "));
        let path = if option == "crt" { entry.words.first() } else { entry.values(option).next() };
        path.map(|word| word.text.clone())
    };
    list.lines().filter_map(in_entry).collect()
}
