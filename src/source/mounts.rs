//! Adjusts a check's volumes, so that none hides the candidate or holds a service account token.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, Volume, VolumeMount};

use super::snapshot::{BuildResult, View};
use crate::api::PodSettings;
use crate::candidate::{
    Bundle, CANDIDATE_SECRET, CONFIG_DIR, CONFIG_FILE, Content, VolumeSource, secret_names,
    volume_sources,
};

/// Where a pod finds the cluster's CA. A check gets the CA there, but never the token.
const SERVICE_ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const CLUSTER_CA: &str = "kube-root-ca.crt";

/// Points mounts of the runtime Secret at the candidate, and drops mounts that would hide its files.
/// Only a projected volume may stay at `CONFIG_DIR`, because it can add files of other sources.
pub(super) fn fit(pod: &mut PodSettings, bundle: &Bundle, runtime_secret: Option<&str>) {
    for mount in &mut pod.volume_mounts {
        mount.mount_path = normalised(&mount.mount_path).to_string_lossy().into_owned();
    }
    let holds_config = |mount: &&VolumeMount| match file_in_config(&mount.mount_path) {
        Some(file) => file.is_empty() || file == CONFIG_FILE,
        None => false,
    };
    let config_volumes = pod.volume_mounts.iter().filter(holds_config).map(|mount| &mount.name);
    let config_secrets = config_volumes.filter_map(|name| {
        pod.volumes.iter().find(|volume| volume.name == *name)?.secret.as_ref()?.secret_name.clone()
    });
    let replaced: Vec<String> = config_secrets.chain(runtime_secret.map(str::to_owned)).collect();
    for volume in &mut pod.volumes {
        secret_names(volume)
            .filter(|name| replaced.contains(name))
            .for_each(|name| CANDIDATE_SECRET.clone_into(name));
        if let Some(sources) = volume.projected.as_mut().and_then(|it| it.sources.as_mut()) {
            sources.retain(|source| source.service_account_token.is_none());
        }
    }
    let is_projected =
        |name: &str| pod.volumes.iter().any(|v| v.name == name && v.projected.is_some());
    pod.volume_mounts.retain(|mount| match file_in_config(&mount.mount_path) {
        Some("") => mount.sub_path.is_none() && is_projected(&mount.name),
        Some(file) => bundle.get(file).is_none(),
        None => true,
    });
    pod.volumes.retain(|volume| pod.volume_mounts.iter().any(|mount| mount.name == volume.name));

    let needs_ca =
        bundle.get(CONFIG_FILE).is_some_and(|it| it.text().contains(SERVICE_ACCOUNT_DIR));
    if needs_ca && pod.volume_mounts.iter().all(|mount| mount.mount_path != SERVICE_ACCOUNT_DIR) {
        let (name, mount_path) =
            ("preflight-cluster-ca".to_owned(), SERVICE_ACCOUNT_DIR.to_owned());
        let source = ConfigMapVolumeSource { name: CLUSTER_CA.to_owned(), ..Default::default() };
        pod.volumes.push(Volume {
            name: name.clone(),
            config_map: Some(source),
            ..Volume::default()
        });
        pod.volume_mounts.push(VolumeMount { name, mount_path, ..VolumeMount::default() });
    }
}

/// Resolves `.`, `..` and repeated slashes, as the container runtime does but the API server doesn't.
fn normalised(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::from("/"), |mut clean, component| {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => _ = clean.pop(),
            _ => {}
        }
        clean
    })
}

/// The path relative to `CONFIG_DIR`, which is empty for that folder itself.
fn file_in_config(path: &str) -> Option<&str> {
    Path::new(path).strip_prefix(CONFIG_DIR).ok()?.to_str()
}

/// What the Secrets and ConfigMaps of these volumes hold, by `Kind/name/key`.
pub(super) fn contents(view: View, volumes: &[Volume]) -> BuildResult<BTreeMap<String, Content>> {
    let sources = volumes.iter().flat_map(volume_sources);
    let wanted = sources.filter(|source| source.name != CANDIDATE_SECRET);
    let mut contents = BTreeMap::new();
    for VolumeSource { kind, name, optional, .. } in wanted {
        let data = view.pod_reference(kind, name, optional)?.map(|stored| stored.data.clone());
        contents.extend(data.into_iter().flatten().map(|(k, v)| (format!("{kind}/{name}/{k}"), v)));
    }
    Ok(contents)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn fitted(mounts: &[(&str, &str)], volumes: Value) -> Value {
        let mounts: Vec<_> =
            mounts.iter().map(|(name, path)| json!({"name": name, "mountPath": path})).collect();
        let mut pod = from_value(json!({"volumeMounts": mounts, "volumes": volumes})).unwrap();
        let mut bundle = Bundle::default();
        bundle.insert(CONFIG_FILE, "".into(), []).unwrap();
        fit(&mut pod, &bundle, Some("runtime"));
        let once = pod.clone();
        fit(&mut pod, &bundle, None);
        assert_eq!(pod, once, "a staged check is fitted again, and must keep its digest");
        json!(pod)
    }

    #[test]
    fn no_spelling_of_a_path_hides_the_candidate() {
        for path in [
            "/usr/local/etc/haproxy/",
            "usr/local//etc/./haproxy",
            "/usr/local/etc/x/../haproxy/haproxy.cfg",
        ] {
            let old = json!([{"name": "old", "configMap": {"name": "old"}}]);
            assert_eq!(fitted(&[("old", path)], old), json!({}), "{path}");
        }
    }

    #[test]
    fn the_candidate_stands_in_for_the_runtime_secret_wherever_it_is_mounted() {
        let secret = |name| json!({"name": name, "secret": {"secretName": name}});
        let mounts = [
            ("runtime", "/etc/haproxy"),
            ("config", CONFIG_DIR),
            ("config", "/maps"),
            ("tls", "/tls"),
        ];
        let pod = fitted(&mounts, json!(["runtime", "config", "tls", "unmounted"].map(secret)));
        let names = pod["volumes"].as_array().unwrap().iter().map(|it| &it["secret"]["secretName"]);
        assert_eq!(names.collect::<Vec<_>>(), [CANDIDATE_SECRET, CANDIDATE_SECRET, "tls"]);
    }

    #[test]
    fn a_projection_keeps_its_other_sources_but_no_token() {
        let tls = json!({"secret": {"name": "tls"}});
        let sources = json!([{"serviceAccountToken": {"path": "token"}}, tls]);
        let pod = fitted(
            &[("all", CONFIG_DIR)],
            json!([{"name": "all", "projected": {"sources": sources}}]),
        );
        assert_eq!(pod["volumes"][0]["projected"]["sources"], json!([tls]));
    }
}
