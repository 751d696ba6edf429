//! An index of what is secret in one candidate.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use regex::Captures;

use super::file::credential_files;
use super::roles::{Role, roles};
use super::shape::{self, REDACTED, atoms};
use crate::candidate::{Bundle, Setting};
use crate::diagnose::config::{Config, Environment, Line, Value};
use crate::diagnose::files::Files;
use crate::diagnose::pem;

/// Shorter atoms match by chance, so they are hidden only in a message about their own line.
pub(super) const SHORTEST_ATOM: usize = 4;
pub(super) const LONGEST_TEXT: usize = 8192;

/// Atoms are in lower case, as HAProxy lowers some of what it echoes.
#[derive(Default)]
pub struct Secrets {
    /// Whole secret values, each with its replacement, longest first.
    pub(super) values: Vec<(String, String)>,
    pub(super) hidden: BTreeSet<String>,
    /// All of `hidden`, to search for pieces.
    pub(super) haystack: String,
    /// Atoms of config lines that came from a Secret. Only those like a keyword are shown.
    pub(super) doubtful: HashSet<String>,
    /// Names of sections, servers and files. They are shown even if a secret contains them.
    pub(super) public: HashSet<String>,
    credential_files: BTreeSet<String>,
    /// The files that have keywords: the configs, their crt-lists and their SPOE files.
    config_files: BTreeSet<String>,
}

impl Secrets {
    pub fn of(files: &Files, setting: &Setting, config: &Config, env: &Environment) -> Self {
        let (bundle, credential_files) = (&files.bundle, credential_files(files, config));
        let lists = config.binds().flat_map(|line| line.values("crt-list"));
        let lists = lists.chain(config.spoe_filters().map(|(_, path)| path));
        let lists = lists.filter_map(|list| files.name_at(&list.text)).map(String::from);
        let config_files = lists.chain(files.configs.clone()).collect();
        let mut secrets = Self { credential_files, config_files, ..Self::default() };
        secrets.publish(&files.home);
        files.paths().for_each(|(path, _)| secrets.publish(path));
        setting.config_files.iter().for_each(|path| secrets.publish(path));
        secrets.publish(&setting.image);
        for (name, content) in bundle.files() {
            secrets.publish(name);
            secrets.index_file(name, &content.text(), bundle);
        }
        for (key, content) in &setting.mounted {
            secrets.publish(key);
            let is_config = files.configs.iter().any(|name| bundle.get(name) == Some(content));
            if key.starts_with("Secret/") && !is_config {
                secrets.hide_value(&content.text(), REDACTED);
            }
        }
        for (name, value) in env.iter() {
            secrets.publish(name);
            if let Some(text) = sensitive(name, value) {
                secrets.hide_value(text, &format!("${{{name}}}"));
            }
        }
        let values = std::mem::take(&mut secrets.values).into_iter();
        let is_telling =
            |value: &str| value.len() >= 12 || atoms(value).any(|a| !secrets.is_known(a));
        let mut values: Vec<_> = values.filter(|(value, _)| is_telling(value)).collect();
        values.sort_by_key(|(value, _)| Reverse(value.len()));
        Self { values, ..secrets }
    }

    pub(super) fn is_known(&self, atom: &str) -> bool {
        shape::is_vocabulary(atom) || self.public.contains(&atom.to_lowercase())
    }

    pub fn is_credential_file(&self, file: &str) -> bool {
        self.credential_files.contains(file)
    }

    fn index_file(&mut self, name: &str, text: &str, bundle: &Bundle) {
        let pasted = pem::lines_of_blocks(text);
        let is_config = self.config_files.contains(name);
        for (number, raw) in (1..).zip(text.lines()) {
            let from_secret = bundle.source_map.is_secret(name, number);
            if pasted.contains(&number) {
                self.hide(raw);
            } else if is_config {
                self.index_line(&Line::parse(number, raw), from_secret);
            } else if from_secret || self.is_credential_file(name) {
                self.hide(raw);
            } else if name.ends_with(".lua")
                && shape::mentions_credentials(raw)
                && !raw.contains("require")
            {
                raw.split(['"', '\''])
                    .skip(1)
                    .step_by(2)
                    .for_each(|text| self.hide_value(text, REDACTED));
            }
            if name.ends_with(".lua") {
                let modules = regex!(r#"require\W{1,3}([\w.-]+)"#).captures_iter(raw);
                modules.for_each(|module| self.publish(&module[1]));
            }
        }
    }

    fn index_line(&mut self, line: &Line, from_secret: bool) {
        for (word, role) in line.words.iter().zip(roles(line)) {
            for used in &word.variables {
                let is_guarded = from_secret || role == Role::Credential;
                if is_guarded
                    && !shape::is_meant_as_variable(&used.name, &line.raw[word.span.clone()])
                {
                    self.hide(&used.name);
                } else {
                    self.publish(&used.name);
                }
            }
            let defaults = word.variables.iter().filter_map(|used| used.default.as_deref());
            for text in defaults.chain([word.text.as_str()]) {
                match role {
                    Role::Credential => self.hide(text),
                    Role::Name if !(from_secret && shape::contains_token(text)) => {
                        self.publish(text)
                    }
                    _ if from_secret => self.doubtful.extend(atoms(text).map(str::to_lowercase)),
                    _ => {}
                }
            }
        }
    }

    fn publish(&mut self, text: &str) {
        self.public.extend(atoms(text).map(str::to_lowercase));
    }

    fn hide(&mut self, text: &str) {
        for atom in atoms(text).filter(|atom| atom.len() >= SHORTEST_ATOM).map(str::to_lowercase) {
            if !self.hidden.contains(&atom) {
                self.haystack.extend([atom.as_str(), " "]);
                self.hidden.insert(atom);
            }
        }
    }

    fn hide_value(&mut self, value: &str, stand_in: &str) {
        self.hide(value);
        if (SHORTEST_ATOM..LONGEST_TEXT).contains(&value.trim().len()) {
            self.values.push((value.trim().to_owned(), stand_in.to_owned()));
            // As the converter `url_enc` writes it.
            let escape = |found: &Captures| {
                String::from_iter(found[0].bytes().map(|it| format!("%{it:02X}")))
            };
            if let Cow::Owned(encoded) =
                regex!(r"[^A-Za-z0-9._~-]").replace_all(value.trim(), escape)
            {
                self.values.push((encoded, stand_in.to_owned()));
            }
        }
    }

    /// The words of these lines that a message about them must not echo, however short or plain.
    pub fn words_at<'a>(
        &self,
        lines: impl Iterator<Item = (&'a str, u32)>,
        bundle: &Bundle,
        env: &Environment,
    ) -> Vec<String> {
        let mut words = Vec::new();
        for (name, number) in lines.take(8) {
            let text = bundle.get(name).map(|content| content.text()).unwrap_or_default();
            let raw = text.lines().nth(number.saturating_sub(1) as usize).unwrap_or_default();
            if self.config_files.contains(name) {
                let line = Line::parse(number, raw);
                for (word, role) in line.words.iter().zip(roles(&line)) {
                    let values = word.variables.iter().map(|used| &used.name);
                    let values = values.filter_map(|name| sensitive(name, env.get(name)?));
                    words.extend(values.map(String::from));
                    words.extend((role == Role::Credential).then(|| word.text.clone()));
                }
            } else if !name.ends_with(".lua") {
                words.extend(raw.split_whitespace().map(String::from));
            }
        }
        words.iter().flat_map(|word| word.split_whitespace()).map(str::to_lowercase).collect()
    }
}

/// The value, if it must be hidden. A plain variable is shown only as an address, path or number.
fn sensitive<'a>(name: &str, value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Plain(text) if shape::is_locator(text) && !shape::mentions_credentials(name) => None,
        _ => value.text(),
    }
}
