//! Adjusts a check's volumes, so that none hides the candidate or holds a service account token.

use std::collections::BTreeMap;
use std::path::Path;

use k8s_openapi::api::core::v1::{ConfigMapVolumeSource, Volume, VolumeMount};

use super::snapshot::{BuildResult, View};
use crate::api::PodSettings;
use crate::candidate::{
    Bundle, CANDIDATE_SECRET, CONFIG_FILE, Content, VolumeSource, absolute, secret_names,
    volume_sources,
};

/// Where a pod finds the cluster's CA. A check gets the CA there, but never the token.
const SERVICE_ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const CLUSTER_CA: &str = "kube-root-ca.crt";

/// Makes room for the whole bundle at `folder`, by dropping the mounts that would hide its files.
/// Only a projected volume may stay there, because it can add files of other sources.
pub(super) fn fit(
    pod: &mut PodSettings,
    bundle: &Bundle,
    folder: &str,
    runtime_secret: Option<&str>,
) {
    point_at_candidate(pod, &[]);
    let below = |mount: &VolumeMount| {
        Path::new(&mount.mount_path).strip_prefix(folder).ok()?.to_str().map(str::to_owned)
    };
    let has_config =
        |it: &&VolumeMount| below(it).is_some_and(|it| it.is_empty() || it == CONFIG_FILE);
    let config_secrets = pod.volume_mounts.iter().filter(has_config).filter_map(|mount| {
        pod.volumes.iter().find(|it| it.name == mount.name)?.secret.as_ref()?.secret_name.clone()
    });
    let config_secrets: Vec<String> = config_secrets.collect();
    let is_projected =
        |name: &str| pod.volumes.iter().any(|v| v.name == name && v.projected.is_some());
    pod.volume_mounts.retain(|mount| match below(mount).as_deref() {
        Some("") => mount.sub_path.is_none() && is_projected(&mount.name),
        Some(file) => bundle.get(file).is_none(),
        None => true,
    });
    let replaced = config_secrets.iter().map(String::as_str).chain(runtime_secret);
    point_at_candidate(pod, &Vec::from_iter(replaced));
    add_cluster_ca(pod, bundle.get(CONFIG_FILE));
}

/// Replaces these Secrets by the candidate, and drops tokens and the volumes that nothing mounts.
pub(super) fn point_at_candidate(pod: &mut PodSettings, secrets: &[&str]) {
    for mount in &mut pod.volume_mounts {
        // The container runtime cleans the path, and the API server doesn't.
        mount.mount_path = absolute("/", &mount.mount_path);
    }
    pod.volumes.retain(|volume| pod.volume_mounts.iter().any(|mount| mount.name == volume.name));
    for volume in &mut pod.volumes {
        secret_names(volume)
            .filter(|name| secrets.contains(&name.as_str()))
            .for_each(|name| CANDIDATE_SECRET.clone_into(name));
        if let Some(sources) = volume.projected.as_mut().and_then(|it| it.sources.as_mut()) {
            sources.retain(|source| source.service_account_token.is_none());
        }
    }
}

/// Mounts the cluster's CA if one of the files names its folder. Returns whether it did.
pub(super) fn add_cluster_ca<'a>(
    pod: &mut PodSettings,
    files: impl IntoIterator<Item = &'a Content>,
) -> bool {
    let is_needed = pod.volume_mounts.iter().all(|mount| mount.mount_path != SERVICE_ACCOUNT_DIR)
        && files.into_iter().any(|it| it.text().contains(SERVICE_ACCOUNT_DIR));
    if is_needed {
        let (name, mount_path) =
            ("preflight-cluster-ca".to_owned(), SERVICE_ACCOUNT_DIR.to_owned());
        let config_map =
            Some(ConfigMapVolumeSource { name: CLUSTER_CA.into(), ..Default::default() });
        pod.volumes.push(Volume { name: name.clone(), config_map, ..Volume::default() });
        pod.volume_mounts.push(VolumeMount { name, mount_path, ..VolumeMount::default() });
    }
    is_needed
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
    use crate::candidate::CONFIG_DIR;

    fn fitted(mounts: &[(&str, &str)], volumes: Value) -> Value {
        let mounts: Vec<_> =
            mounts.iter().map(|(name, path)| json!({"name": name, "mountPath": path})).collect();
        let mut pod = from_value(json!({"volumeMounts": mounts, "volumes": volumes})).unwrap();
        let mut bundle = Bundle::default();
        bundle.insert(CONFIG_FILE, "".into(), []).unwrap();
        fit(&mut pod, &bundle, CONFIG_DIR, Some("runtime"));
        let once = pod.clone();
        fit(&mut pod, &bundle, CONFIG_DIR, None);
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
