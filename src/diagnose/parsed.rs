//! A candidate whose config and variables are parsed once, for every explanation and lint.

use std::cell::OnceCell;
use std::path::Path;

use super::config::{Config, Environment, Line};
use super::redact::Secrets;
use super::text::one_line;
use super::volumes::{mounted_files, name_in_bundle};
use crate::api::Culprit;
use crate::candidate::{Bundle, Candidate, Content, Setting};

pub struct ParsedCandidate<'a> {
    pub bundle: &'a Bundle,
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
    /// For a file outside the bundle, the object behind its volume.
    pub mounted_from: Option<Culprit>,
}

impl<'a> ParsedCandidate<'a> {
    pub fn new(bundle: &'a Bundle, setting: &'a Setting) -> Self {
        let config = Config::of(bundle);
        let env = Environment::given(&setting.env).with_config(&config);
        Self { bundle, setting, config, env, secrets: OnceCell::new() }
    }

    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| Secrets::of(self.bundle, self.setting, &self.config, &self.env))
    }

    /// Text from the input, fit for a message.
    pub fn show(&self, text: &str) -> String {
        one_line(&self.secrets().scrub(text, &[]))
    }

    /// The label of a line's section, fit for a message.
    pub fn section_label(&self, line: &Line) -> Option<String> {
        self.config.section_of(line).map(|section| self.show(&section.label()))
    }

    pub fn file(&self, path: &str) -> Option<File<'a>> {
        let bundled = name_in_bundle(path).and_then(|name| {
            Some(File { content: self.bundle.get(&name)?, name, mounted_from: None })
        });
        bundled.or_else(|| self.mounted(path))
    }

    /// The file at a path, or the files of the bundle's folder there.
    pub fn files(&self, path: &str) -> Vec<File<'a>> {
        if let Some(file) = self.file(path) {
            return vec![file];
        }
        let Some(folder) = name_in_bundle(path).filter(|_| !path.is_empty()) else { return vec![] };
        let is_inside = |name: &&String| name.rsplit_once('/').map_or("", |at| at.0) == folder;
        self.bundle.files().keys().filter(is_inside).filter_map(|name| self.file(name)).collect()
    }

    fn mounted(&self, path: &str) -> Option<File<'a>> {
        self.setting.pod.volume_mounts.iter().find_map(|mount| {
            let below = Path::new(path).strip_prefix(&mount.mount_path).ok()?;
            let file =
                mounted_files(self.setting, mount).find(|file| below == Path::new(&file.path))?;
            Some(File {
                name: path.to_owned(),
                content: file.content,
                mounted_from: Some(file.object),
            })
        })
    }
}

/// Redacts a text from Kubernetes or a container runtime. Digests and generated names stay.
pub fn redact(text: &str, candidate: &Candidate) -> String {
    ParsedCandidate::new(candidate.bundle(), candidate.setting()).secrets().scrub_known(text)
}
