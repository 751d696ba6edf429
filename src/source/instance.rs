//! An Instance and the resources around it, from a cluster.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::api::DynamicObject;
use kube::core::{Selector, SelectorExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Error, Reader};
use crate::api::{ConfigValidationSpec, Culprit, Kind, Omitted, Reason, Source, names};
use crate::render::{Inputs, Object};

/// One of the operator's resources.
#[derive(Clone, Debug)]
pub struct OperatorResource {
    pub kind: Kind,
    pub metadata: ObjectMeta,
    pub spec: Value,
    pub status: OperatorStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OperatorStatus {
    pub phase: String,
    pub error: Option<String>,
    pub observed_generation: Option<i64>,
}

impl OperatorStatus {
    /// The error, if it is our webhook's refusal or a failure to reach it.
    pub fn webhook_error(&self) -> Option<&str> {
        let webhook = format!(".{}\"", names::GROUP);
        self.error.as_deref().filter(|error| self.phase == "Error" && error.contains(&webhook))
    }

    pub fn refusal(&self) -> Option<&str> {
        self.webhook_error().filter(|error| error.contains("denied the request"))
    }
}

impl OperatorResource {
    pub fn new(kind: Kind, mut object: DynamicObject) -> Self {
        object.metadata.managed_fields = None;
        let mut take = |field| object.data.get_mut(field).map(Value::take).unwrap_or_default();
        let (spec, status) = (take("spec"), take("status"));
        let status = serde_json::from_value(status).unwrap_or_default();
        Self { kind, metadata: object.metadata, spec, status }
    }

    pub async fn instance(reader: &Reader, name: &str) -> Result<Self, Error> {
        let found = reader.resource(Kind::Instance, name).await?;
        let missing = || Error::not_found(format!("Instance {name}"));
        found.map(|object| Self::new(Kind::Instance, object)).ok_or_else(missing)
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn culprit(&self) -> Culprit {
        Culprit::new(self.kind, self.name())
    }

    fn object(&self) -> Object {
        Object { metadata: self.metadata.clone(), spec: self.spec.clone() }
    }
}

/// A validation's `with` and `without`.
#[derive(Debug, Default)]
pub struct Overrides {
    with: Vec<OperatorResource>,
    without: Vec<Omitted>,
}

impl Overrides {
    pub fn of(spec: &ConfigValidationSpec, namespace: &str) -> Result<Self, Error> {
        let instance = spec.source.as_ref().and_then(|source| source.instance.as_ref());
        let mut seen = BTreeMap::new();
        let mut with = Vec::new();
        for (index, value) in spec.with.iter().enumerate() {
            let invalid = |cause: &str| Error::invalid_spec(format!("with[{index}] {cause}"));
            let kind = Kind::deserialize(&value["kind"]).ok().filter(|kind| kind.is_operators());
            let kind = kind.ok_or_else(|| {
                invalid("must be an Instance, Frontend, Backend, Listen or Resolver")
            })?;
            let object =
                DynamicObject::deserialize(value).ok().filter(|o| o.metadata.name.is_some());
            let mut member =
                OperatorResource::new(kind, object.ok_or_else(|| invalid("needs metadata.name"))?);
            if member.metadata.namespace.get_or_insert_with(|| namespace.to_owned()) != namespace {
                return Err(invalid("belongs to another namespace"));
            }
            if kind == Kind::Instance && instance.is_some_and(|i| i.name != member.name()) {
                return Err(invalid("is not the Instance of source.instance"));
            }
            if let Some(first) = seen.insert(member.culprit(), index) {
                return Err(invalid(&format!("and with[{first}] are both {}", member.culprit())));
            }
            with.push(member);
        }
        Ok(Self { with, without: spec.without.clone() })
    }
}

/// An Instance, and the Frontends, Backends, Listens and Resolvers that can reach its config.
#[derive(Clone, Debug)]
pub struct InstanceResources {
    pub instance: OperatorResource,
    sections: Vec<OperatorResource>,
    selector: Selector,
    /// The members that come from `with`, and not from the cluster.
    pub(super) given: BTreeSet<Culprit>,
}

impl InstanceResources {
    /// Nothing, for a source of files.
    pub async fn of_source(
        reader: &Reader,
        source: &Source,
        edits: &Overrides,
    ) -> Result<Option<Self>, Error> {
        match &source.instance {
            Some(instance) => Self::read(reader, &instance.name, edits).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn read(reader: &Reader, name: &str, edits: &Overrides) -> Result<Self, Error> {
        let instance = match edits.with.iter().find(|member| member.kind == Kind::Instance) {
            Some(given) => given.clone(),
            None => OperatorResource::instance(reader, name).await?,
        };
        let selector = selector(&instance)?;
        let given = edits.with.iter().map(OperatorResource::culprit).collect();
        let mut family = Self { instance, sections: Vec::new(), selector, given };
        let lists = Kind::SECTIONS.map(|kind| list(reader, kind, &family.selector));
        family.sections = try_join_all(lists).await?.into_iter().flatten().collect();
        if family.sections.iter().chain(&edits.with).any(reaches_all_backends) {
            family.sections.retain(|member| member.kind != Kind::Backend);
            family.sections.extend(list(reader, Kind::Backend, &Selector::default()).await?);
        }
        family.apply(reader, edits).await?;
        Ok(family)
    }

    pub fn selected(&self) -> impl Iterator<Item = &OperatorResource> {
        self.sections.iter().filter(|member| self.selects(member))
    }

    /// Given members that the selector passes over, which their author won't expect.
    pub(super) fn given_in_vain(&self) -> impl Iterator<Item = &OperatorResource> {
        self.sections.iter().filter(|m| self.given.contains(&m.culprit()) && !self.selects(m))
    }

    /// The renderer's inputs, as yet without Secrets and ConfigMaps.
    pub(super) fn inputs(&self) -> Inputs {
        let of = |kind| {
            self.sections.iter().filter(|m| m.kind == kind).map(OperatorResource::object).collect()
        };
        Inputs {
            frontends: of(Kind::Frontend),
            backends: of(Kind::Backend),
            listens: of(Kind::Listen),
            resolvers: of(Kind::Resolver),
            ..Inputs::new(self.instance.object())
        }
    }

    fn selects(&self, member: &OperatorResource) -> bool {
        self.selector.matches(member.metadata.labels.as_ref().unwrap_or(&BTreeMap::new()))
    }

    async fn apply(&mut self, reader: &Reader, edits: &Overrides) -> Result<(), Error> {
        for Omitted { kind, name } in &edits.without {
            // A slip of the pen here would answer another question than the one asked.
            if reader.resource(*kind, name).await?.is_none() {
                return Err(Error::not_found(format!("{kind} {name}, named in without,")));
            }
            self.sections.retain(|member| (member.kind, member.name()) != (*kind, name));
        }
        self.sections.retain(|member| !self.given.contains(&member.culprit()));
        self.sections.extend(edits.with.iter().filter(|m| m.kind != Kind::Instance).cloned());
        Ok(())
    }
}

async fn list(
    reader: &Reader,
    kind: Kind,
    selector: &Selector,
) -> Result<Vec<OperatorResource>, Error> {
    let objects = reader.resources(kind, selector).await?;
    Ok(objects.into_iter().map(|object| OperatorResource::new(kind, object)).collect())
}

fn selector(instance: &OperatorResource) -> Result<Selector, Error> {
    let invalid = |cause: String| {
        let message = format!("{}: spec.configuration.selector: {cause}", instance.culprit());
        Error::new(Reason::RenderFailed, message).blaming(instance.culprit())
    };
    let labels = Option::<LabelSelector>::deserialize(&instance.spec["configuration"]["selector"])
        .map_err(|error| invalid(error.to_string()))?;
    Selector::try_from(labels.unwrap_or_default()).map_err(|error| invalid(error.0))
}

/// The selectors of a regex map and of a crt-list see every Backend of the namespace.
fn reaches_all_backends(member: &OperatorResource) -> bool {
    let any = |list: &str, field: &str| {
        let mut items = member.spec[list].as_array().into_iter().flatten();
        items.any(|item| item.pointer(field).is_some())
    };
    any("backendSwitching", "/backend/regexMapping") || any("binds", "/sslCertificateList")
}
