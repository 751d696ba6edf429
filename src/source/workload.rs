//! What a check takes from a Deployment, StatefulSet or DaemonSet.

use k8s_openapi::api::core::v1::{
    Container, PodSecurityContext, PodTemplateSpec, SecurityContext, Volume,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::command_line::{runs_haproxy, words};
use super::object::{Key, Object};
use super::serving::{Template, scratch, variable};
use super::snapshot::{BuildResult, View};
use super::{Error, Serving};
use crate::api::{PodSettings, Workload, WorkloadKind, names};
use crate::cluster::PodKind;

/// The pod of a workload. With `running`, it has the image and env of that kind of pod, and not the
/// template's.
pub(super) fn serving(
    view: View,
    workload: &Workload,
    runtime_secret: Option<&str>,
    trial_start: bool,
    running: Option<&PodKind>,
) -> BuildResult<Serving> {
    let Workload { kind, name, .. } = workload;
    let found = view.get(Key::workload(*kind, view.namespace(), name))?;
    let Some(Object::Workload(template)) = found else {
        return Err(Error::not_found(format!("{kind} {name}")).into());
    };
    let mut template = (**template).clone();
    if let Some((kind, pod)) = running.zip(template.spec.as_mut()) {
        let name = haproxy_container(workload, &pod.containers)?.name.clone();
        let own = kind.container(&name).or(kind.containers.iter().find(|it| runs_haproxy(it)));
        if let Some((own, ours)) =
            own.cloned().zip(pod.containers.iter_mut().find(|it| it.name == name))
        {
            (ours.image, ours.env, ours.env_from) = (own.image, own.env, own.env_from);
        }
    }
    Ok(of_template(workload, template, runtime_secret, trial_start)?)
}

fn of_template(
    workload: &Workload,
    template: PodTemplateSpec,
    runtime_secret: Option<&str>,
    trial_start: bool,
) -> Result<Serving, Error> {
    let (metadata, pod) =
        (template.metadata.unwrap_or_default(), template.spec.unwrap_or_default());
    let container = haproxy_container(workload, &pod.containers)?.clone();
    let name = format!("{} {}", workload.kind, workload.name);
    let template = Template { name, container: container.clone(), pod: pod.clone() };
    let pod_name =
        (workload.kind == WorkloadKind::StatefulSet).then(|| format!("{}-0", workload.name));
    let mut env = container.env.clone().unwrap_or_default();
    for entry in &mut env {
        let field = entry.value_from.as_ref().and_then(|source| source.field_ref.as_ref());
        if let Some(value) =
            field.and_then(|it| own_field(&it.field_path, &metadata, pod_name.as_deref()))
        {
            *entry = variable(&entry.name, &value.replace('$', "$$"));
        }
    }
    let reads_resources =
        env.iter().any(|it| it.value_from.iter().any(|from| from.resource_field_ref.is_some()));
    let args = harmless_flags(&container);
    // With hostNetwork or -L we may not know the local peer's name, and the check then picks a peer.
    let named_elsewhere = pod.host_network == Some(true) || words(&container).any(|a| a == "-L");
    let anonymous = (!named_elsewhere).then(|| names::label_value(&workload.name));
    let hostname = pod_name.or(pod.hostname.clone()).or(anonymous);

    let mut settings = PodSettings {
        image_pull_policy: container.image_pull_policy.clone(),
        image_pull_secrets: pod.image_pull_secrets,
        service_account_name: pod.service_account_name,
        node_selector: pod.node_selector,
        node_affinity: pod.affinity.and_then(|affinity| affinity.node_affinity),
        tolerations: pod.tolerations,
        runtime_class_name: pod.runtime_class_name,
        security_context: Some(pod_user(pod.security_context.unwrap_or_default(), &container)),
        container_security_context: trial_start.then(|| rights(&container)),
        resources: container.resources.clone().filter(|_| reads_resources),
        working_dir: container.working_dir.clone(),
        hostname: hostname.map(|name| name.replace('.', "-")),
        host_aliases: pod.host_aliases,
        dns_policy: pod.dns_policy,
        dns_config: pod.dns_config,
        ..PodSettings::default()
    };
    mirror_mounts(&mut settings, &container, &pod.volumes.unwrap_or_default());
    let env_from = container.env_from.unwrap_or_default();
    let runtime_secret = runtime_secret.map(str::to_owned);
    Ok(Serving {
        image: container.image,
        env,
        env_from,
        args,
        pod: settings,
        runtime_secret,
        template: Some(Box::new(template)),
        ..Serving::default()
    })
}

/// The serving pod's value of a downward API field, where the check's Pod would have another.
fn own_field(path: &str, template: &ObjectMeta, pod_name: Option<&str>) -> Option<String> {
    let (map, key) = match path.split_once("['") {
        Some(("metadata.labels", key)) => (&template.labels, key),
        Some(("metadata.annotations", key)) => (&template.annotations, key),
        _ => return pod_name.filter(|_| path == "metadata.name").map(str::to_owned),
    };
    map.as_ref()?.get(key.strip_suffix("']")?).cloned()
}

fn haproxy_container<'a>(
    workload: &Workload,
    containers: &'a [Container],
) -> Result<&'a Container, Error> {
    let wanted = match (&workload.container, containers) {
        (None, [only]) => return Ok(only),
        (given, _) => given.as_deref().unwrap_or("haproxy"),
    };
    let found: Vec<_> = containers.iter().filter(|container| runs_haproxy(container)).collect();
    let only = found.first().copied().filter(|_| found.len() == 1 && workload.container.is_none());
    containers.iter().find(|container| container.name == wanted).or(only).ok_or_else(|| {
        let names: Vec<_> = containers.iter().map(|container| container.name.as_str()).collect();
        let Workload { kind, name, .. } = workload;
        Error::invalid_spec(format!(
            "{kind} {name} has no container {wanted}: set check.workload.container to one of {}",
            names.join(", ")
        ))
    })
}

/// The flags of the standard layout. `CommandLine` finds more, for a mirrored one.
fn harmless_flags(container: &Container) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words(container);
    while let Some(flag) = words.next() {
        match flag.as_str() {
            "-dW" | "-dD" => kept.push(flag.clone()),
            "-L" => {
                let peer = words.next().filter(|peer| !peer.contains('$'));
                kept.extend(peer.into_iter().flat_map(|peer| [flag.clone(), peer.clone()]));
            }
            _ => {}
        }
    }
    kept
}

/// If the workload sets no user, it runs as the image's user, and so must its check.
fn pod_user(pod: PodSecurityContext, container: &Container) -> PodSecurityContext {
    let own = container.security_context.clone().unwrap_or_default();
    let run_as_user = own.run_as_user.or(pod.run_as_user);
    let non_root = own.run_as_non_root.or(pod.run_as_non_root);
    PodSecurityContext {
        run_as_user,
        run_as_group: own.run_as_group.or(pod.run_as_group),
        run_as_non_root: Some(non_root.unwrap_or(run_as_user.is_some_and(|user| user != 0))),
        fs_group: pod.fs_group,
        supplemental_groups: pod.supplemental_groups,
        sysctls: pod.sysctls.filter(|sysctls| !sysctls.is_empty()),
        ..PodSecurityContext::default()
    }
}

/// A trial start creates sockets and changes its user, so it needs the serving container's rights.
fn rights(container: &Container) -> SecurityContext {
    let own = container.security_context.clone().unwrap_or_default();
    SecurityContext {
        capabilities: Some(own.capabilities.unwrap_or_default()),
        read_only_root_filesystem: Some(own.read_only_root_filesystem.unwrap_or(false)),
        ..SecurityContext::default()
    }
}

fn mirror_mounts(settings: &mut PodSettings, container: &Container, volumes: &[Volume]) {
    for mount in container.volume_mounts.iter().flatten() {
        // Ephemeral volumes and volumeClaimTemplates are per pod, so the check gets an emptyDir.
        let shared = volumes.iter().find(|it| it.name == mount.name && it.ephemeral.is_none());
        let volume = shared.cloned().unwrap_or_else(|| scratch(&mount.name));
        let mut mount = mount.clone();
        // A config can run Lua, which must not change a volume that the serving pods use.
        if volume.persistent_volume_claim.is_some() || volume.host_path.is_some() {
            mount.read_only = Some(true);
        }
        if !settings.volumes.iter().any(|known| known.name == volume.name) {
            settings.volumes.push(volume);
        }
        settings.volume_mounts.push(mount);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn mirrored(kind: WorkloadKind, pod: Value) -> Result<Serving, Error> {
        let workload = Workload { kind, name: "proxy".into(), container: None };
        let template = json!({"metadata": {"labels": {"zone": "north"}}, "spec": pod});
        of_template(&workload, from_value(template).unwrap(), Some("runtime"), false)
    }

    #[test]
    fn the_downward_api_speaks_of_the_workload() {
        let env = json!([{"name": "ZONE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['zone']"}}}]);
        let serving =
            mirrored(WorkloadKind::Deployment, json!({"containers": [{"name": "lb", "env": env}]}));
        assert_eq!(serving.unwrap().env, [variable("ZONE", "north")]);
    }

    #[test]
    fn a_stateful_set_is_checked_as_its_first_pod() {
        let serving = mirrored(
            WorkloadKind::StatefulSet,
            json!({"containers": [{
                "name": "lb",
                "args": ["-W", "-dr", "-dW", "-L", "$(POD)"],
                "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            }]}),
        )
        .unwrap();
        assert_eq!(serving.pod.hostname.as_deref(), Some("proxy-0"));
        assert_eq!(serving.env, [variable("POD", "proxy-0")]);
        assert_eq!(serving.args, ["-dW"]);
    }

    #[test]
    fn an_unclear_container_is_asked_for() {
        let pod = json!({"containers": [{"name": "a"}, {"name": "b"}]});
        let error = mirrored(WorkloadKind::DaemonSet, pod).unwrap_err();
        assert!(error.message.ends_with("set check.workload.container to one of a, b"), "{error}");
    }
}
