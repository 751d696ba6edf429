//! The volumes of a check's Pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    DownwardAPIVolumeFile, DownwardAPIVolumeSource, KeyToPath, ObjectFieldSelector, PodSpec,
    ProjectedVolumeSource, SecretProjection, SecretVolumeSource, Volume, VolumeMount,
    VolumeProjection,
};

use crate::api::names;
use crate::candidate::{CANDIDATE_SECRET, Candidate, Setting, secret_names};
use crate::check::{Command, SUPPORT_DIR, Stage};

const CANDIDATE_VOLUME: &str = "preflight-candidate";
const SUPPORT_VOLUME: &str = "preflight-support";

/// The support files of the `commands` are added to the Pod's `annotations`.
pub fn of(
    candidate: &Candidate,
    commands: &[Command],
    annotations: &mut BTreeMap<String, String>,
) -> (Vec<Volume>, Vec<VolumeMount>) {
    let Setting { pod, mount_path, .. } = candidate.setting();
    let (at_config, mut mounts): (Vec<_>, Vec<_>) = pod
        .volume_mounts
        .iter()
        .cloned()
        .partition(|it| Some(&it.mount_path) == mount_path.as_ref());
    let mounted_by =
        |mounts: &[VolumeMount], volume: &Volume| mounts.iter().any(|it| it.name == volume.name);
    let mut volumes: Vec<_> =
        pod.volumes.iter().filter(|it| mounted_by(&mounts, it)).cloned().collect();
    if let Some(folder) = mount_path {
        let beside = pod.volumes.iter().find(|volume| mounted_by(&at_config, volume));
        volumes.insert(0, candidate_volume(candidate, beside));
        mounts.insert(0, read_only(CANDIDATE_VOLUME, folder));
    } else {
        volumes.iter_mut().for_each(|volume| list_the_files(volume, candidate));
    }
    volumes.iter_mut().for_each(name_our_container);
    let support: Vec<_> = commands.iter().flat_map(|command| command.support.clone()).collect();
    if !support.is_empty() {
        volumes.push(support_volume(&support, annotations));
        mounts.push(read_only(SUPPORT_VOLUME, SUPPORT_DIR));
    }
    (volumes, mounts)
}

/// A `resourceFieldRef` must name a container of this Pod, so it gets the name of ours.
fn name_our_container(volume: &mut Volume) {
    let projected = volume.projected.iter_mut().flat_map(|it| it.sources.iter_mut().flatten());
    let lists = projected.filter_map(|source| source.downward_api.as_mut()?.items.as_mut());
    let files =
        lists.chain(volume.downward_api.as_mut().and_then(|it| it.items.as_mut())).flatten();
    for field in files.filter_map(|file| file.resource_field_ref.as_mut()) {
        field.container_name = Some(Stage::ConfigCheck.name().to_owned());
    }
}

pub fn name_the_secret(pod: &mut PodSpec, secret: &str) {
    let containers = pod.init_containers.iter_mut().flatten().chain(&mut pod.containers);
    let variables = containers.flat_map(|container| container.env.iter_mut().flatten());
    let in_env =
        variables.filter_map(|v| Some(&mut v.value_from.as_mut()?.secret_key_ref.as_mut()?.name));
    let in_volumes = pod.volumes.iter_mut().flatten().flat_map(secret_names);
    for name in in_env.chain(in_volumes).filter(|name| *name == CANDIDATE_SECRET) {
        secret.clone_into(name);
    }
}

/// The keys are listed, so that the variables in the same Secret don't appear as files.
fn every_file(candidate: &Candidate) -> Vec<KeyToPath> {
    let names = candidate.bundle().files().keys();
    names.map(|file| KeyToPath { key: file.clone(), path: file.clone(), mode: None }).collect()
}

fn list_the_files(volume: &mut Volume, candidate: &Candidate) {
    let plain = volume.secret.iter_mut().map(|it| (it.secret_name.as_deref(), &mut it.items));
    let projected = volume.projected.iter_mut().flat_map(|it| it.sources.iter_mut().flatten());
    let projected =
        projected.flat_map(|it| &mut it.secret).map(|it| (Some(&*it.name), &mut it.items));
    for (name, items) in plain.chain(projected) {
        if name == Some(CANDIDATE_SECRET) && items.as_ref().is_none_or(Vec::is_empty) {
            *items = Some(every_file(candidate));
        }
    }
}

/// `beside` is the workload's own volume at the config directory. If that is a projected volume,
/// its other sources are kept.
fn candidate_volume(candidate: &Candidate, beside: Option<&Volume>) -> Volume {
    let files = candidate.bundle().files();
    let (name, items) = (CANDIDATE_SECRET.to_owned(), Some(every_file(candidate)));
    let volume = Volume { name: CANDIDATE_VOLUME.to_owned(), ..Volume::default() };
    let Some(mut sources) = beside.and_then(|volume| volume.projected.clone()?.sources) else {
        let secret =
            SecretVolumeSource { secret_name: Some(name), items, ..SecretVolumeSource::default() };
        return Volume { secret: Some(secret), ..volume };
    };
    sources.retain_mut(|source| {
        let is_ours = source.secret.as_ref().is_some_and(|secret| secret.name == name);
        let of_secret = source.secret.as_mut().map(|secret| &mut secret.items);
        let listed = of_secret
            .or(source.config_map.as_mut().map(|map| &mut map.items))
            .and_then(Option::as_mut);
        let has_others = listed.is_none_or(|items| {
            items.retain(|item| !files.contains_key(&item.path));
            !items.is_empty()
        });
        has_others && !is_ours
    });
    // Of two sources for one file, the kubelet takes the last.
    let secret = Some(SecretProjection { name, items, optional: None });
    sources.push(VolumeProjection { secret, ..VolumeProjection::default() });
    Volume {
        projected: Some(ProjectedVolumeSource { sources: Some(sources), default_mode: None }),
        ..volume
    }
}

/// The files are stored in the Pod's annotations, so they don't count against the Secret's 1 MiB.
fn support_volume(files: &[(&str, &str)], annotations: &mut BTreeMap<String, String>) -> Volume {
    let items = files.iter().map(|(name, content)| {
        let key = format!("{}/{name}", names::GROUP);
        let field_path = format!("metadata.annotations['{key}']");
        annotations.insert(key, (*content).to_owned());
        DownwardAPIVolumeFile {
            path: (*name).to_owned(),
            field_ref: Some(ObjectFieldSelector { field_path, api_version: None }),
            ..DownwardAPIVolumeFile::default()
        }
    });
    let source = DownwardAPIVolumeSource { items: Some(items.collect()), default_mode: None };
    Volume { name: SUPPORT_VOLUME.to_owned(), downward_api: Some(source), ..Volume::default() }
}

pub fn read_only(volume: &str, path: &str) -> VolumeMount {
    let (name, mount_path) = (volume.to_owned(), path.to_owned());
    VolumeMount { name, mount_path, read_only: Some(true), ..VolumeMount::default() }
}
