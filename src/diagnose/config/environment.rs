//! The variables that a config can read.

use std::collections::BTreeMap;

use regex::{Captures, Regex};

use super::{Config, Word};
use crate::candidate::EnvValue;

#[derive(Clone, PartialEq)]
pub enum Value {
    Plain(String),
    /// From a Secret, in whole or in part.
    Secret(String),
    /// Set, to something that only the running Pod knows.
    Unknown,
}

/// What all values may total once they are expanded. By default, Linux starts no program with more.
pub const VARIABLES_LIMIT: usize = 2 * 1024 * 1024;

pub struct Environment(BTreeMap<String, Value>);

impl Environment {
    /// What the process starts with, as the kubelet expands it.
    pub fn given(env: &BTreeMap<String, EnvValue>) -> Self {
        let value = |value: &EnvValue| match value {
            EnvValue::Text(text) => expand_references(text, env),
            EnvValue::Secret(content) => Value::Secret(content.text().into_owned()),
            EnvValue::FromPod(_) => Value::Unknown,
        };
        Self(env.iter().map(|(name, given)| (name.clone(), value(given))).collect())
    }

    /// With what the config's own `setenv` and `presetenv` add.
    pub fn with_config(mut self, config: &Config) -> Self {
        self.apply(config);
        self
    }

    /// Why the config's variables are too large to check, if they are.
    pub fn excess_in(mut self, config: &Config) -> Option<String> {
        self.apply(config).map(|name| too_large(&name))
    }

    /// Returns the first variable that passes the limit. From there on, all values are unknown.
    fn apply(&mut self, config: &Config) -> Option<String> {
        let (mut total, mut excess) = (0usize, None);
        for line in config.lines_in(&["global"]) {
            let [keyword, name, word, ..] = line.words.as_slice() else { continue };
            let is_new = !self.0.contains_key(&name.text);
            if keyword.text == "setenv" || (keyword.text == "presetenv" && is_new) {
                total = total.saturating_add(self.size_of(word));
                if total > VARIABLES_LIMIT {
                    excess.get_or_insert_with(|| name.text.clone());
                }
                let is_known = excess.is_none() && !line.conditional;
                let known = is_known.then(|| self.expand(word)).flatten();
                let kind = if self.is_secret(word) { Value::Secret } else { Value::Plain };
                self.0.insert(name.text.clone(), known.map_or(Value::Unknown, kind));
            }
        }
        excess
    }

    /// At most this many bytes, once its variables are expanded.
    fn size_of(&self, word: &Word) -> usize {
        let values = word.variables.iter().filter_map(|it| self.get(&it.name)?.text());
        word.text.len() + values.map(str::len).sum::<usize>()
    }

    /// `None` for a variable that nothing sets.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).or_else(|| is_provided(name).then_some(&Value::Unknown))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    /// The word as HAProxy reads it, if that can be known.
    pub fn expand(&self, word: &Word) -> Option<String> {
        if self.size_of(word) > VARIABLES_LIMIT {
            return None;
        }
        word.variables.iter().try_fold(word.text.clone(), |text, variable| {
            let value = match self.get(&variable.name) {
                Some(value) => value.text()?,
                None => variable.default.as_deref().unwrap_or_default(),
            };
            Some(text.replacen(&format!("${{{}}}", variable.name), value, 1))
        })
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

/// At most this many bytes, once the kubelet has put in the secret variables that it refers to.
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

/// Set by HAProxy, the official image, the runtime or the kubelet's service links.
fn is_provided(name: &str) -> bool {
    regex!(
        r"(?x)^( \.\w+ | HOSTNAME | HOME | PATH
        | HAPROXY_(LOCALPEER|CFGFILES|MWORKER|CLI|MASTER_CLI|STARTUP_VERSION|BRANCH|VERSION|\w+_FMT)
        | \w+_SERVICE_(HOST|PORT\w*) | \w+_PORT_\d+_(TCP|UDP)\w* | KUBERNETES_PORT )$"
    )
    .is_match(name)
}
