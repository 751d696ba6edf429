//! The variables that a config can read.

use std::collections::BTreeMap;

use regex::{Captures, Regex};

use super::words::Variable;
use super::{Config, Line, Word, split};
use crate::candidate::EnvValue;

#[derive(Clone, PartialEq)]
pub enum Value {
    Plain(String),
    /// From a Secret, in whole or in part.
    Secret(String),
    /// Set, to something that only the running Pod knows.
    Unknown,
}

/// The most bytes that all values may have once they are expanded. By default, Linux refuses to
/// start a program with a larger environment.
pub const VARIABLES_LIMIT: usize = 2 * 1024 * 1024;

/// What the uses of variables may add to a config.
const USES_LIMIT: usize = 16 * 1024 * 1024;

pub struct Environment {
    values: BTreeMap<String, Value>,
    /// The most that a variable may hold, where a `setenv` under `.if` leaves its value unknown.
    sizes: BTreeMap<String, usize>,
}

impl Environment {
    /// What the process starts with, as the kubelet expands it.
    pub fn given(env: &BTreeMap<String, EnvValue>) -> Self {
        let value = |value: &EnvValue| match value {
            EnvValue::Text(text) => expand_references(text, env),
            EnvValue::Secret(content) => Value::Secret(content.text().into_owned()),
            EnvValue::FromPod(_) => Value::Unknown,
        };
        let values = env.iter().map(|(name, given)| (name.clone(), value(given))).collect();
        Self { values, sizes: BTreeMap::new() }
    }

    /// The variables whose values we know.
    pub(crate) fn known(&self) -> BTreeMap<String, String> {
        self.iter()
            .filter_map(|(name, value)| Some((name.clone(), value.text()?.to_owned())))
            .collect()
    }

    /// With what the config's own `setenv` and `presetenv` add.
    pub fn with_config(mut self, config: &Config) -> Self {
        self.apply(config);
        self
    }

    /// Why the config's variables are too large to check, if they are.
    pub fn excess_in(mut self, config: &Config) -> Option<String> {
        self.apply(config)
    }

    /// Applies each `setenv` and `presetenv`. If a variable exceeds a limit, it returns why, and
    /// marks all values as unknown.
    fn apply(&mut self, config: &Config) -> Option<String> {
        let (mut set, mut used) = (0, 0);
        let excess = config.lines.iter().find_map(|line| {
            if let Some((name, word)) = self.assignment(config, line) {
                set += self.size_of(word);
                if set > VARIABLES_LIMIT {
                    return Some(too_large(name));
                }
                self.set(name, word, line.conditional);
                return None;
            }
            let mut uses = line.variables();
            let Variable { name, .. } = uses.find(|variable| {
                used += self.size(&variable.name);
                used > USES_LIMIT
            })?;
            Some(format!("with {name}, the config expands by more than {USES_LIMIT} bytes"))
        })?;
        self.values.values_mut().for_each(|value| *value = Value::Unknown);
        Some(excess)
    }

    /// The name and the value of a `setenv` or `presetenv` that takes effect.
    fn assignment<'a>(&self, config: &Config, line: &'a Line) -> Option<(&'a str, &'a Word)> {
        let [keyword, name, word, ..] = line.words.as_slice() else { return None };
        let is_new = || !self.values.contains_key(&name.text);
        let sets = keyword.text == "setenv" || (keyword.text == "presetenv" && is_new());
        (sets && config.section_of(line)?.kind == "global").then_some((&name.text, word))
    }

    fn set(&mut self, name: &str, word: &Word, is_conditional: bool) {
        let size = self.size_of(word).max(if is_conditional { self.size(name) } else { 0 });
        let known = self.expand(word).filter(|_| !is_conditional);
        let kind = if self.is_secret(word) { Value::Secret } else { Value::Plain };
        self.sizes.insert(name.to_owned(), size);
        self.values.insert(name.to_owned(), known.map_or(Value::Unknown, kind));
    }

    fn size(&self, name: &str) -> usize {
        let known = self.values.get(name).and_then(Value::text).map(str::len);
        known.or_else(|| self.sizes.get(name).copied()).unwrap_or(0)
    }

    /// An upper bound of the size of a word, once its variables are expanded.
    fn size_of(&self, word: &Word) -> usize {
        word.text.len() + word.variables.iter().map(|it| self.size(&it.name)).sum::<usize>()
    }

    /// `None` for a variable that nothing sets.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name).or_else(|| is_provided(name).then_some(&Value::Unknown))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.values.iter()
    }

    /// The word as HAProxy reads it, if that can be known.
    pub fn expand(&self, word: &Word) -> Option<String> {
        if self.size_of(word) > VARIABLES_LIMIT {
            return None;
        }
        let (mut expanded, mut rest) = (String::new(), word.text.as_str());
        for variable in &word.variables {
            let (before, after) = rest.split_once(&format!("${{{}}}", variable.name))?;
            let value = match self.get(&variable.name) {
                Some(value) => value.text()?,
                None => variable.default.as_deref().unwrap_or_default(),
            };
            expanded.extend([before, value]);
            rest = after;
        }
        Some(expanded + rest)
    }

    /// In an address, HAProxy also expands a variable that stands outside double quotes.
    pub(crate) fn expand_address(&self, word: &Word) -> Option<String> {
        let once = self.expand(word)?;
        match once.contains('$') {
            true => self.expand(split(&format!("\"{once}\"")).0.first()?),
            false => Some(once),
        }
    }

    pub fn is_secret(&self, word: &Word) -> bool {
        word.variables.iter().any(|used| matches!(self.get(&used.name), Some(Value::Secret(_))))
    }
}

impl Value {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Plain(text) | Self::Secret(text) => Some(text),
            Self::Unknown => None,
        }
    }
}

pub fn too_large(name: &str) -> String {
    format!("with {name}, the variables expand to more than the limit of {VARIABLES_LIMIT} bytes")
}

/// An upper bound of the size of a value, once the kubelet has put in the secret variables that it
/// refers to.
pub fn expanded_size(value: &EnvValue, env: &BTreeMap<String, EnvValue>) -> usize {
    let secret = |found: Captures| match env.get(found.get(1)?.as_str())? {
        EnvValue::Secret(content) => Some(content.bytes().len()),
        _ => None,
    };
    match value {
        EnvValue::Text(text) => {
            text.len() + kubelet_reference().captures_iter(text).filter_map(secret).sum::<usize>()
        }
        EnvValue::Secret(content) => content.bytes().len(),
        EnvValue::FromPod(_) => 0,
    }
}

/// `$(NAME)`, or the `$$` that escapes it.
pub fn kubelet_reference() -> &'static Regex {
    regex!(r"\$\$|\$\(([^()]+)\)")
}

fn expand_references(text: &str, env: &BTreeMap<String, EnvValue>) -> Value {
    let (mut secret, mut unknown) = (false, false);
    let expanded = kubelet_reference().replace_all(text, |found: &Captures| {
        let Some(name) = found.get(1) else { return "$".to_owned() };
        match env.get(name.as_str()) {
            Some(EnvValue::Secret(content)) => {
                secret = true;
                content.text().into_owned()
            }
            other => {
                unknown |= matches!(other, Some(EnvValue::FromPod(_)));
                found[0].to_owned()
            }
        }
    });
    match (unknown, secret) {
        (true, _) => Value::Unknown,
        (_, true) => Value::Secret(expanded.into_owned()),
        _ => Value::Plain(expanded.into_owned()),
    }
}

/// Whether HAProxy, the official image, the runtime or the kubelet's service links set this
/// variable.
fn is_provided(name: &str) -> bool {
    regex!(
        r"(?x)^( \.\w+ | HOSTNAME | HOME | PATH
        | HAPROXY_(LOCALPEER|CFGFILES|MWORKER|CLI|MASTER_CLI|STARTUP_VERSION|BRANCH|VERSION|\w+_FMT)
        | \w+_SERVICE_(HOST|PORT\w*) | \w+_PORT_\d+_(TCP|UDP)\w* | KUBERNETES_PORT )$"
    )
    .is_match(name)
}
