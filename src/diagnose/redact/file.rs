//! Redacts a whole file.

use std::collections::BTreeSet;

use regex::Captures;

use super::roles::{Role, roles};
use super::shape::{
    REDACTED, contains_login, contains_token, is_meant_as_variable, mentions_credentials,
};
use crate::candidate::{Bundle, CONFIG_DIR};
use crate::diagnose::config::{Config, Line};
use crate::diagnose::files::Files;
use crate::diagnose::pem::{self, date};

/// The file with as many lines, and nothing secret. A certificate shows its subject and end, so
/// that a diff shows a renewal.
pub fn redact_config(bundle: &Bundle, file: &str) -> String {
    redact_file(&Files::of_bundle(bundle), file)
}

pub(crate) fn redact_file(files: &Files, file: &str) -> String {
    let bundle = &files.bundle;
    let text = bundle.get(file).map(|content| content.text()).unwrap_or_default();
    let (blocks, certificates) = (pem::lines_of_blocks(&text), pem::certificates(&text));
    let all_hidden =
        !files.is_config(file) && credential_files(files, &Config::of_files(files)).contains(file);
    let redact = |(number, raw): (u32, &str)| {
        if let Some(found) = certificates.iter().find(|found| found.line == number) {
            format!("<certificate {}, until {}>", found.subject, date(found.not_after))
        } else if raw.trim().is_empty() {
            String::new()
        } else if all_hidden
            || blocks.contains(&number)
            || bundle.source_map.is_secret(file, number)
        {
            REDACTED.to_owned()
        } else if files.is_config(file) || file.ends_with(".cfg") || file.ends_with(".conf") {
            config_line(raw)
        } else {
            other_line(raw)
        }
    };
    let printable =
        |line: String| line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}") + "\n";
    (1..).zip(text.lines()).map(redact).map(printable).collect()
}

fn config_line(raw: &str) -> String {
    let mut shown = String::new();
    let mut rest = raw;
    // A comment is often a directive that was commented out, so it is redacted like one.
    while !rest.is_empty() {
        let marks = rest.len()
            - rest.trim_start_matches(|c: char| c == '#' || c.is_ascii_whitespace()).len();
        shown.push_str(&rest[..marks]);
        let line = Line::parse(1, &rest[marks..]);
        let mut done = 0;
        for (word, role) in line.words.iter().zip(roles(&line)) {
            let written = &line.raw[word.span.clone()];
            let is_variable = regex!(r#"^"\$\{?\w+\}?"$"#).is_match(written)
                && word.variables.iter().all(|used| is_meant_as_variable(&used.name, written));
            let is_hidden = match role {
                Role::Credential => !is_variable,
                Role::Name => false,
                Role::Other => {
                    contains_token(written) && !written.contains(&format!("{CONFIG_DIR}/"))
                }
            };
            shown.extend([
                &line.raw[done..word.span.start],
                if is_hidden { REDACTED } else { written },
            ]);
            done = word.span.end;
        }
        let after_credential = roles(&line).contains(&Role::Credential);
        if line.is_cut_by_comment() || (after_credential && line.comment.is_some()) {
            let gap = if line.is_cut_by_comment() { "" } else { " " };
            return format!("{shown}{gap}#{REDACTED}");
        }
        rest = &rest[marks + done..];
        if line.comment.is_none() {
            break;
        }
    }
    shown
}

fn other_line(raw: &str) -> String {
    // Such as `token = "..."` in Lua, or a header in an error page.
    let start = raw.find(['=', ':']).filter(|&at| mentions_credentials(raw[..at].trim_end()));
    let (head, tail) =
        start.map_or((raw, String::new()), |at| (&raw[..=at], format!(" {REDACTED}")));
    let shown = regex!(r"\S+").replace_all(head, |word: &Captures| {
        let is_hidden = contains_token(&word[0]) || contains_login(&word[0]);
        if is_hidden { REDACTED.to_owned() } else { word[0].to_owned() }
    });
    shown.into_owned() + &tail
}

/// The maps and pattern files whose entries are credentials, going by their names and their use.
pub fn credential_files(files: &Files, config: &Config) -> BTreeSet<String> {
    let loaders = config.lines.iter().filter(|line| line.has("-f") || line.raw.contains("map"));
    let telling = loaders.filter(|line| mentions_credentials(&line.raw));
    let paths = telling.flat_map(|line| line.raw.split([' ', '\t', '(', ')', ',', '"', '\'']));
    let used = paths.filter_map(|path| files.name_at(path)).map(String::from);
    let named = files.bundle.files().keys().filter(|name| {
        mentions_credentials(name.rsplit('/').next().unwrap_or(name)) && !name.ends_with(".lua")
    });
    used.chain(named.cloned()).collect()
}
