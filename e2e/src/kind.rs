//! The kinds of object that the tests read.

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};

#[derive(Clone, Copy, Debug)]
pub struct Kind<'a> {
    pub api_version: &'a str,
    pub name: &'a str,
}

pub const GATE: Kind = Kind::new("haproxy-preflight.dev/v1alpha1", "ConfigGate");
pub const VALIDATION: Kind = Kind::new("haproxy-preflight.dev/v1alpha1", "ConfigValidation");

pub const INSTANCE: Kind = Kind::new("proxy.haproxy.com/v1alpha1", "Instance");
pub const FRONTEND: Kind = Kind::new("config.haproxy.com/v1alpha1", "Frontend");
pub const BACKEND: Kind = Kind::new("config.haproxy.com/v1alpha1", "Backend");
pub const LISTEN: Kind = Kind::new("config.haproxy.com/v1alpha1", "Listen");
pub const RESOLVER: Kind = Kind::new("config.haproxy.com/v1alpha1", "Resolver");
/// What an Instance selects.
pub const SELECTED: [Kind; 4] = [FRONTEND, BACKEND, LISTEN, RESOLVER];

pub const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
pub const EVENT: Kind = Kind::new("v1", "Event");
pub const JOB: Kind = Kind::new("batch/v1", "Job");
pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
pub const POD: Kind = Kind::new("v1", "Pod");
pub const QUOTA: Kind = Kind::new("v1", "ResourceQuota");
pub const SECRET: Kind = Kind::new("v1", "Secret");
pub const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
pub const STATEFUL_SET: Kind = Kind::new("apps/v1", "StatefulSet");

impl<'a> Kind<'a> {
    pub const fn new(api_version: &'a str, name: &'a str) -> Self {
        Self { api_version, name }
    }

    pub fn resource(self) -> ApiResource {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", self.api_version));
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, self.name))
    }

    pub fn api(self, client: &Client, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(client.clone(), namespace, &self.resource())
    }
}
