//! What HAProxy runs in: a `Check` with every reference resolved.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::EnvVarSource;

use super::{CONFIG_DIR, CONFIG_FILE, Comparison, Content};
use crate::api::{Check, LintLevels, PodSettings, RequestList};

pub const DEFAULT_IMAGE: &str = "haproxy:latest";

pub(crate) fn default_config() -> String {
    format!("{CONFIG_DIR}/{CONFIG_FILE}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub image: String,
    pub env: BTreeMap<String, EnvValue>,
    /// Only `-dW`, `-dD`, `-dr`, `-W` and `-L NAME`.
    pub args: Vec<String>,
    pub strict: bool,
    pub lints: LintLevels,
    pub refuse_new_warnings: bool,
    pub comparison: Comparison,
    pub requests: Vec<RequestList>,
    pub trial_start: bool,
    pub timeout: Duration,
    pub pod: PodSettings,
    /// The data of the Secrets and ConfigMaps in `pod.volumes`, by `Kind/name/key`.
    pub mounted: BTreeMap<String, Content>,
    /// The folder that has the whole bundle. With `None`, only the pod's own mounts show its files.
    pub mount_path: Option<String>,
    /// Each `-f`, in order.
    pub config_files: Vec<String>,
    /// What the check can't do as the serving pod does.
    pub caveats: Vec<String>,
    /// The same setting before the workload's command line and mounts were mirrored, if it differs.
    pub unmirrored: Option<Box<Setting>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EnvValue {
    /// In the kubelet's syntax: `$$` is a dollar, and `$(NAME)` a variable of the other two kinds.
    Text(String),
    Secret(Content),
    /// Known only once the Pod runs, such as its address.
    FromPod(Box<EnvVarSource>),
}

impl EnvValue {
    pub fn literal(value: &str) -> Self {
        Self::Text(value.replace('$', "$$"))
    }
}

impl Setting {
    /// The image alone, with the defaults for all else.
    pub fn new(image: impl Into<String>) -> Self {
        Self {
            image: image.into(),
            env: BTreeMap::new(),
            args: Vec::new(),
            strict: false,
            lints: LintLevels::new(),
            refuse_new_warnings: false,
            comparison: Comparison::default(),
            requests: Vec::new(),
            trial_start: false,
            timeout: Check::default().timeout.into(),
            pod: PodSettings::default(),
            mounted: BTreeMap::new(),
            mount_path: Some(CONFIG_DIR.to_owned()),
            config_files: vec![default_config()],
            caveats: Vec::new(),
            unmirrored: None,
        }
    }

    /// Whether HAProxy reads haproxy.cfg alone, with the whole bundle at the default path.
    pub(crate) fn has_standard_layout(&self) -> bool {
        self.mount_path.as_deref() == Some(CONFIG_DIR) && self.config_files == [default_config()]
    }

    /// podman and CRI-O refuse a short name, so our own default is pulled by its full one.
    pub(crate) fn image_to_pull(&self) -> &str {
        if self.image == DEFAULT_IMAGE { "docker.io/library/haproxy:latest" } else { &self.image }
    }
}
