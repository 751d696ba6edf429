//! Builds the Job of a standby.

use std::time::Duration;

use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{EmptyDirVolumeSource, PodTemplateSpec, Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::inside::FILES_DIR;
use crate::api::names::label;
use crate::candidate::{Bundle, Candidate, Digest, EnvValue, Setting, files_of_mount};
use crate::check::{SUPPORT_DIR, helper, labels, writes_files};
use crate::runner::job::{self, JobPolicy};

/// The value of the label `check-id`, by which a NetworkPolicy or a log collector selects check
/// Pods.
const CHECK_ID: &str = "standby";
const FILES_VOLUME: &str = "preflight-files";

/// The Pod for one check environment.
#[derive(Debug, PartialEq)]
pub struct Standby {
    /// Equal for all candidates that this Pod can check.
    pub id: String,
    template: PodTemplateSpec,
}

impl Standby {
    pub fn of(candidate: &Candidate, policy: JobPolicy, helper_image: &str) -> Self {
        let (setting, single_files) = emptied(candidate);
        let mut installer = job::helper_container(&setting.pod);
        installer.image = Some(helper_image.to_owned());
        installer.args.get_or_insert_default().extend(single_files);
        installer.volume_mounts.get_or_insert_default().push(files_mount(FILES_DIR, None));

        let mut template =
            job::template(CHECK_ID, &Candidate::new(Bundle::default(), setting), policy);
        let pod = template.spec.get_or_insert_default();
        pod.init_containers = Some(vec![installer]);
        // The kubelet must restart the container if a question takes all its memory.
        pod.restart_policy = Some("OnFailure".to_owned());
        pod.containers.iter_mut().for_each(|it| it.command = Some(helper("stand-by")));

        let json = serde_json::to_vec(&template).unwrap_or_default();
        let id = Digest::short(Digest::of([json]).as_str()).to_owned();
        let pod_labels = template.metadata.get_or_insert_default().labels.get_or_insert_default();
        pod_labels.insert(label::STANDBY.to_owned(), id.clone());
        Self { id, template }
    }

    /// `number` counts the replacements. The name is computed, so two replicas start the same Job.
    pub(super) fn job(&self, number: u32, lifetime: Duration, policy: JobPolicy) -> Job {
        let mut labels = labels(CHECK_ID);
        labels.insert(label::STANDBY.to_owned(), self.id.clone());
        let name = Some(format!("haproxy-standby-{}-{number}", self.id));
        Job {
            metadata: ObjectMeta { name, labels: Some(labels), ..ObjectMeta::default() },
            spec: Some(JobSpec {
                active_deadline_seconds: Some(lifetime.as_secs().try_into().unwrap_or(i64::MAX)),
                ttl_seconds_after_finished: Some(policy.ttl_seconds()),
                template: self.template.clone(),
                ..JobSpec::default()
            }),
            status: None,
        }
    }
}

/// Returns the setting without the files and variables, which each question brings. Also returns
/// the paths below [`FILES_DIR`] that must be files before the Pod starts.
fn emptied(candidate: &Candidate) -> (Setting, Vec<String>) {
    let given = candidate.setting();
    let mut pod = given.pod.clone();
    let mut single_files = Vec::new();
    pod.volume_mounts.retain(|mount| Some(&mount.mount_path) != given.mount_path.as_ref());
    for (index, mount) in pod.volume_mounts.iter_mut().enumerate() {
        let mut volumes = given.pod.volumes.iter().filter(|volume| volume.name == mount.name);
        // A claim that we held for an hour could keep a serving pod from moving to another node.
        let is_disk =
            volumes.any(|it| it.empty_dir.is_some() || it.persistent_volume_claim.is_some());
        if is_disk || mount.sub_path_expr.is_some() || given.supplies(&mount.mount_path) {
            let files = files_of_mount(Some(candidate.bundle()), given, mount);
            single_files.extend(files.iter().any(|it| it.0.is_empty()).then(|| index.to_string()));
            *mount = files_mount(&mount.mount_path, Some(index.to_string()));
        }
    }
    pod.volume_mounts
        .extend(given.mount_path.iter().map(|it| files_mount(it, Some("config".into()))));
    pod.volume_mounts.extend([
        files_mount(SUPPORT_DIR, Some("support".into())),
        files_mount(FILES_DIR, None),
        VolumeMount { read_only: Some(true), ..job::helper_mount() },
    ]);
    // Private keys stay off the node's disk.
    let in_memory = EmptyDirVolumeSource { medium: Some("Memory".to_owned()), size_limit: None };
    let files =
        Volume { name: FILES_VOLUME.to_owned(), empty_dir: Some(in_memory), ..Volume::default() };
    pod.volumes.extend([files, job::helper_volume()]);
    let rights = pod.container_security_context.get_or_insert_default();
    rights.read_only_root_filesystem = match writes_files(candidate) {
        true => rights.read_only_root_filesystem.or(Some(false)),
        false => Some(true),
    };
    let mut env = given.env.clone();
    env.retain(|_, value| matches!(value, EnvValue::FromPod(_)));
    (Setting { env, pod, mount_path: None, ..Setting::new(&given.image) }, single_files)
}

fn files_mount(path: &str, sub_path: Option<String>) -> VolumeMount {
    VolumeMount {
        name: FILES_VOLUME.to_owned(),
        mount_path: path.to_owned(),
        sub_path,
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn standby(change: impl FnOnce(&mut Bundle, &mut Setting)) -> Standby {
        let (mut bundle, mut setting) = (Bundle::default(), Setting::new("haproxy:3.0"));
        change(&mut bundle, &mut setting);
        let policy = JobPolicy { ttl: Duration::ZERO, platform_picks_user: false };
        Standby::of(&Candidate::new(bundle, setting), policy, "ours:1")
    }

    #[test]
    fn what_a_question_brings_needs_no_other_pod() {
        let other_question = standby(|bundle, setting| {
            bundle.insert("haproxy.cfg", "global\n lua-load x\n".into(), []).unwrap();
            setting.env.insert("TOKEN".into(), EnvValue::Secret("hunter2".into()));
            (setting.args, setting.trial_start) = (vec!["-dW".into()], true);
        });
        assert_eq!(other_question, standby(|_, _| ()));
    }

    #[test]
    fn image_user_dns_and_paths_each_need_their_own() {
        let mut ids = vec![
            standby(|_, _| ()).id,
            standby(|_, it| it.image = "haproxy:2.6".into()).id,
            standby(|_, it| it.pod.image_user = true).id,
            standby(|_, it| it.pod.dns_policy = Some("Default".into())).id,
            standby(|_, it| it.mount_path = Some("/etc/lb".into())).id,
        ];
        ids.sort();
        ids.dedup();
        assert_eq!(ids.len(), 5);
    }

    #[test]
    fn it_mounts_no_secret_and_no_claim() {
        let standby = standby(|_, setting| {
            setting.mounted = [("Secret/tls/key".into(), "1".into())].into();
            setting.pod = from_value(json!({
                "volumes": [
                    {"name": "tls", "secret": {"secretName": "tls"}},
                    {"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}},
                ],
                "volumeMounts": [
                    {"name": "disk", "mountPath": "/disk"},
                    {"name": "tls", "mountPath": "/etc/key", "subPath": "key"},
                ],
            }))
            .unwrap();
        });
        let pod = standby.template.spec.unwrap();
        assert!(pod.volumes.unwrap().iter().all(|volume| volume.empty_dir.is_some()));
        assert_eq!(pod.init_containers.unwrap()[0].args.as_ref().unwrap()[2..], ["1"]);
    }
}
