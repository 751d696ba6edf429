//! The hash that identifies a candidate.
//!
//! Gates store digests, so a change to what is hashed costs every gate a fresh check.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::{Bundle, Content, EnvValue, Setting, SourceMap, files_of_mount};
use crate::api::names::hex;

const PREFIX: &str = "sha256:";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(String);

impl Digest {
    /// Hashes each part with its length, so that `ab`, `c` differs from `a`, `bc`.
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self(format!("{PREFIX}{}", hex(&hash.finalize())))
    }

    pub(super) fn of_files(files: &BTreeMap<String, Content>) -> Self {
        Self::of(files.iter().flat_map(|(name, content)| [name.as_bytes(), content.bytes()]))
    }

    /// A candidate that has nothing which version 0.1.0 left out keeps that version's digest.
    pub(super) fn of_candidate(files: &BTreeMap<String, Content>, setting: &Setting) -> Self {
        let (released, pod) = (Self::as_released(files, setting), &setting.pod);
        let layout = (&setting.mount_path, &setting.config_files);
        let added = [
            (!setting.has_standard_layout()).then(|| json!({"layout": layout})),
            pod.image_user.then(|| json!("imageUser")),
            orders_that_matter(files, setting).map(|orders| json!({"orders": orders})),
        ];
        let added: Vec<_> = added.into_iter().flatten().map(|part| part.to_string()).collect();
        if added.is_empty() { released } else { Self::of(added.iter().chain([&released.0])) }
    }

    /// Leaves out what only decides whether the check runs at all: time, resources and placement.
    pub(super) fn as_released(files: &BTreeMap<String, Content>, setting: &Setting) -> Self {
        let env = setting.env.iter().map(|(name, value)| match value {
            EnvValue::Text(text) => json!([name, "text", text]),
            EnvValue::Secret(value) => json!([name, "secret", Self::of([value.bytes()]).0]),
            EnvValue::FromPod(source) => json!([name, "pod", source]),
        });
        let pod = &setting.pod;
        let covered = json!({
            "files": Self::of_files(files).0,
            "mounted": Self::of_files(&setting.mounted).0,
            "image": setting.image,
            "env": env.map(|variable| variable.to_string()).collect::<Vec<_>>(),
            "args": setting.args,
            "strict": setting.strict,
            "trialStart": setting.trial_start,
            "securityContext": pod.security_context,
            "containerSecurityContext": pod.container_security_context,
            "runtimeClassName": pod.runtime_class_name,
            "workingDir": pod.working_dir,
            "hostname": pod.hostname,
            "hostAliases": pod.host_aliases,
            "dnsPolicy": pod.dns_policy,
            "dnsConfig": pod.dns_config,
            "volumes": pod.volumes,
            "volumeMounts": pod.volume_mounts,
        });
        Self::of([unordered(&covered)])
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first ten digits, which are enough to tell one gate's digests apart.
    pub fn short(digest: &str) -> &str {
        let hex = digest.strip_prefix(PREFIX).unwrap_or(digest);
        hex.get(..10).unwrap_or(hex)
    }
}

/// The lists whose order can change a verdict, unless all are sorted as `unordered` sorts them.
fn orders_that_matter(
    files: &BTreeMap<String, Content>,
    setting: &Setting,
) -> Option<Vec<Vec<String>>> {
    let pod = &setting.pod;
    let dns = pod.dns_config.iter().flat_map(|it| [json!(it.nameservers), json!(it.searches)]);
    let mut lists: Vec<Value> = dns.collect();
    let aliased = pod.host_aliases.iter().flatten().flat_map(|it| it.hostnames.iter().flatten());
    lists.extend(has_repeats(aliased).then(|| json!(pod.host_aliases)));
    for mount in &pod.volume_mounts {
        let volume = pod.volumes.iter().find(|volume| volume.name == mount.name);
        let Some(projected) = volume.and_then(|volume| volume.projected.as_ref()) else { continue };
        let bundle = Bundle::from_secret(files.clone(), SourceMap::default());
        let paths = files_of_mount(Some(&bundle), setting, mount).into_iter().map(|it| it.0);
        lists.extend(has_repeats(paths).then(|| json!(projected.sources)));
    }
    let items = |list: &Value| list.as_array().into_iter().flatten().map(unordered).collect();
    let orders: Vec<Vec<String>> = lists.iter().map(items).collect();
    orders.iter().any(|items| !items.is_sorted()).then_some(orders)
}

fn has_repeats<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.into_iter().any(|item| !seen.insert(item))
}

/// A text that is equal for values that differ only in the order of their lists and keys.
fn unordered(value: &Value) -> String {
    let (mut parts, [open, close]): (Vec<String>, _) = match value {
        Value::Array(items) => (items.iter().map(unordered).collect(), ['[', ']']),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            (
                given.map(|(key, value)| format!("{key:?}:{}", unordered(value))).collect(),
                ['{', '}'],
            )
        }
        scalar => return scalar.to_string(),
    };
    parts.sort();
    format!("{open}{}{close}", parts.join(","))
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::time::Duration;

    use k8s_openapi::api::core::v1::Volume;

    use super::*;
    use crate::candidate::Bundle;

    fn digest(change: impl FnOnce(&mut Bundle, &mut Setting)) -> Digest {
        let (mut bundle, mut setting) = (Bundle::default(), Setting::new("haproxy:3.0"));
        bundle.insert("haproxy.cfg", "global".into(), []).unwrap();
        change(&mut bundle, &mut setting);
        Digest::of_candidate(bundle.files(), &setting)
    }

    fn volumes(names: [&str; 2]) -> Vec<Volume> {
        names.map(|name| Volume { name: name.into(), ..Volume::default() }).into()
    }

    #[test]
    fn all_that_can_change_a_verdict_changes_the_digest() {
        let digests = [
            digest(|_, _| ()),
            digest(|b, _| b.insert("haproxy.cfg", "defaults".into(), []).unwrap()),
            digest(|b, _| b.insert("a", "bc".into(), []).unwrap()),
            digest(|b, _| b.insert("ab", "c".into(), []).unwrap()),
            digest(|_, s| s.image = "haproxy:2.6".into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::literal("B"))].into()),
            digest(|_, s| s.env = [("B".into(), EnvValue::literal("A"))].into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::Secret("1".into()))].into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::Secret("2".into()))].into()),
            digest(|_, s| s.args = vec!["-dW".into()]),
            digest(|_, s| s.strict = true),
            digest(|_, s| s.trial_start = true),
            digest(|_, s| s.pod.volumes = volumes(["a", "b"])),
            digest(|_, s| s.pod.hostname = Some("edge-0".into())),
            digest(|_, s| s.mounted = [("Secret/tls/tls.crt".into(), "1".into())].into()),
        ];
        assert_eq!(digests.iter().collect::<BTreeSet<_>>().len(), digests.len());
    }

    #[test]
    fn a_stored_digest_keeps_its_meaning() {
        let pinned = digest(|_, s| s.env = [("A".into(), EnvValue::literal("B"))].into());
        assert_eq!(
            pinned.as_str(),
            "sha256:da11e1c2fbf4c12f2e49f1b845de75a062fcba41e9ab300b136cea9b5ee4da99"
        );
    }

    #[test]
    fn order_and_timeout_do_not() {
        let one = digest(|_, s| s.pod.volumes = volumes(["a", "b"]));
        let other = digest(|_, s| {
            s.pod.volumes = volumes(["b", "a"]);
            s.timeout = Duration::from_secs(5);
        });
        assert_eq!(one, other);
    }
}
