//! Turns kubectl's connection options into a client and a namespace.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use kube::api::{DynamicObject, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Api, Client, Config, ResourceExt};

use super::{Exit, Failure};
use crate::api::{ConfigGate, Kind, Reason};
use crate::cluster::{self, ApiError, During};
use crate::source::{self, Reader};

/// A request fails if the API server is silent for this long. An idle watch is then started again.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct Connection {
    /// The namespace [default: that of the context]
    #[arg(short, long, help_heading = "Cluster")]
    pub namespace: Option<String>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, help_heading = "Cluster")]
    context: Option<String>,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "PATH", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
}

pub struct Session {
    pub client: Client,
    pub namespace: String,
}

impl Connection {
    pub fn or(self, other: Self) -> Self {
        Self {
            namespace: self.namespace.or(other.namespace),
            context: self.context.or(other.context),
            kubeconfig: self.kubeconfig.or(other.kubeconfig),
        }
    }

    pub async fn open(self) -> Result<Session, Failure> {
        let mut config = self.config().await.map_err(|error| Failure::usage(unusable(&error)))?;
        (config.connect_timeout, config.read_timeout) =
            (Some(REQUEST_TIMEOUT), Some(REQUEST_TIMEOUT));
        let namespace = self.namespace.filter(|name| !name.is_empty());
        let namespace = namespace.unwrap_or_else(|| config.default_namespace.clone());
        if !namespace.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-') {
            return Err(Failure::usage(format!("{namespace:?} can't be the name of a namespace")));
        }
        Ok(Session { client: cluster::connect(config).map_err(Failure::usage)?, namespace })
    }

    async fn config(&self) -> Result<Config, KubeconfigError> {
        let read = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        // If the user chose a kubeconfig or context, never fall back to the in-cluster config.
        let is_named = self.kubeconfig.is_some()
            || self.context.is_some()
            || env::var_os("KUBECONFIG").is_some();
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        match read {
            Ok(kubeconfig) => Config::from_custom_kubeconfig(kubeconfig, &options).await,
            Err(error) if is_named => Err(error),
            Err(error) => Config::incluster().map_err(|_| error),
        }
    }
}

fn unusable(error: &KubeconfigError) -> String {
    match error {
        // The parser quotes lines, which may hold a token.
        KubeconfigError::Parse(_) => "the kubeconfig is malformed".to_owned(),
        other => format!("found no cluster: {other}"),
    }
}

impl Session {
    /// The reader has the user's own rights, so it may follow references to other namespaces.
    pub fn reader(&self, namespace: &str) -> Reader {
        Reader::new(&self.client, namespace, true)
    }

    pub fn api(&self, resource: &kube::core::ApiResource, everywhere: bool) -> Api<DynamicObject> {
        match everywhere {
            true => Api::all_with(self.client.clone(), resource),
            false => Api::namespaced_with(self.client.clone(), &self.namespace, resource),
        }
    }

    /// Sorts by namespace and name. If the operator's CRDs are missing, it finds no Instances.
    pub async fn list(&self, kind: Kind, everywhere: bool) -> Result<Vec<DynamicObject>, Failure> {
        let api = self.api(&kind.resource(), everywhere);
        let mut objects =
            match api.list(&ListParams::default()).await.during(format!("list {kind}s")) {
                Err(error) if error.is_not_found() && kind.is_operators() => Vec::new(),
                Err(error) if error.is_not_found() => {
                    let message = format!(
                        "the cluster doesn't know {kind}s: is haproxy-preflight installed?"
                    );
                    return Err(Failure::new(Exit::Unchecked, message));
                }
                listed => listed?.items,
            };
        objects.sort_by_key(|object| (object.namespace(), object.name_any()));
        Ok(objects)
    }

    /// Finds the gates with this name, or else those of the Instance with this name. With no name
    /// it gives all gates. Finding none is an error.
    pub async fn gates(
        &self,
        name: Option<&str>,
        everywhere: bool,
    ) -> Result<Vec<DynamicObject>, Failure> {
        let mut gates = self.list(Kind::ConfigGate, everywhere).await?;
        match name {
            Some(name) if gates.iter().any(|gate| gate.name_any() == name) => {
                gates.retain(|gate| gate.name_any() == name);
            }
            Some(name) => gates.retain(|it| it.data["spec"]["source"]["instance"]["name"] == name),
            None => {}
        }
        if gates.is_empty() {
            let named = name.map(|name| format!(" named {name}, or for an Instance of that name,"));
            let (named, scope) = (named.unwrap_or_default(), self.scope(everywhere));
            return Err(Failure::usage(format!("there is no ConfigGate{named} in {scope}")));
        }
        Ok(gates)
    }

    /// The one gate of this name, or else of this Instance.
    pub async fn gate(&self, name: &str) -> Result<ConfigGate, Failure> {
        let [gate] = <[_; 1]>::try_from(self.gates(Some(name), false).await?).map_err(|gates| {
            let names = Vec::from_iter(gates.iter().map(ResourceExt::name_any)).join(", ");
            Failure::usage(format!("Instance {name} has several gates, so name one: {names}"))
        })?;
        let undecodable =
            format!("ConfigGate {} can't be decoded: `status` says why", gate.name_any());
        gate.try_parse().map_err(|_| Failure::usage(undecodable))
    }

    pub fn scope(&self, everywhere: bool) -> String {
        if everywhere {
            "any namespace".to_owned()
        } else {
            format!("namespace {}", self.namespace)
        }
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::new(Exit::Unchecked, error)
    }
}

impl From<source::Error> for Failure {
    fn from(error: source::Error) -> Self {
        Self::new(
            if error.reason == Reason::ApiError { Exit::Unchecked } else { Exit::Usage },
            error,
        )
    }
}
