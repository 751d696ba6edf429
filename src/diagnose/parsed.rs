//! A candidate whose config and variables are parsed once, for every explanation and lint.

use std::cell::OnceCell;

use super::config::{Config, Environment, Line, Word};
use super::files::Files;
use super::redact::Secrets;
use super::silence::{Silenced, silenced};
use super::text::one_line;
use crate::candidate::{Bundle, Candidate, Content, Setting};

pub struct ParsedCandidate<'a> {
    pub files: Files,
    pub setting: &'a Setting,
    pub config: Config,
    pub env: Environment,
    secrets: OnceCell<Secrets>,
    silenced: OnceCell<Silenced>,
}

/// A file that the config names.
#[derive(Clone)]
pub struct File<'a> {
    /// Its name in the bundle, or else its path.
    pub name: String,
    pub content: &'a Content,
}

impl File<'_> {
    /// The entries of a map or list with their line numbers, as HAProxy reads them.
    pub fn entries(&self) -> Vec<(u32, String)> {
        let text = self.content.text();
        let entries = (1..).zip(text.lines().map(|line| line.trim_start_matches([' ', '\t'])));
        let entries = entries.filter(|(_, entry)| !entry.is_empty() && !entry.starts_with('#'));
        entries.map(|(number, entry)| (number, entry.to_owned())).collect()
    }
}

/// Splits an entry of a map. The value is empty if the entry has none.
pub fn key_and_value(entry: &str) -> (&str, &str) {
    entry.split_once([' ', '\t']).map_or((entry, ""), |(key, value)| (key, value.trim()))
}

impl<'a> ParsedCandidate<'a> {
    pub fn new(bundle: &Bundle, setting: &'a Setting) -> Self {
        let files = Files::new(bundle, setting);
        let config = Config::of_files(&files);
        let env = Environment::given(&setting.env).with_config(&config);
        Self { files, setting, config, env, secrets: OnceCell::new(), silenced: OnceCell::new() }
    }

    pub fn of(candidate: &'a Candidate) -> Self {
        Self::new(candidate.bundle(), candidate.setting())
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(&self.files, self.setting, &self.config, &self.env))
    }

    pub fn silences(&self, file: &str, line: u32, code: &str) -> bool {
        let all = self.silenced.get_or_init(|| silenced(&self.files));
        all.contains(&(file.to_owned(), line, code.to_owned()))
    }

    /// Text from the input, fit for a message.
    pub fn show(&self, text: &str) -> String {
        one_line(&self.secrets().scrub(text, &[]))
    }

    /// The label of a line's section, fit for a message.
    pub fn section_label(&self, line: &Line) -> Option<String> {
        self.config.section_of(line).map(|section| self.show(&section.label()))
    }

    pub fn file(&self, path: &str) -> Option<File<'_>> {
        self.named(self.files.name_at(path)?)
    }

    /// The file whose path a word of the config gives.
    pub fn file_of(&self, path: &Word) -> Option<File<'_>> {
        self.file(&self.env.expand(path)?)
    }

    pub fn named(&self, name: &str) -> Option<File<'_>> {
        Some(File { name: name.to_owned(), content: self.files.bundle.get(name)? })
    }

    /// The file at a path, or the files of the folder there.
    pub fn files_at(&self, path: &str) -> Vec<File<'_>> {
        let inside = self.files.in_folder(path).filter(|_| !path.is_empty());
        self.file(path).into_iter().chain(inside.filter_map(|(_, name)| self.named(name))).collect()
    }
}
