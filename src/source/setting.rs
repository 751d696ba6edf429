//! Applies a `Check` to a serving pod, and resolves every reference, to give a `Setting`.

use std::collections::BTreeMap;

use k8s_openapi::DeepMerge;

use super::mirror::mirror;
use super::snapshot::{BuildResult, View};
use super::{Error, Serving, env, mounts, request_lists};
use crate::api::{Check, Code, PodSettings, Reason};
use crate::candidate::{
    Bundle, CONFIG_DIR, CONFIG_FILE, Comparison, DEFAULT_IMAGE, Setting, absolute,
};
use crate::diagnose::config::Config;
use crate::diagnose::{Files, excess_of_variables};

pub(super) fn build(
    view: View,
    check: &Check,
    serving: &Serving,
    bundle: &Bundle,
) -> BuildResult<Setting> {
    let setting = resolve(view, check, serving, bundle)?;
    match excess_of_variables(bundle, &setting) {
        Some(cause) => Err(Error::new(Reason::BundleTooLarge, cause).into()),
        None => Ok(setting),
    }
}

fn resolve(view: View, check: &Check, serving: &Serving, bundle: &Bundle) -> BuildResult<Setting> {
    let runtime_secret = serving.runtime_secret.as_deref();
    let given = overlay(serving.pod.clone(), (*check.pod).clone());
    let mut pod = given.clone();
    let mount_path = match check.mount_path.as_deref().unwrap_or(CONFIG_DIR) {
        // A staged check of a mirrored pod has all its mounts in `pod`.
        "" => None,
        folder => Some(absolute("/", folder)),
    };
    if let Some(folder) = &mount_path {
        mounts::fit(&mut pod, bundle, folder, runtime_secret);
    }
    let in_folder =
        |file: &str| mount_path.as_ref().map_or(file.to_owned(), |it| absolute(it, file));
    let files = check.config_files.iter().map(String::as_str);
    let image = check.image.as_ref().or(serving.image.as_ref());
    let standard = Setting {
        image: image.map_or(DEFAULT_IMAGE, String::as_str).to_owned(),
        env: env::resolve(view, serving, &check.env, bundle)?,
        args: flags(serving.args.iter().chain(&check.args))?,
        strict: check.strict,
        lints: check.lints.clone(),
        refuse_new_warnings: check.refuse_new_warnings,
        comparison: Comparison::default(),
        requests: request_lists::read(view, check)?,
        trial_start: check.trial_start,
        timeout: check.timeout.into(),
        mounted: mounts::contents(view, &pod.volumes)?,
        pod,
        config_files: files
            .chain(check.config_files.is_empty().then_some(CONFIG_FILE))
            .map(in_folder)
            .collect(),
        mount_path,
        caveats: serving.caveats.clone(),
        unmirrored: None,
    };
    let Some(template) = &serving.template else { return Ok(standard) };
    let mut setting = mirror(view, template, runtime_secret, bundle, (&standard, given))?;
    setting.args = flags(setting.args.iter().chain(&check.args))?;
    // On the node's network, `ClusterFirst` means the node's resolver.
    if template.pod.host_network == Some(true)
        && check.pod.dns_policy.is_none()
        && setting.pod.dns_policy.as_ref().is_none_or(|policy| policy == "ClusterFirst")
    {
        setting.pod.dns_policy = Some("Default".to_owned());
    }
    // An `acme` section writes a key, which a pod with a read-only root can't do outside its volumes.
    let own_root =
        template.container.security_context.as_ref().and_then(|it| it.read_only_root_filesystem);
    if own_root == Some(true) && Config::of_files(&Files::new(bundle, &setting)).has_section("acme")
    {
        let context = setting.pod.container_security_context.get_or_insert_default();
        context.read_only_root_filesystem.get_or_insert(true);
    }
    let user = setting.pod.security_context.as_ref().map(|it| (it.run_as_non_root, it.run_as_user));
    setting.pod.image_user |=
        user == Some((Some(true), None)) && check.pod.security_context.is_none();
    setting.unmirrored = (setting != standard).then(|| Box::new(standard));
    Ok(setting)
}

/// Refuses the fields of a check that could make it pass wrongly, or that contradict each other.
/// `-dr` may come only from a mirrored pod: otherwise the check would accept host names that stop
/// the real pod.
pub(super) fn refuse_unsafe_fields(check: &Check) -> Result<(), Error> {
    if check.args.iter().any(|arg| arg == "-dr") {
        return Err(forbidden_flag("-dr"));
    }
    if let Some(fault) = check.lints.keys().find_map(|name| Code::of_lint(name).err()) {
        return Err(Error::invalid_spec(format!("check.lints: {fault}")));
    }
    if check.mount_path.as_deref() == Some("") {
        return Err(Error::invalid_spec(
            "check.mountPath is empty: give an absolute path, or leave it out",
        ));
    }
    if check.workload.is_some() && (check.mount_path.is_some() || !check.config_files.is_empty()) {
        return Err(Error::invalid_spec(
            "check.mountPath and check.configFiles are for a check with no workload",
        ));
    }
    Ok(())
}

fn forbidden_flag(flag: &str) -> Error {
    Error::invalid_spec(format!(
        "check.args has {flag:?}: only -dW, -dD, -W and -L NAME are allowed"
    ))
}

/// Lists each flag once and in a fixed order, for a stable digest. The last `-L` wins.
fn flags<'a>(mut args: impl Iterator<Item = &'a String>) -> Result<Vec<String>, Error> {
    let mut flags = BTreeMap::new();
    while let Some(flag) = args.next() {
        let value = match flag.as_str() {
            "-dW" | "-dD" | "-dr" | "-W" => None,
            "-L" => match args.next() {
                Some(peer) if !peer.starts_with('-') => Some(peer),
                _ => {
                    return Err(Error::invalid_spec("check.args: -L needs a peer's name after it"));
                }
            },
            other => return Err(forbidden_flag(other)),
        };
        flags.insert(flag, value);
    }
    Ok(flags.into_iter().flat_map(|(flag, value)| [Some(flag), value]).flatten().cloned().collect())
}

pub(super) fn overlay(mut base: PodSettings, over: PodSettings) -> PodSettings {
    base.security_context.merge_from(over.security_context);
    base.container_security_context.merge_from(over.container_security_context);
    base.volumes.retain(|volume| over.volumes.iter().all(|own| own.name != volume.name));
    base.volume_mounts
        .retain(|m| over.volume_mounts.iter().all(|own| own.mount_path != m.mount_path));
    PodSettings {
        labels: base.labels.into_iter().chain(over.labels).collect(),
        annotations: base.annotations.into_iter().chain(over.annotations).collect(),
        image_pull_policy: over.image_pull_policy.or(base.image_pull_policy),
        image_pull_secrets: over.image_pull_secrets.or(base.image_pull_secrets),
        service_account_name: over.service_account_name.or(base.service_account_name),
        node_selector: over.node_selector.or(base.node_selector),
        node_affinity: over.node_affinity.or(base.node_affinity),
        tolerations: over.tolerations.or(base.tolerations),
        priority_class_name: over.priority_class_name.or(base.priority_class_name),
        runtime_class_name: over.runtime_class_name.or(base.runtime_class_name),
        resources: over.resources.or(base.resources),
        security_context: base.security_context,
        image_user: over.image_user || base.image_user,
        container_security_context: base.container_security_context,
        working_dir: over.working_dir.or(base.working_dir),
        hostname: over.hostname.or(base.hostname),
        host_aliases: over.host_aliases.or(base.host_aliases),
        dns_policy: over.dns_policy.or(base.dns_policy),
        dns_config: over.dns_config.or(base.dns_config),
        volumes: [base.volumes, over.volumes].concat(),
        volume_mounts: [base.volume_mounts, over.volume_mounts].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalised(args: &[&str]) -> Result<Vec<String>, Error> {
        flags(args.iter().map(|arg| arg.to_string()).collect::<Vec<_>>().iter())
    }

    #[test]
    fn flags_have_one_order() {
        assert_eq!(normalised(&["-dW", "-L", "a", "-dW", "-L", "b"]).unwrap(), ["-L", "b", "-dW"]);
    }

    #[test]
    fn a_flag_that_could_fake_a_pass_is_refused() {
        for args in [&["-v"][..], &["other.cfg"], &["-L"], &["-L", "-dW"]] {
            assert!(normalised(args).unwrap_err().message.starts_with("check.args"), "{args:?}");
        }
        assert!(
            refuse_unsafe_fields(&Check { args: vec!["-dr".into()], ..Check::default() }).is_err()
        );
    }
}
