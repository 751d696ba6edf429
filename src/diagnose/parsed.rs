//! A candidate whose config and variables are parsed once, for every explanation and lint.

use std::cell::OnceCell;

use super::config::{Config, Environment, Line};
use super::files::Files;
use super::redact::Secrets;
use super::text::one_line;
use crate::candidate::{Bundle, Candidate, Content, Setting};

pub struct ParsedCandidate<'a> {
    pub files: Files,
    pub setting: &'a Setting,
    pub config: Config,
    pub env: Environment,
    secrets: OnceCell<Secrets>,
}

/// A file that the config names.
#[derive(Clone)]
pub struct File<'a> {
    /// Its name in the bundle, or else its path.
    pub name: String,
    pub content: &'a Content,
}

impl<'a> ParsedCandidate<'a> {
    pub fn new(bundle: &Bundle, setting: &'a Setting) -> Self {
        let files = Files::new(bundle, setting);
        let config = Config::of_files(&files);
        let env = Environment::given(&setting.env).with_config(&config);
        Self { files, setting, config, env, secrets: OnceCell::new() }
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(&self.files, self.setting, &self.config, &self.env))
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

    pub fn named(&self, name: &str) -> Option<File<'_>> {
        Some(File { name: name.to_owned(), content: self.files.bundle.get(name)? })
    }

    /// The file at a path, or the files of the folder there.
    pub fn files_at(&self, path: &str) -> Vec<File<'_>> {
        let inside = self.files.in_folder(path).filter(|_| !path.is_empty());
        self.file(path).into_iter().chain(inside.filter_map(|(_, name)| self.named(name))).collect()
    }
}

/// Redacts a text from Kubernetes or a container runtime. Digests and generated names stay.
pub fn redact(text: &str, candidate: &Candidate) -> String {
    ParsedCandidate::new(candidate.bundle(), candidate.setting()).secrets().scrub_known(text)
}
