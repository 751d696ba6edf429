//! The parts of a serving pod that a check copies: image, variables, flags, volumes and user.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Container, EmptyDirVolumeSource, EnvFromSource, EnvVar, LocalObjectReference, PodSpec, Volume,
    VolumeMount,
};
use serde::Deserialize;

use super::{Error, OperatorResource};
use crate::api::{PodSettings, Reason, names};

const RUN_DIR: &str = "/var/lib/haproxy/run";
const RSYSLOG_DIR: &str = "/var/lib/rsyslog";
/// Where the operator's init container writes `BIND_ADDRESS`.
pub(super) const HOST_ENV_FILE: &str = "/var/lib/haproxy/run/env";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Serving {
    pub(super) image: Option<String>,
    pub(super) env: Vec<EnvVar>,
    pub(super) env_from: Vec<EnvFromSource>,
    pub(super) args: Vec<String>,
    pub(super) pod: PodSettings,
    pub(super) bind_address: Option<String>,
    /// The Secret that the candidate is to replace.
    pub(super) runtime_secret: Option<String>,
    pub(super) template: Option<Box<Template>>,
    /// What a check can't do as this pod does.
    pub(super) caveats: Vec<String>,
}

/// A workload's pod template.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Template {
    /// Such as `Deployment edge`.
    pub name: String,
    /// The one that runs HAProxy.
    pub container: Container,
    pub pod: PodSpec,
}

/// The fields of an Instance that shape its pod.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodFields {
    image: Option<String>,
    image_pull_policy: Option<String>,
    image_pull_secrets: Option<Vec<LocalObjectReference>>,
    service_account_name: Option<String>,
    env: Option<BTreeMap<String, String>>,
    placement: Option<Placement>,
    network: Option<Network>,
    init_containers: Option<Vec<Named>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Placement {
    node_selector: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Network {
    #[serde(rename = "hostIPs")]
    host_ips: Option<BTreeMap<String, String>>,
}

impl Serving {
    /// The pod that the operator makes for this Instance.
    pub fn of_instance(instance: &OperatorResource) -> Result<Self, Error> {
        let fields: PodFields =
            serde_path_to_error::deserialize(&instance.spec).map_err(|error| {
                let message =
                    format!("{}: spec.{} has the wrong type", instance.culprit(), error.path());
                Error::new(Reason::RenderFailed, message).blaming(instance.culprit())
            })?;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let host_ips = fields.network.and_then(|network| network.host_ips).unwrap_or_default();
        let bind_address = host_ips.into_values().next();

        let mut env = vec![variable("HAPROXY_SOCKET", &format!("{RUN_DIR}/haproxy.sock"))];
        env.extend(fields.env.iter().flatten().map(|(name, value)| variable(name, value)));
        env.sort_by(|a, b| a.name.cmp(&b.name));
        env.extend(bind_address.as_ref().map(|_| variable("ENV_FILE", HOST_ENV_FILE)));

        let mut pod = PodSettings {
            image_pull_policy: given(fields.image_pull_policy),
            image_pull_secrets: fields.image_pull_secrets,
            service_account_name: given(fields.service_account_name),
            node_selector: fields.placement.and_then(|placement| placement.node_selector),
            ..PodSettings::default()
        };
        mount_scratch(&mut pod, "haproxy-run", RUN_DIR);
        if instance.spec["configuration"]["global"]["logging"]["enabled"] == true {
            mount_scratch(&mut pod, "rsyslog-run", RSYSLOG_DIR);
        }
        let caveat = |it: Named| {
            format!(
                "the init container {} is not run, so the files that it writes are not checked",
                it.name
            )
        };
        let runtime_secret = Some(names::runtime_secret(instance.name()));
        Ok(Self {
            image: given(fields.image),
            env,
            pod,
            bind_address,
            runtime_secret,
            caveats: fields.init_containers.into_iter().flatten().map(caveat).collect(),
            ..Self::default()
        })
    }

    /// The same pod with the image and env of a StatefulSet, which may lag behind its Instance.
    pub fn running(&self, container: &Container) -> Self {
        Self {
            image: container.image.clone(),
            env: container.env.clone().unwrap_or_default(),
            env_from: container.env_from.clone().unwrap_or_default(),
            ..self.clone()
        }
    }
}

pub(super) fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar { name: name.to_owned(), value: Some(value.to_owned()), value_from: None }
}

pub(super) fn scratch(name: &str) -> Volume {
    let empty_dir = Some(EmptyDirVolumeSource::default());
    Volume { name: name.to_owned(), empty_dir, ..Volume::default() }
}

fn mount_scratch(pod: &mut PodSettings, name: &str, path: &str) {
    pod.volumes.push(scratch(name));
    let (name, mount_path) = (name.to_owned(), path.to_owned());
    pod.volume_mounts.push(VolumeMount { name, mount_path, ..VolumeMount::default() });
}
