//! The files that a pod gets only when it starts, and that a check therefore never has.

use std::path::Path;
use std::sync::LazyLock;

use k8s_openapi::api::core::v1::{Container, VolumeMount};
use regex::Regex;

use super::serving::Template;
use crate::candidate::Setting;
use crate::diagnose::config::Config;

static LOADED_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let keyword =
        r"\b(?:crt|crt-list|\w+-base|(?:ca|crl|lf)-file|errorfile \d+|lua-load[\w-]*)|\s-f";
    Regex::new(&format!(r#"(?:(?:{keyword})\s+|\bmap\w*\()["']?(/[^\s"',)]+)"#))
        .expect("a valid pattern")
});

pub(super) struct Unknowable<'a> {
    pub template: &'a Template,
    pub setting: &'a Setting,
    /// Whether the container's script runs other commands before HAProxy.
    pub has_preamble: bool,
}

impl Unknowable<'_> {
    /// Why we can't know what is at this path, if we can't.
    pub fn at(&self, path: &str) -> Option<String> {
        let Self { template, setting, has_preamble } = *self;
        let mount = setting.mount_at(path);
        let mut mounts = setting.pod.volume_mounts.iter().map(|it| &it.mount_path);
        let has_known_files =
            mounts.any(|it| Path::new(it).starts_with(path) && setting.supplies(it));
        let writer = match mount {
            _ if setting.supplies(path) => return None,
            Some(mount) if is_a_claim_of_each_pod(template, mount) => {
                return Some(format!("{path} is on a claim that each pod has for itself"));
            }
            mount => mount.and_then(|mount| other_writer(template, mount)),
        };
        let writer =
            writer.or((has_preamble && !has_known_files).then(|| "its script".to_owned()))?;
        Some(format!("{writer} may write {path} when the pod starts"))
    }

    /// Like [`Self::at`], for the certificates, maps and other files that the config loads from a
    /// volume.
    pub fn loaded_by(&self, config: &Config) -> Option<String> {
        let paths = config.lines.iter().flat_map(|line| LOADED_PATH.captures_iter(&line.raw));
        paths
            .filter(|found| self.setting.mount_at(&found[1]).is_some())
            .find_map(|found| self.at(&found[1]))
    }
}

fn is_a_claim_of_each_pod(template: &Template, mount: &VolumeMount) -> bool {
    template.pod.volumes.iter().flatten().all(|volume| volume.name != mount.name)
}

fn other_writer(Template { container, pod, .. }: &Template, mount: &VolumeMount) -> Option<String> {
    let can_write = |other: &&Container| {
        let mut mounts = other.volume_mounts.iter().flatten();
        other.name != container.name
            && mounts.any(|it| it.name == mount.name && it.read_only != Some(true))
    };
    let init = pod.init_containers.iter().flatten().find(can_write);
    let init = init.map(|it| format!("the init container {}", it.name));
    init.or(pod.containers.iter().find(can_write).map(|it| format!("the container {}", it.name)))
}
