//! The lines of `global`, kept in the operator's order and spelling.

use std::collections::BTreeMap;

use super::keywords::{self, Keyword, Syntax};
use super::validation::{SHARDS, problem};
use super::values::{bytes, with_suffix};
use crate::render::Error;
use crate::render::scope::Scope;

pub const FIELD: &str = "additionalParameters";

/// The lines of each keyword, by the keyword's position in keywords.txt.
#[derive(Default)]
pub struct Lines(BTreeMap<usize, (&'static Keyword, Vec<String>)>);

impl Lines {
    pub fn set(&mut self, name: &str, arguments: &str) {
        let keyword = keywords::find(name);
        debug_assert!(keyword.is_some(), "keywords.txt lacks {name}");
        let Some(keyword) = keyword else { return };
        let (_, lines) = self.0.entry(keyword.position).or_insert((keyword, Vec::new()));
        if !keyword.repeats {
            lines.clear();
        }
        let separator = if arguments.is_empty() { "" } else { " " };
        lines.push(format!("{name}{separator}{arguments}"));
    }

    /// Sets a line, unless the text is empty.
    pub fn text(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.set(name, text);
        }
    }

    pub fn number(&mut self, name: &str, number: Option<i64>) {
        match (keywords::find(name).map(|keyword| keyword.syntax), number) {
            (_, None) => {}
            (Some(Syntax::Count), Some(0)) => self.remove(name),
            // A size that must not be 0 stays, to be refused.
            (Some(Syntax::Size), Some(0)) if problem(name, "0").is_none() => self.remove(name),
            (Some(Syntax::Size), Some(bytes)) => self.set(name, &with_suffix(bytes)),
            (_, Some(number)) => self.set(name, &number.to_string()),
        }
    }

    /// Drops the lines of `additionalParameters` whose place the field `group` takes.
    pub fn replace_group(&mut self, group: &str, at: &Scope) {
        for (_, (keyword, _)) in self.0.extract_if(.., |_, (it, _)| it.group == Some(group)) {
            let problem = format!("`{}` is dropped, because `{group}` is set", keyword.name);
            at.warn(FIELD, &problem);
        }
    }

    /// The library refuses a bad `SHARDS` line as it reads it, even if a field then replaces it.
    pub fn check_as_read(&self, at: &Scope) -> Result<(), Error> {
        check(self.iter().filter(|(keyword, _)| *keyword == SHARDS), at)
    }

    /// It refuses any other bad line only if the Instance's fields have not replaced that line.
    pub fn check_as_written(&self, at: &Scope) -> Result<(), Error> {
        let number = |name: &str| bytes(self.iter().find(|(keyword, _)| *keyword == name)?.1);
        let delays = number("ocsp-update.mindelay").zip(number("ocsp-update.maxdelay"));
        let problem = "`ocsp-update.maxdelay` must not be below `ocsp-update.mindelay`";
        at.require(delays.is_none_or(|(min, max)| min <= max), FIELD, problem)?;
        check(self.iter(), at)
    }

    /// Each line's keyword and arguments.
    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.values().flat_map(|(keyword, lines)| {
            lines.iter().map(|line| (keyword.name, line[keyword.name.len()..].trim_start()))
        })
    }

    pub fn into_sorted(self) -> Vec<String> {
        self.0.into_values().flat_map(|(_, lines)| lines).collect()
    }

    fn remove(&mut self, name: &str) {
        self.0.retain(|_, (keyword, _)| keyword.name != name);
    }
}

fn check<'a>(mut lines: impl Iterator<Item = (&'a str, &'a str)>, at: &Scope) -> Result<(), Error> {
    let problem = lines.find_map(|(keyword, arguments)| problem(keyword, arguments));
    problem.map_or(Ok(()), |problem| Err(at.refuse(FIELD, &problem)))
}
