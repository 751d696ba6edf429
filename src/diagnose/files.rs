//! All files that HAProxy can read in the pod, under the names by which we speak of them.

use std::collections::BTreeMap;
use std::path::Path;

use k8s_openapi::api::core::v1::VolumeMount;

use crate::api::Culprit;
use crate::candidate::{
    Bundle, Content, DEFAULT_IMAGE, Origin, Setting, absolute, files_of_mount, pod_files,
};

pub(crate) struct Files {
    /// The candidate's files by their keys, and those of other volumes by their paths.
    pub bundle: Bundle,
    /// The names of the config files, in the order in which HAProxy reads them.
    pub configs: Vec<String>,
    /// The folder of the first config. A relative path is looked up there.
    pub home: String,
    /// The name of the file at each path.
    names: BTreeMap<String, String>,
}

impl Files {
    pub fn new(bundle: &Bundle, setting: &Setting) -> Self {
        let (mut all, mut source_map) = (bundle.files().clone(), bundle.source_map.clone());
        let mut names = BTreeMap::new();
        for (path, file) in pod_files(bundle, setting) {
            let name = if file.object.is_some() { path.clone() } else { file.key.to_owned() };
            if let Some(object) = file.object {
                all.insert(name.clone(), file.content.clone());
                source_map.set(&name, [(1, Origin::verbatim(object))]);
            }
            names.insert(path, name);
        }
        let first = setting.config_files.first().map_or("/", String::as_str);
        let is_folder = names.keys().any(|path| Path::new(path).parent() == Some(Path::new(first)));
        let home = absolute(first, if is_folder { "." } else { ".." });
        let mut files =
            Self { bundle: Bundle::from_secret(all, source_map), configs: vec![], home, names };
        // Of a folder, HAProxy reads the files that end in `.cfg` and are not hidden.
        let is_read = |name: &str| name.ends_with(".cfg") && !name.starts_with('.');
        for path in &setting.config_files {
            let in_folder = files.in_folder(path).filter(|(own, _)| is_read(own)).map(|it| it.1);
            let read: Vec<_> =
                files.name_at(path).into_iter().chain(in_folder).map(String::from).collect();
            files.configs.extend(read);
        }
        files
    }

    /// The bundle alone, at the default path.
    pub fn of_bundle(bundle: &Bundle) -> Self {
        Self::new(bundle, &Setting::new(DEFAULT_IMAGE))
    }

    pub fn name_at(&self, path: &str) -> Option<&str> {
        self.names.get(&absolute(&self.home, path)).map(String::as_str)
    }

    /// For each file directly in this folder, its file name there, and our name for it.
    pub fn in_folder(&self, folder: &str) -> impl Iterator<Item = (&str, &str)> {
        let prefix = format!("{}/", absolute(&self.home, folder).trim_end_matches('/'));
        let below =
            self.paths().filter_map(move |(path, name)| Some((path.strip_prefix(&prefix)?, name)));
        below.filter(|(own, _)| !own.contains('/'))
    }

    /// Each path, and the name of the file there.
    pub fn paths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.names.iter().map(|(path, name)| (path.as_str(), name.as_str()))
    }

    pub fn is_config(&self, name: &str) -> bool {
        self.configs.iter().any(|config| config == name)
    }
}

pub struct MountedFile<'a> {
    /// Below the mount's path. Empty where the mount is the file itself.
    pub path: String,
    pub content: &'a Content,
    pub object: Culprit,
}

/// The files that a mount takes from Secrets and ConfigMaps other than the candidate.
pub fn mounted_files<'a>(
    setting: &'a Setting,
    mount: &'a VolumeMount,
) -> impl Iterator<Item = MountedFile<'a>> {
    let files = files_of_mount(None, setting, mount).into_iter();
    files.filter_map(|(path, it)| {
        Some(MountedFile { path, content: it.content, object: it.object? })
    })
}
