//! A candidate whose config and variables are parsed once, for every explanation and lint.

use std::cell::OnceCell;

use super::config::{Config, Environment, Line, Word};
use super::files::Files;
use super::redact::{REDACTED, Secrets, replace_whole};
use super::silence::{Silenced, silenced};
use super::text::one_line;
use crate::candidate::{Bundle, Candidate, Content, EnvValue, Setting};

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

/// Redacts a text from Kubernetes or a container runtime: every such text about a check passes
/// through here. Digests and generated names stay.
pub fn redact(text: &str, candidate: &Candidate) -> String {
    // Go writes a control character as an escape, which would join it to the word after it. But
    // a value may hold what looks like an escape, so the text is searched in both forms.
    let parsed = ParsedCandidate::of(candidate);
    let clean = |text: &str| without_variables(&parsed.secrets().scrub_known(text), parsed.setting);
    let escape = regex!(r"\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[abfnrtv])");
    clean(&escape.replace_all(&clean(text), " "))
}

/// A runtime quotes whole values, so even a short or common word of one must go.
fn without_variables(text: &str, setting: &Setting) -> String {
    let mut text = text.to_owned();
    for value in setting.env.values() {
        let EnvValue::Secret(content) = value else { continue };
        let value = content.text();
        let pieces = value.split(|c: char| c.is_control() || c == '"' || c == '\\').map(str::trim);
        for piece in pieces.filter(|piece| piece.contains(char::is_alphanumeric)) {
            text = replace_whole(&text, piece, REDACTED);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_variable_is_left_in_a_runtimes_error() {
        for (value, quoted, expected) in [
            (
                "ab\0cd",
                r#"env "V=ab\x00cd": nul byte"#,
                r#"env "V=<redacted> <redacted>": nul byte"#,
            ),
            ("/etc/ssl", "SubPath `/etc/ssl` is absolute", "SubPath `<redacted>` is absolute"),
            (r"/Kq\tZ9w\bX7p", r"`/Kq\tZ9w\bX7p`", "`${V}`"),
            ("abc", "no abcd here", "no abcd here"),
        ] {
            let mut setting = Setting::new("haproxy:3.0");
            setting.env.insert("V".into(), EnvValue::Secret(value.into()));
            assert_eq!(redact(quoted, &Candidate::new(Bundle::default(), setting)), expected);
        }
    }
}
