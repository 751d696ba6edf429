//! What HAProxy runs in: a `Check` with every reference resolved.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::EnvVarSource;

use super::Content;
use crate::api::{Check, PodSettings};

pub const DEFAULT_IMAGE: &str = "haproxy:latest";

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub image: String,
    pub env: BTreeMap<String, EnvValue>,
    /// Only `-dW`, `-dD`, `-W` and `-L NAME`.
    pub args: Vec<String>,
    pub strict: bool,
    pub trial_start: bool,
    pub timeout: Duration,
    pub pod: PodSettings,
    /// The data of the Secrets and ConfigMaps in `pod.volumes`, by `Kind/name/key`.
    pub mounted: BTreeMap<String, Content>,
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
            trial_start: false,
            timeout: Check::default().timeout.into(),
            pod: PodSettings::default(),
            mounted: BTreeMap::new(),
        }
    }
}
