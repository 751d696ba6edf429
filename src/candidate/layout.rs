//! Which file is at which path in the pod.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use k8s_openapi::api::core::v1::VolumeMount;

use super::{Bundle, CANDIDATE_SECRET, Content, Setting, VolumeSource, volume_sources};
use crate::api::Culprit;

/// A file of the bundle, or of another Secret or ConfigMap that the pod mounts.
#[derive(Clone, PartialEq)]
pub(crate) struct PodFile<'a> {
    pub content: &'a Content,
    /// Its key in the bundle, or in `object`.
    pub key: &'a str,
    /// `None` for a file of the bundle.
    pub object: Option<Culprit>,
}

/// All files in the pod, by their absolute paths. A mount hides what an outer mount has at its
/// path.
pub(crate) fn pod_files<'a>(
    bundle: &'a Bundle,
    setting: &'a Setting,
) -> BTreeMap<String, PodFile<'a>> {
    let mounts = setting.pod.volume_mounts.iter().map(|it| (it.mount_path.as_str(), Some(it)));
    let mut mounts: Vec<_> =
        mounts.chain(setting.mount_path.as_deref().map(|it| (it, None))).collect();
    mounts.sort_by_key(|(path, _)| Path::new(path).components().count());
    let mut files = BTreeMap::new();
    for (path, mount) in mounts {
        let inside = match mount {
            Some(mount) => {
                files.retain(|hidden: &String, _| !Path::new(hidden).starts_with(path));
                files_of_mount(Some(bundle), setting, mount)
            }
            // The bundle shares its folder with a projected volume that is mounted there.
            None => own_files(bundle).map(|file| (file.key.to_owned(), file)).collect(),
        };
        files.extend(inside.into_iter().map(|(below, file)| (absolute(path, &below), file)));
    }
    files
}

fn own_files(bundle: &Bundle) -> impl Iterator<Item = PodFile<'_>> {
    bundle.files().iter().map(|(key, content)| PodFile { content, key, object: None })
}

/// The files of a mount, each with its path below the mount. That path is empty where the mount is
/// the file itself. Of two files with one path, the kubelet keeps the last.
pub(crate) fn files_of_mount<'a>(
    bundle: Option<&'a Bundle>,
    setting: &'a Setting,
    mount: &VolumeMount,
) -> Vec<(String, PodFile<'a>)> {
    let volumes = setting.pod.volumes.iter().filter(|volume| volume.name == mount.name);
    let mut files = Vec::new();
    for source in volumes.flat_map(volume_sources) {
        for file in files_of_source(bundle, setting, &source) {
            let listed = source.items.iter().filter(|it| it.key == file.key).map(|it| &*it.path);
            for path in listed.chain(source.items.is_empty().then_some(file.key)) {
                let below = Path::new(path).strip_prefix(mount.sub_path.as_deref().unwrap_or(""));
                files.extend(below.map(|below| (below.display().to_string(), file.clone())));
            }
        }
    }
    files
}

/// Every key of a volume's Secret or ConfigMap.
pub(crate) fn files_of_source<'a>(
    bundle: Option<&'a Bundle>,
    setting: &'a Setting,
    &VolumeSource { kind, name, .. }: &VolumeSource<'_>,
) -> Vec<PodFile<'a>> {
    if name == CANDIDATE_SECRET {
        return bundle.into_iter().flat_map(own_files).collect();
    }
    let prefix = format!("{kind}/{name}/");
    let file = |(id, content): (&'a String, &'a Content)| {
        let key = id.strip_prefix(&prefix)?;
        Some(PodFile { content, key, object: Some(Culprit::new(kind, name).with_key(key)) })
    };
    setting.mounted.iter().filter_map(file).collect()
}

/// `path` as seen from `folder`, with `.`, `..` and repeated slashes resolved.
pub(crate) fn absolute(folder: &str, path: &str) -> String {
    let joined = Path::new(folder).join(path);
    let clean = joined.components().fold(PathBuf::from("/"), |mut clean, component| {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => _ = clean.pop(),
            _ => {}
        }
        clean
    });
    clean.display().to_string()
}

impl Setting {
    /// The innermost of the pod's own mounts that contains this path.
    pub(crate) fn mount_at(&self, path: &str) -> Option<&VolumeMount> {
        let mounts = self.pod.volume_mounts.iter();
        let around = mounts.filter(|mount| Path::new(path).starts_with(&mount.mount_path));
        around.max_by_key(|mount| mount.mount_path.len())
    }

    /// Whether nothing is mounted at this path, around it or inside it.
    pub(crate) fn leaves_to_the_image(&self, path: &str) -> bool {
        let mounts = self.pod.volume_mounts.iter().map(|mount| &mount.mount_path);
        let mut mounts = mounts.chain(&self.mount_path).map(Path::new);
        mounts.all(|mount| !mount.starts_with(path) && !Path::new(path).starts_with(mount))
    }

    /// Whether a Secret or ConfigMap decides what is at this path, and not the image or a disk.
    pub(crate) fn supplies(&self, path: &str) -> bool {
        match self.mount_at(path) {
            Some(mount) => {
                let mut volumes = self.pod.volumes.iter().filter(|it| it.name == mount.name);
                volumes.any(|volume| !volume_sources(volume).is_empty())
            }
            None => self.mount_path.iter().any(|folder| Path::new(path).starts_with(folder)),
        }
    }
}
