//! The variables that HAProxy will see, worked out as the kubelet and haproxy-reload-wrapper do.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{EnvFromSource, EnvVar, EnvVarSource};

use super::serving::HOST_ENV_FILE;
use super::snapshot::{BuildResult, View};
use super::{Error, Serving};
use crate::api::operator::{ENV_FILE, ENV_SEPARATOR};
use crate::api::{Kind, Reason};
use crate::candidate::{Bundle, CONFIG_DIR, Content, EnvValue};
use crate::diagnose::config::{VARIABLES_LIMIT, expanded_size, too_large};

type Env = BTreeMap<String, EnvValue>;

/// The size of the variables so far. Each can double the one before, so it is counted as they come.
#[derive(Default)]
struct Total(usize);

impl Total {
    fn add(&mut self, name: &str, size: usize) -> Result<(), Error> {
        self.0 = self.0.saturating_add(size);
        let refusal = || Error::new(Reason::BundleTooLarge, too_large(name));
        (self.0 <= VARIABLES_LIMIT).then_some(()).ok_or_else(refusal)
    }
}

pub(super) fn resolve(
    view: View,
    serving: &Serving,
    own: &[EnvVar],
    bundle: &Bundle,
) -> BuildResult<Env> {
    let (mut env, mut total) = (Env::new(), Total::default());
    for source in &serving.env_from {
        for (name, value) in all_keys(view, source)? {
            total.add(&name, name.len() + expanded_size(&value, &env))?;
            env.insert(name, value);
        }
    }
    let declared: BTreeSet<&str> = serving.env.iter().chain(own).map(|v| v.name.as_str()).collect();
    for variable in serving.env.iter().chain(own) {
        let value = match &variable.value_from {
            Some(source) => referenced(view, source)?,
            None => Some(expand(variable.value.as_deref().unwrap_or_default(), &env, &declared)),
        };
        if let Some(value) = value {
            total.add(&variable.name, expanded_size(&value, &env))?;
            env.insert(variable.name.clone(), value);
        }
    }
    if let Some(EnvValue::Text(path)) = env.get("ENV_FILE").cloned() {
        if let Some(address) = serving.bind_address.as_ref().filter(|_| path == HOST_ENV_FILE) {
            env.insert("BIND_ADDRESS".to_owned(), EnvValue::literal(address));
        }
        let file = path.strip_prefix(CONFIG_DIR).and_then(|rest| rest.strip_prefix('/'));
        env.extend(file.map(|file| file_entries(bundle, file)).unwrap_or_default());
    }
    // A value may refer to a secret variable that was set after it.
    let mut total = Total::default();
    env.iter().try_for_each(|(name, value)| total.add(name, expanded_size(value, &env)))?;
    Ok(env)
}

/// Sorts the entries of the `env` file by name. The operator writes them in a different order on
/// each reconcile. HAProxy gets the same variables either way, so all orders share one verdict.
pub fn with_ordered_entries(bundle: Bundle) -> Bundle {
    let Some(text) = bundle.get(ENV_FILE).and_then(|file| str::from_utf8(file.bytes()).ok()) else {
        return bundle;
    };
    let mut entries: Vec<&str> = text.split(ENV_SEPARATOR).collect();
    entries.sort_by_key(|entry| entry.split_once('=').map_or(*entry, |(name, _)| name));
    let mut files = bundle.files().clone();
    files.insert(ENV_FILE.to_owned(), entries.join(ENV_SEPARATOR).into());
    Bundle::from_secret(files, bundle.source_map)
}

/// Takes only the variables that another file uses. A secret value may contain the separator, and
/// the text after it would then appear in the Job as a variable's name.
fn file_entries(bundle: &Bundle, file: &str) -> Env {
    let others: Vec<_> =
        bundle.files().iter().filter(|(name, _)| *name != file).map(|(_, c)| c.text()).collect();
    let is_used = |name: &str| {
        let is_word =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_word && others.iter().any(|text| text.contains(name))
    };
    let text = bundle.get(file).map(Content::text).unwrap_or_default();
    let entries = text.split(ENV_SEPARATOR).filter_map(|entry| entry.split_once('='));
    let used = entries.filter(|(name, _)| is_used(name));
    used.map(|(name, value)| (name.to_owned(), EnvValue::Secret(value.into()))).collect()
}

fn value_of(kind: Kind, content: &Content) -> EnvValue {
    match kind {
        Kind::Secret => EnvValue::Secret(content.clone()),
        _ => EnvValue::literal(&content.text()),
    }
}

fn all_keys(view: View, source: &EnvFromSource) -> BuildResult<Env> {
    let (kind, name, optional) = match (&source.secret_ref, &source.config_map_ref) {
        (Some(secret), _) => (Kind::Secret, &secret.name, secret.optional),
        (None, Some(map)) => (Kind::ConfigMap, &map.name, map.optional),
        (None, None) => return Ok(Env::new()),
    };
    let prefix = source.prefix.as_deref().unwrap_or_default();
    let found = view.pod_reference(kind, name, optional)?;
    let keys = found.iter().flat_map(|stored| &stored.data);
    Ok(keys.map(|(key, content)| (format!("{prefix}{key}"), value_of(kind, content))).collect())
}

fn referenced(view: View, source: &EnvVarSource) -> BuildResult<Option<EnvValue>> {
    let (kind, name, key, optional) = match (&source.secret_key_ref, &source.config_map_key_ref) {
        (Some(secret), _) => (Kind::Secret, &secret.name, &secret.key, secret.optional),
        (None, Some(map)) => (Kind::ConfigMap, &map.name, &map.key, map.optional),
        (None, None) => {
            let mut source = source.clone();
            // The check's Pod has no container of that name, so use the current container.
            source.resource_field_ref.iter_mut().for_each(|field| field.container_name = None);
            return Ok(Some(EnvValue::FromPod(Box::new(source))));
        }
    };
    let Some(stored) = view.pod_reference(kind, name, optional)? else { return Ok(None) };
    match stored.key(key) {
        Err(_) if optional == Some(true) => Ok(None),
        content => Ok(Some(value_of(kind, content?))),
    }
}

/// Rewrites a value so that it no longer depends on the order of `env`. It substitutes earlier
/// plain variables, and escapes references to later ones, which the kubelet would not expand.
/// It stops early once the result is sure to be refused for its size.
fn expand(value: &str, earlier: &Env, declared: &BTreeSet<&str>) -> EnvValue {
    let mut result = String::new();
    let mut rest = value;
    while let Some((before, after)) =
        rest.split_once('$').filter(|_| result.len() <= VARIABLES_LIMIT)
    {
        result += before;
        let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
        rest = match reference {
            Some((name, after)) => {
                match earlier.get(name) {
                    Some(EnvValue::Text(text)) => result += text,
                    None if declared.contains(name) => result += &format!("$$({name})"),
                    _ => result += &format!("$({name})"),
                }
                after
            }
            None => {
                result += "$$";
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    EnvValue::Text(result + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expansion_is_the_kubelets_and_stays_put_when_repeated() {
        let earlier = Env::from([
            ("HOST".into(), EnvValue::literal("a$b")),
            ("TOKEN".into(), EnvValue::Secret("s".into())),
        ]);
        let declared = BTreeSet::from(["HOST", "TOKEN", "LATER"]);
        for (value, expected) in [
            ("$(HOST):80", "a$$b:80"),
            ("$$(HOST)", "$$(HOST)"),
            ("$(TOKEN)", "$(TOKEN)"),
            ("$(LATER)", "$$(LATER)"),
            ("$(API_SERVICE_HOST)", "$(API_SERVICE_HOST)"),
            ("5$ $( $", "5$$ $$( $$"),
        ] {
            assert_eq!(expand(value, &earlier, &declared), EnvValue::Text(expected.into()));
            assert_eq!(expand(expected, &earlier, &declared), EnvValue::Text(expected.into()));
        }
    }

    fn bundle(env: &str) -> Bundle {
        let mut bundle = Bundle::default();
        bundle.insert("haproxy.cfg", "set-header X ${TOKEN}".into(), []).unwrap();
        bundle.insert("env", env.into(), []).unwrap();
        bundle
    }

    #[test]
    fn half_a_secret_is_not_taken_for_a_name() {
        let entries = file_entries(&bundle("TOKEN=abc/nXyz9=="), "env");
        assert_eq!(entries, Env::from([("TOKEN".into(), EnvValue::Secret("abc".into()))]));
    }

    #[test]
    fn the_order_of_entries_counts_only_within_one_name() {
        let digest = |env| with_ordered_entries(bundle(env)).digest();
        assert_eq!(digest("B=2/nA=1"), digest("A=1/nB=2"));
        assert_ne!(digest("A=2/nA=1"), digest("A=1/nA=2"));
    }
}
