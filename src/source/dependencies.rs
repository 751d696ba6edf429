//! Reads the objects that a gate's `dependsOn` names.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use kube::Api;
use kube::api::DynamicObject;
use kube::core::{DeserializeGuard, GroupVersionKind};
use kube::discovery::{Scope, pinned_kind};
use serde_json::{Value, json};

use super::Reader;
use super::input::status_of;
use crate::api::{ConfigGate, Dependency, Kind, names};
use crate::cluster::{ApiError, Cache, During};

#[derive(Default)]
pub struct Dependencies {
    /// What was found for each entry of `dependsOn`, in its order.
    pub found: Vec<Found>,
    /// By name, every gate that this one waits for, directly or through other gates.
    pub gates: BTreeMap<String, ConfigGate>,
}

pub enum Found {
    Missing,
    /// A Secret or ConfigMap, which is ready as soon as it exists.
    Exists,
    Object(Value),
    NoApiVersion,
    UnknownKind,
    Forbidden {
        plural: String,
        group: String,
    },
}

/// The names of the gates in a gate's `dependsOn`.
pub fn gates_awaited_by(gate: &ConfigGate) -> impl Iterator<Item = &str> {
    gate.spec.depends_on.iter().filter(|it| is_gate(it)).map(|it| it.name.as_str())
}

fn is_gate(dependency: &Dependency) -> bool {
    dependency.kind == "ConfigGate"
        && dependency.api_version.as_ref().is_none_or(|version| version.starts_with(names::GROUP))
}

pub async fn read(
    reader: &Reader,
    cache: &Cache<DeserializeGuard<ConfigGate>>,
    gate: &ConfigGate,
) -> Result<Dependencies, ApiError> {
    let mut gates = BTreeMap::new();
    let mut unread: Vec<String> = gates_awaited_by(gate).map(str::to_owned).collect();
    while let Some(name) = unread.pop() {
        reader.depend_on(Kind::ConfigGate, &name);
        let cached = cache.get(reader.namespace(), &name).filter(|_| !gates.contains_key(&name));
        if let Some(awaited) = cached.and_then(|stored| stored.0.clone().ok()) {
            unread.extend(gates_awaited_by(&awaited).map(str::to_owned));
            gates.insert(name, awaited);
        }
    }
    let reads = gate.spec.depends_on.iter().map(|dependency| find(reader, &gates, dependency));
    let found = try_join_all(reads).await?;
    Ok(Dependencies { found, gates })
}

async fn find(
    reader: &Reader,
    gates: &BTreeMap<String, ConfigGate>,
    dependency: &Dependency,
) -> Result<Found, ApiError> {
    let Dependency { api_version, kind, name } = dependency;
    let kind = match (api_version.as_deref(), kind.as_str()) {
        _ if is_gate(dependency) => {
            return Ok(gates.get(name).map_or(Found::Missing, |gate| Found::Object(json!(gate))));
        }
        (None | Some("v1"), "Secret") => Kind::Secret,
        (None | Some("v1"), "ConfigMap") => Kind::ConfigMap,
        (None, _) => return Ok(Found::NoApiVersion),
        (Some(version), _) => {
            let (group, version) = version.rsplit_once('/').unwrap_or(("", version));
            return find_any(reader, &GroupVersionKind::gvk(group, version, kind), name).await;
        }
    };
    let found = reader.metadata(kind, reader.namespace(), name).await?;
    Ok(found.map_or(Found::Missing, |_| Found::Exists))
}

async fn find_any(reader: &Reader, kind: &GroupVersionKind, name: &str) -> Result<Found, ApiError> {
    let client = reader.client().clone();
    let (resource, capabilities) = match pinned_kind(&client, kind).await {
        Err(kube::Error::Discovery(_)) => return Ok(Found::UnknownKind),
        Err(kube::Error::Api(status)) if status.code == 404 => return Ok(Found::UnknownKind),
        other => other.during(format!("look up {}", kind.kind))?,
    };
    let api: Api<DynamicObject> = match capabilities.scope {
        Scope::Namespaced => Api::namespaced_with(client, reader.namespace(), &resource),
        Scope::Cluster => Api::all_with(client, &resource),
    };
    reader.depend_on(&kind.kind, name);
    reader.depend_on(status_of(&kind.kind), name);
    match api.get_opt(name).await.during(format!("read {} {name}", kind.kind)) {
        Ok(object) => Ok(object.map_or(Found::Missing, |object| Found::Object(json!(object)))),
        Err(error) if error.is_forbidden() => {
            Ok(Found::Forbidden { plural: resource.plural, group: resource.group })
        }
        Err(error) => Err(error),
    }
}
