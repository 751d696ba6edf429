//! The keywords of `global` that survive the operator's library, read from keywords.txt.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

/// What the library makes of a keyword's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// No arguments.
    Flag,
    /// An integer.
    Number,
    /// An integer, where 0 means no line.
    Count,
    /// A count of bytes, written with the largest suffix that fits.
    Size,
    /// A duration, written in milliseconds.
    Time,
    /// `on` or `off`.
    Switch,
    /// The first word.
    Word,
    /// The first word, if there is one.
    #[serde(rename = "word?")]
    OptionalWord,
    /// The first two words.
    Pair,
    /// All words.
    Text,
    /// An address and bind options.
    Socket,
    /// Only a field of the Instance can write it.
    #[serde(rename = "none")]
    Reserved,
}

pub struct Keyword {
    pub name: &'static str,
    pub position: usize,
    pub syntax: Syntax,
    /// Whether a second line adds to the first, instead of replacing it.
    pub repeats: bool,
    /// The field of the Instance that takes the place of this line, with its whole group.
    pub group: Option<&'static str>,
}

static KEYWORDS: LazyLock<HashMap<&str, Keyword>> = LazyLock::new(|| {
    let keywords = rows().enumerate().filter_map(|(position, row)| parse(position, row));
    keywords.map(|keyword| (keyword.name, keyword)).collect()
});

pub fn find(name: &str) -> Option<&'static Keyword> {
    KEYWORDS.get(name)
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("keywords.txt").lines().filter(|row| !row.starts_with('#'))
}

fn parse(position: usize, row: &'static str) -> Option<Keyword> {
    let (name, rest) = row.split_once("  ")?;
    let mut columns = rest.split_whitespace();
    let (arguments, group) = (columns.next()?, columns.next());
    let syntax = Syntax::deserialize(Value::from(arguments.trim_end_matches('+'))).ok()?;
    Some(Keyword { name, position, syntax, repeats: arguments.ends_with('+'), group })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_unique() {
        assert_eq!(KEYWORDS.len(), rows().count());
    }
}
