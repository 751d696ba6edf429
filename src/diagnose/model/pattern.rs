//! The patterns that an ACL compares a sample with.

use super::method::Method;
use super::sample::Sample;
use crate::diagnose::config::{Line, Word};
use crate::diagnose::parsed::{File, ParsedCandidate};

#[derive(Clone)]
pub struct Pattern {
    pub text: String,
    /// Whether a variable gave it. Its text is then never shown.
    pub is_variable: bool,
}

/// One `acl` line, or what stands between two braces.
pub struct Test<'a> {
    pub line: &'a Line,
    pub sample: Sample,
    pub method: Method,
    pub ignores_case: bool,
    pub patterns: Vec<Pattern>,
    /// The pattern files after `-f`.
    pub files: Vec<File<'a>>,
    /// Whether it may match more than `patterns`: it has a pattern file, which can change while
    /// HAProxy runs, or an unknown variable.
    pub may_have_more: bool,
    /// The flags and patterns, to compare two tests of any method.
    pub spelling: Vec<String>,
}

impl<'a> Test<'a> {
    /// `words` start with the sample.
    pub(super) fn parse(line: &'a Line, words: &[Word], parsed: &'a ParsedCandidate) -> Self {
        let text = |word: &Word| parsed.env.expand(word).unwrap_or_else(|| word.text.clone());
        let (sample, method) = Sample::parse(&words.first().map(text).unwrap_or_default());
        let rest = words.get(1..).unwrap_or_default();
        let mut test = Self {
            line,
            sample,
            method,
            ignores_case: false,
            patterns: Vec::new(),
            files: Vec::new(),
            may_have_more: false,
            spelling: rest.iter().map(text).collect(),
        };
        let (mut rest, mut is_map) = (rest.iter().peekable(), false);
        while let Some(flag) = rest.next_if(|word| word.text.starts_with('-')) {
            match flag.text.as_str() {
                "--" => break,
                "-i" => test.ignores_case = true,
                "-M" => is_map = true,
                "-m" => {
                    let named = rest.next().and_then(|word| Method::named(&word.text));
                    test.method = named.unwrap_or(Method::Other);
                }
                "-f" | "-u" => {
                    test.may_have_more = true;
                    let path = rest.next().map(text).filter(|_| flag.text == "-f" && !is_map);
                    test.files.extend(path.and_then(|path| parsed.file(&path)));
                }
                _ => {}
            }
        }
        for word in rest {
            let is_variable = !word.variables.is_empty();
            match parsed.env.expand(word).filter(|_| word.variables.iter().all(|it| !it.is_list)) {
                Some(text) if !text.is_empty() => test.patterns.push(Pattern { text, is_variable }),
                _ => test.may_have_more = true,
            }
        }
        test
    }

    /// Whether it holds where the fetch gives this text. `None` if we can't tell.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let value = self.sample.convert(text);
        let each =
            self.patterns.iter().map(|it| self.method.matches(&it.text, &value, self.ignores_case));
        any(each.chain(self.may_have_more.then_some(None)))
    }

    /// Whether it holds for all that this pattern of `other` matches.
    pub(super) fn covers(&self, other: &Self, pattern: &str) -> bool {
        use Method::{Address, Directory, Domain, Exact, Prefix, Substring, Suffix};
        let has_no_letters = !pattern.contains(char::is_alphabetic);
        let is_wide_enough = self.ignores_case || !other.ignores_case || has_no_letters;
        let can_tell = match (self.method, other.method) {
            (Prefix, Prefix) | (Suffix, Suffix) | (Address, Address) => true,
            (Domain, Domain) | (Directory, Directory) => true,
            (Substring, Prefix | Suffix | Substring) => true,
            // A regular expression is only compared with itself: compiling each would take long.
            (own, Exact) => own.is_literal(),
            _ => false,
        };
        let covers = |own: &Pattern| match can_tell {
            true => self.method.matches(&own.text, pattern, self.ignores_case) == Some(true),
            false => self.method == other.method && own.text == pattern,
        };
        self.sample == other.sample
            && self.method != Method::Other
            && is_wide_enough
            && self.patterns.iter().any(covers)
    }
}

/// "Or", where `None` stands for unknown.
pub(super) fn any(values: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for value in values {
        match value {
            Some(true) => return value,
            None => result = None,
            Some(false) => {}
        }
    }
    result
}
