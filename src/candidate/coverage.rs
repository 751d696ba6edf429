//! What a candidate's digest covers.
//!
//! Gates store digests, so a change to what is hashed costs every gate a fresh check.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Bundle, Content, Digest, EnvValue, Setting, SourceMap, files_of_mount};

impl Digest {
    /// A candidate that has nothing which version 0.1.0 left out keeps that version's digest.
    pub(super) fn of_candidate(files: &BTreeMap<String, Content>, setting: &Setting) -> Self {
        let (released, pod) = (Self::as_released(files, setting), &setting.pod);
        let layout = (&setting.mount_path, &setting.config_files);
        let added = [
            (!setting.has_standard_layout()).then(|| json!({"layout": layout})),
            pod.image_user.then(|| json!("imageUser")),
            orders_that_matter(files, setting).map(|orders| json!({"orders": orders})),
            (!setting.lints.is_empty()).then(|| json!({"lints": setting.lints})),
            setting.refuse_new_warnings.then(|| json!("refuseNewWarnings")),
            (!setting.requests.is_empty()).then(|| json!({"requests": setting.requests})),
        ];
        let added: Vec<_> = added.into_iter().flatten().map(|part| part.to_string()).collect();
        if added.is_empty() {
            released
        } else {
            Self::of(added.iter().chain([&released.to_string()]))
        }
    }

    /// Leaves out what only decides whether the check runs at all: time, resources and placement.
    pub(super) fn as_released(files: &BTreeMap<String, Content>, setting: &Setting) -> Self {
        let env = setting.env.iter().map(|(name, value)| match value {
            EnvValue::Text(text) => json!([name, "text", text]),
            EnvValue::Secret(value) => json!([name, "secret", Self::of([value.bytes()]).as_str()]),
            EnvValue::FromPod(source) => json!([name, "pod", source]),
        });
        let pod = &setting.pod;
        let covered = json!({
            "files": Self::of_files(files).as_str(),
            "mounted": Self::of_files(&setting.mounted).as_str(),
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
