//! The Secrets and ConfigMaps behind a volume.

use k8s_openapi::api::core::v1::{KeyToPath, Volume};

use crate::api::Kind;

/// Stands for the temporary Secret in a variable or volume, since its name differs in each check.
pub const CANDIDATE_SECRET: &str = "candidate.haproxy-preflight.dev";

pub struct VolumeSource<'a> {
    pub kind: Kind,
    pub name: &'a str,
    /// Empty where every key is a file of its own name.
    pub items: &'a [KeyToPath],
    pub optional: Option<bool>,
}

/// The Secret or ConfigMap of a volume, or all those of a projected volume.
pub fn volume_sources(volume: &Volume) -> Vec<VolumeSource<'_>> {
    let mut found = Vec::new();
    if let Some(it) = &volume.secret {
        found.extend(
            it.secret_name.as_ref().map(|name| (Kind::Secret, name, &it.items, it.optional)),
        );
    }
    if let Some(it) = &volume.config_map {
        found.push((Kind::ConfigMap, &it.name, &it.items, it.optional));
    }
    for source in volume.projected.iter().flat_map(|projected| &projected.sources).flatten() {
        if let Some(it) = &source.secret {
            found.push((Kind::Secret, &it.name, &it.items, it.optional));
        }
        if let Some(it) = &source.config_map {
            found.push((Kind::ConfigMap, &it.name, &it.items, it.optional));
        }
    }
    let sources = found.into_iter().map(|(kind, name, items, optional)| VolumeSource {
        kind,
        name,
        items: items.as_deref().unwrap_or_default(),
        optional,
    });
    sources.collect()
}

/// The names of the Secrets that a volume mounts, to swap `CANDIDATE_SECRET` in or out.
pub fn secret_names(volume: &mut Volume) -> impl Iterator<Item = &mut String> {
    let plain = volume.secret.iter_mut().filter_map(|secret| secret.secret_name.as_mut());
    let projected = volume.projected.iter_mut().flat_map(|p| p.sources.iter_mut().flatten());
    plain.chain(projected.filter_map(|source| Some(&mut source.secret.as_mut()?.name)))
}
