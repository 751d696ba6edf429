//! Which file of the bundle, or of a Secret or ConfigMap volume, is at a path in the pod.

use k8s_openapi::api::core::v1::VolumeMount;

use crate::api::Culprit;
use crate::candidate::{CONFIG_DIR, Content, Setting, VolumeSource, volume_sources};

pub struct MountedFile<'a> {
    /// Below the mount's path. Empty where the mount is the file itself.
    pub path: String,
    pub content: &'a Content,
    pub object: Culprit,
}

pub fn mounted_files<'a>(
    setting: &'a Setting,
    mount: &'a VolumeMount,
) -> impl Iterator<Item = MountedFile<'a>> {
    let volumes = setting.pod.volumes.iter().filter(|volume| volume.name == mount.name);
    volumes.flat_map(volume_sources).flat_map(move |VolumeSource { kind, name, items, .. }| {
        let prefix = format!("{kind}/{name}/");
        setting.mounted.iter().filter_map(move |(id, content)| {
            let key = id.strip_prefix(&prefix)?;
            let path = match items {
                [] => key,
                _ => &items.iter().find(|item| item.key == key)?.path,
            };
            let below = mount.sub_path.as_deref().unwrap_or_default();
            let path = std::path::Path::new(path).strip_prefix(below).ok()?.to_str()?.to_owned();
            Some(MountedFile { path, content, object: Culprit::new(kind, name).with_key(key) })
        })
    })
}

/// The name that a file at this path has in the bundle. A relative path starts in the bundle.
pub fn name_in_bundle(path: &str) -> Option<String> {
    let inside = match path.strip_prefix(CONFIG_DIR) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest,
        _ if path.starts_with('/') => return None,
        _ => path,
    };
    let parts: Vec<_> = inside.split('/').filter(|part| !["", "."].contains(part)).collect();
    Some(parts.join("/"))
}
