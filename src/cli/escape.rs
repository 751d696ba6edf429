//! Keeps users' text from steering a terminal, or the CI system that reads our output.

use regex::{Captures, Regex};

/// A colour, or any other control character but a tab and a line break.
fn control() -> &'static Regex {
    regex!(r"(\x1b\[[0-9;]*m)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
}

/// GitHub Actions and Azure Pipelines take these for a command anywhere in a line.
fn inline_command() -> &'static Regex {
    regex!(r"##((?i:vso)?\[)")
}

fn line_command() -> &'static Regex {
    regex!(r"(?m)^(\s*):(:)")
}

pub fn text(text: &str, keeps_colour: bool) -> String {
    line_command().replace_all(&within_lines(text, keeps_colour), "$1: $2").into_owned()
}

/// For output whose lines start with workflow commands of our own.
pub fn within_lines(text: &str, keeps_colour: bool) -> String {
    let visible = |found: &Captures| match found.get(1) {
        Some(colour) if keeps_colour => colour.as_str().to_owned(),
        _ => found[0].escape_default().to_string(),
    };
    inline_command().replace_all(&control().replace_all(text, visible), "## $1").into_owned()
}

/// Escapes JSON text in such a way that a parser reads the same values as before.
pub fn json(json: &str) -> String {
    // serde_json has escaped the control characters of ASCII, so each match is one character.
    let code = |found: &Captures| -> String {
        found[0].chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect()
    };
    inline_command().replace_all(&control().replace_all(json, code), r"#\u0023$1").into_owned()
}
