//! Builds the Job of a check, and recognises its Pod.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{
    Affinity, Capabilities, Container, KeyToPath, PodSecurityContext, PodSpec, PodTemplateSpec,
    ResourceRequirements, SeccompProfile, SecurityContext, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::volumes;
use crate::api::names::{self, annotation};
use crate::api::{ConfigValidation, PodSettings};
use crate::candidate::{Candidate, volume_sources};
use crate::check::{Command, HELPER_DIR, Stage, Staging, commands, labels, writes_files};
use crate::cluster::owner_reference;
use crate::diagnose::with_stubbed_names;

/// Ends the name of a second Job, in whose Pod every host name of the config resolves.
pub(crate) const STUBBED_NAMES: &str = "-n";

/// The name of the container that brings our own program, and of the volume that it copies it to.
const HELPER: &str = "preflight-helper";

/// The UID of the user `haproxy` in the official image. `runAsNonRoot` needs a number.
const HAPROXY_UID: i64 = 99;

/// These turn off sidecar injection, because a service mesh's sidecar would never exit.
const NO_MESH_LABELS: [(&str, &str); 2] =
    [("sidecar.istio.io/inject", "false"), ("kuma.io/sidecar-injection", "disabled")];
const NO_MESH_ANNOTATIONS: [(&str, &str); 2] =
    [("linkerd.io/inject", "disabled"), ("consul.hashicorp.com/connect-inject", "false")];

#[derive(Clone, Copy, Debug)]
pub struct JobPolicy {
    /// How long a finished Job stays if we are not there to delete it.
    pub ttl: Duration,
    /// OpenShift gives each Pod its user, and refuses one of our choice.
    pub platform_picks_user: bool,
}

impl JobPolicy {
    pub(crate) fn ttl_seconds(self) -> i32 {
        self.ttl.as_secs().try_into().unwrap_or(i32::MAX)
    }
}

/// `secret` is the temporary Secret, whose UID the Job records.
pub fn job(
    name: &str,
    validation: &ConfigValidation,
    candidate: &Candidate,
    secret: &ObjectMeta,
    policy: JobPolicy,
) -> Job {
    let stubbed = name.ends_with(STUBBED_NAMES).then(|| with_stubbed_names(candidate, false).0);
    let candidate = stubbed.as_ref().unwrap_or(candidate);
    let secret_uid = (annotation::SECRET_UID.to_owned(), secret.uid.clone().unwrap_or_default());
    Job {
        metadata: ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some(labels(validation.check_id())),
            annotations: Some([secret_uid].into()),
            owner_references: Some(vec![owner_reference(validation)]),
            ..ObjectMeta::default()
        },
        spec: Some(JobSpec {
            backoff_limit: Some(0),
            active_deadline_seconds: Some(candidate.setting().timeout.as_secs_f64().ceil() as i64),
            ttl_seconds_after_finished: Some(policy.ttl_seconds()),
            template: template(validation.check_id(), candidate, policy),
            ..JobSpec::default()
        }),
        status: None,
    }
}

/// The container that still needs our own image, if the Job has one.
pub fn helper_of(job: &mut Job) -> Option<&mut Container> {
    let pod = job.spec.as_mut()?.template.spec.as_mut()?;
    pod.init_containers.iter_mut().flatten().find(|container| container.name == HELPER)
}

pub fn pod_of(job: &Job) -> Option<&PodSpec> {
    job.spec.as_ref()?.template.spec.as_ref()
}

pub fn containers(pod: &PodSpec) -> impl Iterator<Item = &Container> {
    pod.init_containers.iter().flatten().chain(&pod.containers)
}

/// Whether `actual` still runs our commands on our Secret. Admission may add to a Pod, and may
/// point its image at a mirror.
pub fn does_the_same(actual: &PodSpec, ours: &PodSpec) -> bool {
    // The API server fills in a default mode, so the volumes themselves never compare equal.
    fn files<'a>(pod: &'a PodSpec, name: &str) -> Vec<(&'a str, &'a [KeyToPath])> {
        let volumes = pod.volumes.iter().flatten().filter(|volume| volume.name == name);
        volumes.flat_map(volume_sources).map(|source| (source.name, source.items)).collect()
    }
    let has_candidate =
        |name: &str| files(ours, name).iter().any(|it| it.0.starts_with(&names::check("")));
    let alike = |their: &Container, our: &Container| {
        let candidate_mounts =
            our.volume_mounts.iter().flatten().filter(|it| has_candidate(&it.name));
        let folders: Vec<_> = candidate_mounts.map(|mount| &mount.mount_path).collect();
        // One more mount could hide a file of the candidate.
        let [their_mounts, our_mounts] = [their, our].map(|container| {
            let mounts = container.volume_mounts.iter().flatten();
            let inside = mounts
                .filter(|it| folders.iter().any(|at| Path::new(&it.mount_path).starts_with(at)));
            Vec::from_iter(
                inside.map(|it| (it.name.clone(), it.mount_path.clone(), it.sub_path.clone())),
            )
        });
        (&their.name, &their.command, &their.args) == (&our.name, &our.command, &our.args)
            && their_mounts == our_mounts
    };
    let mut candidate_volumes = ours.volumes.iter().flatten().filter(|it| has_candidate(&it.name));
    candidate_volumes.all(|volume| files(actual, &volume.name) == files(ours, &volume.name))
        && containers(ours).all(|our| containers(actual).any(|their| alike(their, our)))
}

pub fn template(check_id: &str, candidate: &Candidate, policy: JobPolicy) -> PodTemplateSpec {
    let commands = commands(candidate);
    let check = Staging::of(candidate).check;
    let pod = *check.pod;
    let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
    let mut annotations = BTreeMap::from(NO_MESH_ANNOTATIONS.map(owned));
    annotations.extend(pod.annotations.clone());
    let mut pod_labels = BTreeMap::from(NO_MESH_LABELS.map(owned));
    pod_labels.extend(pod.labels.clone().into_iter().chain(labels(check_id)));

    let (mut volumes, mounts) = volumes::of(candidate, &commands, &mut annotations);

    let needs_helper = commands.iter().any(|command| command.stage == Stage::Requests);
    volumes.extend(needs_helper.then(helper_volume));
    let container = |command: Command| Container {
        name: command.stage.name().to_owned(),
        image: Some(candidate.setting().image_to_pull().to_owned()),
        image_pull_policy: Some(pod.image_pull_policy.clone().unwrap_or("IfNotPresent".into())),
        command: Some(command.argv),
        working_dir: pod.working_dir.clone(),
        env: Some(check.env.clone()),
        volume_mounts: Some(
            mounts
                .iter()
                .cloned()
                .chain((command.stage == Stage::Requests).then(helper_mount))
                .collect(),
        ),
        resources: Some(pod.resources.clone().unwrap_or_else(default_resources)),
        security_context: Some(container_security(&pod, writes_files(candidate))),
        ..Container::default()
    };
    // The kubelet runs init containers in order, and stops at the first that fails.
    let mut init_containers: Vec<_> = needs_helper
        .then(|| helper_container(&pod))
        .into_iter()
        .chain(commands.into_iter().map(container))
        .collect();
    let mut spec = PodSpec {
        containers: Vec::from_iter(init_containers.pop()),
        init_containers: Some(init_containers).filter(|list| !list.is_empty()),
        volumes: Some(volumes),
        restart_policy: Some("Never".to_owned()),
        // As pid 1, `haproxy -c` ignores the stop signal.
        termination_grace_period_seconds: Some(1),
        automount_service_account_token: Some(false),
        security_context: Some(pod_security(&pod, policy)),
        affinity: pod
            .node_affinity
            .map(|node| Affinity { node_affinity: Some(node), ..Affinity::default() }),
        image_pull_secrets: pod.image_pull_secrets,
        service_account_name: pod.service_account_name,
        node_selector: pod.node_selector,
        tolerations: pod.tolerations,
        priority_class_name: pod.priority_class_name,
        runtime_class_name: pod.runtime_class_name,
        hostname: pod.hostname,
        host_aliases: pod.host_aliases,
        dns_policy: pod.dns_policy,
        dns_config: pod.dns_config,
        ..PodSpec::default()
    };
    volumes::name_the_secret(&mut spec, &names::check(check_id));
    let metadata = ObjectMeta {
        labels: Some(pod_labels),
        annotations: Some(annotations),
        ..Default::default()
    };
    PodTemplateSpec { metadata: Some(metadata), spec: Some(spec) }
}

pub(crate) fn helper_volume() -> Volume {
    Volume { name: HELPER.into(), empty_dir: Some(Default::default()), ..Volume::default() }
}

pub(crate) fn helper_mount() -> VolumeMount {
    VolumeMount { name: HELPER.into(), mount_path: HELPER_DIR.into(), ..Default::default() }
}

/// Copies our own program to [`helper_volume`]. It has no image yet.
pub(crate) fn helper_container(pod: &PodSettings) -> Container {
    Container {
        name: HELPER.to_owned(),
        args: Some(vec!["helper".to_owned(), "install".to_owned()]),
        volume_mounts: Some(vec![helper_mount()]),
        resources: Some(pod.resources.clone().unwrap_or_else(default_resources)),
        security_context: Some(container_security(pod, false)),
        ..Container::default()
    }
}

fn default_resources() -> ResourceRequirements {
    let amounts = |cpu: &str, memory: &str| {
        Some([("cpu", cpu), ("memory", memory)].map(|(k, v)| (k.into(), Quantity(v.into()))).into())
    };
    ResourceRequirements {
        requests: amounts("10m", "32Mi"),
        limits: amounts("1", "512Mi"),
        claims: None,
    }
}

fn pod_security(pod: &PodSettings, policy: JobPolicy) -> PodSecurityContext {
    let mut context = pod.security_context.clone().unwrap_or_default();
    let container_user = pod.container_security_context.as_ref().and_then(|own| own.run_as_user);
    let is_root = container_user.or(context.run_as_user) == Some(0);
    let is_non_root = context.run_as_non_root.unwrap_or(!is_root);
    // To the kubelet `false` is the same as no value, and OpenShift's `restricted` refuses `false`.
    context.run_as_non_root = is_non_root.then_some(true);
    if is_non_root && !pod.image_user && !policy.platform_picks_user {
        context.run_as_user.get_or_insert(HAPROXY_UID);
    }
    let profile = SeccompProfile { type_: "RuntimeDefault".to_owned(), localhost_profile: None };
    context.seccomp_profile.get_or_insert(profile);
    context
}

fn container_security(pod: &PodSettings, writes_files: bool) -> SecurityContext {
    let mut context = pod.container_security_context.clone().unwrap_or_default();
    // Red Hat's binary carries this capability as a file attribute, and can't start without it.
    context.capabilities.get_or_insert(Capabilities {
        drop: Some(vec!["ALL".to_owned()]),
        add: Some(vec!["NET_BIND_SERVICE".to_owned()]),
    });
    context.allow_privilege_escalation.get_or_insert(context.privileged == Some(true));
    context.read_only_root_filesystem.get_or_insert(!writes_files);
    context
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Bundle, CANDIDATE_SECRET, EnvValue, Setting};

    fn pod(platform_picks_user: bool, change: impl FnOnce(&mut Setting)) -> PodSpec {
        let mut setting = Setting::new("haproxy:3.0");
        change(&mut setting);
        let policy = JobPolicy { ttl: Duration::ZERO, platform_picks_user };
        template("id", &Candidate::new(Bundle::default(), setting), policy).spec.unwrap()
    }

    #[test]
    fn the_user_is_left_to_a_platform_that_picks_one() {
        let user = |picks| pod(picks, |_| ()).security_context.unwrap().run_as_user;
        assert_eq!([user(false), user(true)], [Some(99), None]);
    }

    #[test]
    fn a_secret_variable_comes_from_the_temporary_secret() {
        let pod = pod(false, |s| s.env = [("T".into(), EnvValue::Secret("hunter2".into()))].into());
        let json = serde_json::to_string(&pod).unwrap();
        assert!(!json.contains("hunter2") && !json.contains(CANDIDATE_SECRET), "{json}");
        assert_eq!(json.matches("haproxy-check-id").count(), 2);
    }

    #[test]
    fn a_sidecar_is_tolerated_and_another_command_is_not() {
        let ours = pod(false, |_| ());
        let mut theirs = ours.clone();
        theirs.containers.insert(0, Container::default());
        assert!(does_the_same(&theirs, &ours));
        theirs.containers[1].args = Some(vec!["-v".into()]);
        assert!(!does_the_same(&theirs, &ours));
    }

    #[test]
    fn a_mount_that_hides_the_config_is_not_tolerated() {
        let ours = pod(false, |_| ());
        let with_mount = |path: &str| {
            let mut theirs = ours.clone();
            theirs.containers[0]
                .volume_mounts
                .get_or_insert_default()
                .push(volumes::read_only("x", path));
            does_the_same(&theirs, &ours)
        };
        assert!(with_mount("/etc/ssl"));
        assert!(!with_mount("/usr/local/etc/haproxy/haproxy.cfg"));
    }
}
