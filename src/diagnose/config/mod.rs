//! The outline of the config files: sections, lines and words.
//!
//! It judges nothing and never fails. HAProxy alone says what is valid.

mod environment;
mod words;

use std::ops::Range;
use std::sync::Arc;

pub use environment::{Environment, Value};
pub(crate) use environment::{VARIABLES_LIMIT, expanded_size, kubelet_reference, too_large};
use words::Variable;
pub(crate) use words::is_in;
pub use words::{Word, split};

use super::files::Files;
use crate::candidate::{Bundle, CONFIG_FILE, Candidate};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

pub const SECTION_KEYWORDS: &str = "global defaults frontend backend listen userlist peers \
    resolvers mailers cache program http-errors ring log-forward fcgi-app crt-store traces \
    log-profile acme healthcheck";

#[derive(Debug, Default)]
pub struct Config {
    /// The lines that have words, in order.
    pub lines: Vec<Line>,
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Line {
    /// From 1.
    pub number: u32,
    pub raw: String,
    pub words: Vec<Word>,
    /// The byte of `raw` where a comment starts.
    pub comment: Option<usize>,
    /// Whether it is inside `.if`, where HAProxy may skip it.
    pub conditional: bool,
    /// The name of its file.
    pub(crate) file: Arc<str>,
    section: Option<usize>,
}

#[derive(Debug)]
pub struct Section {
    pub kind: String,
    pub name: String,
    /// Indexes of `Config::lines`. The first is the heading.
    lines: Range<usize>,
}

impl Config {
    pub fn of(bundle: &Bundle) -> Self {
        bundle.get(CONFIG_FILE).map(|content| Self::parse(&content.text())).unwrap_or_default()
    }

    /// All the files that HAProxy gets with `-f`.
    pub(crate) fn of_candidate(candidate: &Candidate) -> Self {
        Self::of_files(&Files::new(candidate.bundle(), candidate.setting()))
    }

    pub(crate) fn of_files(files: &Files) -> Self {
        let mut config = Self::default();
        for name in &files.configs {
            config.add(name, &files.bundle.get(name).map(|it| it.text()).unwrap_or_default());
        }
        config
    }

    pub fn parse(text: &str) -> Self {
        let mut config = Self::default();
        config.add(CONFIG_FILE, text);
        config
    }

    /// Adds a file. A section never continues from one file into the next.
    fn add(&mut self, file: &str, text: &str) {
        let (file, mut depth, mut section) = (Arc::<str>::from(file), 0_usize, None);
        for (number, raw) in (1..).zip(text.lines()) {
            let line = Line::parse(number, raw);
            let index = self.lines.len();
            match line.keyword().trim_start_matches(BYTE_ORDER_MARK) {
                _ if line.words.is_empty() => continue,
                ".if" => depth += 1,
                ".endif" => depth = depth.saturating_sub(1),
                kind if is_in(SECTION_KEYWORDS, kind) => {
                    let (kind, name) = (kind.to_owned(), line.word(1).to_owned());
                    section = Some(self.sections.len());
                    self.sections.push(Section { kind, name, lines: index..index });
                }
                _ => {}
            }
            if let Some(section) = section {
                self.sections[section].lines.end = index + 1;
            }
            self.lines.push(Line { conditional: depth > 0, section, file: file.clone(), ..line });
        }
    }

    /// A line of the first file.
    pub fn line(&self, number: u32) -> Option<&Line> {
        self.line_in(&self.lines.first()?.file, number)
    }

    pub(crate) fn line_in(&self, file: &str, number: u32) -> Option<&Line> {
        let start = self.lines.iter().position(|line| *line.file == *file)?;
        let rest = &self.lines[start..];
        let own = &rest[..rest.partition_point(|line| Arc::ptr_eq(&line.file, &rest[0].file))];
        own.get(own.binary_search_by_key(&number, |line| line.number).ok()?)
    }

    pub fn section_of(&self, line: &Line) -> Option<&Section> {
        self.sections.get(line.section?)
    }

    /// The lines of a section, with its heading first.
    pub fn lines_of(&self, section: &Section) -> &[Line] {
        &self.lines[section.lines.clone()]
    }

    pub(crate) fn heading(&self, section: &Section) -> &Line {
        &self.lines[section.lines.start]
    }

    /// The lines of all sections of these kinds.
    pub fn lines_in<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Line> {
        let sections = self.sections.iter().filter(|section| kinds.contains(&&*section.kind));
        sections.flat_map(|section| self.lines_of(section))
    }

    pub fn global(&self, keyword: &str) -> Option<&Line> {
        self.lines_in(&["global"]).filter(|line| line.keyword() == keyword).last()
    }

    pub fn has_section(&self, kind: &str) -> bool {
        self.sections.iter().any(|section| section.kind == kind)
    }

    /// Each `filter spoe`, with the path of its file.
    pub(crate) fn spoe_filters(&self) -> impl Iterator<Item = (&Line, &Word)> {
        let lines = self.lines.iter().filter(|it| it.keyword() == "filter" && it.word(1) == "spoe");
        lines.filter_map(|line| Some((line, line.values("config").next()?)))
    }

    /// The lines that take traffic.
    pub fn binds(&self) -> impl Iterator<Item = &Line> {
        let lines = self.lines_in(&["frontend", "listen", "log-forward"]);
        lines.filter(|line| matches!(line.keyword(), "bind" | "dgram-bind"))
    }
}

impl Line {
    /// A line on its own, in no section.
    pub fn parse(number: u32, raw: &str) -> Self {
        let (words, comment) = split(raw);
        let (raw, file) = (raw.to_owned(), Arc::default());
        Self { number, raw, words, comment, conditional: false, file, section: None }
    }

    pub fn keyword(&self) -> &str {
        self.word(0)
    }

    /// The text of a word, or an empty text if the line has fewer words.
    pub fn word(&self, index: usize) -> &str {
        self.words.get(index).map_or("", |word| &word.text)
    }

    pub fn has(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.text == text)
    }

    /// The word after each use of an option.
    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a Word> {
        self.words.windows(2).filter(move |pair| pair[0].text == option).map(|pair| &pair[1])
    }

    /// Each use of a variable, in order.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.words.iter().flat_map(|word| &word.variables)
    }

    /// Whether a variable makes up a whole word after the address, and so may be any option.
    pub(crate) fn has_variable_options(&self) -> bool {
        let is_variable =
            |it: &Word| it.variables.iter().any(|used| it.text == format!("${{{}}}", used.name));
        let values = ["crt", "crt-list", "ca-file", "name", "port", "init-addr", "weight"];
        let start =
            if self.keyword() == "server" { 2 } else { usize::from(self.keyword() == "bind") };
        self.words
            .windows(2)
            .skip(start)
            .any(|it| is_variable(&it[1]) && !values.contains(&&*it[0].text))
    }

    /// Whether a `#` touches the last word. Its author then probably meant it as part of the value.
    pub fn is_cut_by_comment(&self) -> bool {
        self.words.last().is_some_and(|word| Some(word.span.end) == self.comment)
    }
}

impl Section {
    /// Such as `backend api`.
    pub fn label(&self) -> String {
        format!("{} {}", self.kind, self.name).trim_end().to_owned()
    }
}
