//! Whether a gate is paused: by `suspend`, or while an entry of `dependsOn` is not ready.
//! A paused gate checks, promotes and admits nothing.

use std::collections::HashSet;

use kube::ResourceExt;
use serde_json::Value;

use crate::api::{ConfigGate, Dependency, Reason};
use crate::check::Refusal;
use crate::source::dependencies::{Dependencies, Found, gates_awaited_by};

#[derive(Clone, Debug, PartialEq)]
pub enum Pause {
    Suspended,
    Waiting(Unmet),
}

/// Why the dependencies are not ready.
#[derive(Clone, Debug, PartialEq)]
pub struct Unmet {
    pub reason: Reason,
    pub message: String,
}

impl Pause {
    pub fn of(gate: &ConfigGate, dependencies: &Dependencies) -> Option<Self> {
        match gate.spec.suspend {
            true => Some(Self::Suspended),
            false => first_unmet(gate, dependencies).map(Self::Waiting),
        }
    }

    pub fn refusal(&self) -> Refusal {
        match self {
            Self::Suspended => Refusal::suspended(),
            Self::Waiting(_) => Refusal::dependencies_not_ready(),
        }
    }
}

pub fn first_unmet(gate: &ConfigGate, dependencies: &Dependencies) -> Option<Unmet> {
    let mut entries = gate.spec.depends_on.iter().zip(&dependencies.found);
    let (reason, message) = match cycle(gate, dependencies) {
        Some(path) => (
            Reason::DependencyCycle,
            format!("the gates wait for each other: {}", path.join(" -> ")),
        ),
        None => entries.find_map(|(dependency, found)| why_unmet(dependency, found))?,
    };
    Some(Unmet { reason, message })
}

/// A path of gates from this one back to itself.
fn cycle(gate: &ConfigGate, dependencies: &Dependencies) -> Option<Vec<String>> {
    let start = gate.name_any();
    let (mut paths, mut seen) = (vec![(vec![start.clone()], gate)], HashSet::new());
    while let Some((path, last)) = paths.pop() {
        for next in gates_awaited_by(last) {
            let path = [path.clone(), vec![next.to_owned()]].concat();
            if next == start {
                return Some(path);
            }
            if seen.insert(next) {
                paths.extend(dependencies.gates.get(next).map(|gate| (path, gate)));
            }
        }
    }
    None
}

fn why_unmet(dependency: &Dependency, found: &Found) -> Option<(Reason, String)> {
    let Dependency { api_version, kind, name } = dependency;
    Some(match found {
        Found::Exists => return None,
        Found::Missing => (Reason::DependencyNotReady, format!("{kind} {name} does not exist")),
        Found::Object(object) => {
            (Reason::DependencyNotReady, format!("{kind} {name} {}", why_not_ready(object)?))
        }
        Found::NoApiVersion => {
            (Reason::InvalidSpec, format!("dependsOn: {kind} {name} needs an apiVersion"))
        }
        Found::UnknownKind => {
            let version = api_version.as_deref().unwrap_or_default();
            (Reason::DependencyNotReady, format!("the cluster has no kind {kind} in {version}"))
        }
        Found::Forbidden { plural, group } => (
            Reason::DependencyForbidden,
            format!(
                "the controller may not read {kind} {name}: grant its service account the verb get on {plural} in the API group {group:?}"
            ),
        ),
    })
}

/// The built-in kinds have no `Ready` condition, so each is judged by its own fields.
fn why_not_ready(object: &Value) -> Option<&'static str> {
    let status = &object["status"];
    let condition = |type_| status["conditions"].as_array()?.iter().find(|c| c["type"] == type_);
    let ready = condition("Ready").or(condition("Available")).or(condition("Complete"));
    let observed = [ready.unwrap_or(status), status].map(|it| it["observedGeneration"].as_i64());
    let generation = object["metadata"]["generation"].as_i64();
    if observed.into_iter().flatten().any(|seen| Some(seen) < generation) {
        return Some("has not been reconciled at its latest generation");
    }
    let is_ready = match ready {
        Some(condition) => condition["status"] == "True",
        None if object["kind"] == "StatefulSet" => {
            status["readyReplicas"].as_i64().unwrap_or(0)
                >= object["spec"]["replicas"].as_i64().unwrap_or(1)
        }
        None if object["kind"] == "DaemonSet" => {
            status["numberReady"] == status["desiredNumberScheduled"]
        }
        None if object["kind"] == "Service" => true,
        None => ["Running", "Active", "Bound"].iter().any(|phase| status["phase"] == *phase),
    };
    (!is_ready).then_some("is not Ready")
}

#[cfg(test)]
mod tests;
