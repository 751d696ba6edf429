//! Builds a gate's candidate around the inputs that give none, so that one fault hides no other.
//!
//! Such a candidate may lack resources and have empty files. It serves only the verdict at apply.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::json;

use super::applied::field_of;
use super::object::{Key, Object};
use super::snapshot::{BuildResult, Snapshot, View};
use super::{Applied, Error, OperatorResource, Overrides, Reader, Request, Stored};
use crate::api::{ConfigGate, Culprit, Finding, Kind, Reason};
use crate::candidate::Candidate;
use crate::render;

/// The most obstacles to work around, because each costs another render.
const MOST_OBSTACLES: usize = 24;
const STAND_IN: &str = "haproxy-preflight-stand-in";

#[derive(Clone, Default)]
pub(crate) struct Salvaged {
    /// `None` if there is no way around the last obstacle.
    pub candidate: Option<Candidate>,
    /// What keeps the gate itself from building a candidate.
    pub obstacles: Vec<Error>,
    /// The renderer's warnings.
    pub warnings: Vec<Finding>,
    /// The objects and keys that we have made up, and the resources and fields that we have left out.
    pub stand_ins: Vec<Culprit>,
}

struct Salvager<'a> {
    gate: &'a ConfigGate,
    reader: &'a Reader,
    snapshot: Snapshot,
    applied: Option<&'a Applied>,
}

impl Salvaged {
    pub async fn as_stored(reader: &Reader, gate: &ConfigGate) -> Result<Self, Error> {
        let mut salvager =
            Salvager { gate, reader, snapshot: reader.empty_snapshot(), applied: None };
        salvager.salvage(Overrides { are_real: true, ..Overrides::default() }).await
    }

    /// Builds the candidate before the write and after it. Both use the same versions of all other
    /// objects.
    pub async fn around(
        reader: &Reader,
        gate: &ConfigGate,
        applied: &Applied,
    ) -> Result<[Self; 2], Error> {
        let snapshot = reader.empty_snapshot();
        let mut salvager = Salvager { gate, reader, snapshot, applied: Some(applied) };
        let [before, after] = applied.overrides();
        Ok([salvager.salvage(before).await?, salvager.salvage(after).await?])
    }

    /// A stand-in for one key of a Secret or ConfigMap counts for the whole object.
    fn has_stand_in_for(&self, culprit: &Culprit) -> bool {
        let is_same_object =
            |it: &Culprit| !it.kind.is_operators() && it.object() == culprit.object();
        self.stand_ins.iter().any(|it| it == culprit || is_same_object(it))
    }
}

impl Salvager<'_> {
    /// Replaces or removes one faulty input after another, until the rest gives a candidate. It
    /// fails only if a request to the API server does.
    async fn salvage(&mut self, mut overrides: Overrides) -> Result<Salvaged, Error> {
        let mut salvaged = Salvaged::default();
        for _ in 0..MOST_OBSTACLES {
            let error = match self.build(&overrides).await {
                Ok((candidate, warnings)) => {
                    return Ok(Salvaged { candidate: Some(candidate), warnings, ..salvaged });
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => error,
            };
            let find_way = |view: View| way_around(view, &error, self.applied);
            let way = self.snapshot.fetch_for(self.reader, &overrides, find_way).await?;
            // A fault in one of our own stand-ins is not the user's, so it is not reported.
            if !way.as_ref().is_some_and(|(changed, _)| salvaged.has_stand_in_for(changed)) {
                salvaged.obstacles.push(error);
            }
            let way = way.filter(|(changed, _)| !salvaged.stand_ins.contains(changed));
            let Some((changed, replacement)) = way else { break };
            let key = Key::of(&changed, self.reader.namespace());
            match replacement {
                Some(object) => overrides.replace(key, object),
                None => overrides.remove(key),
            }
            salvaged.stand_ins.push(changed);
        }
        Ok(salvaged)
    }

    /// Takes the steps of [`Request::build`] one by one, so that no fetch repeats the render.
    async fn build(&mut self, overrides: &Overrides) -> Result<(Candidate, Vec<Finding>), Error> {
        let Self { gate, reader, snapshot, .. } = self;
        let secret_name = gate.secret_name();
        let request = Request { runtime_secret: Some(&secret_name), ..Request::of_gate(gate) };
        let resources =
            snapshot.fetch_for(*reader, overrides, |view| request.resources(view)).await?;
        let prepare = |view: View| request.prepare_files(view, resources.as_ref());
        let prepared = snapshot.fetch_for(*reader, overrides, prepare).await?;
        let (bundle, warnings) = prepared.finish_aside().await?;
        let setting = |view: View| request.setting(view, resources.as_ref(), &bundle, None);
        let setting = snapshot.fetch_for(*reader, overrides, setting).await?;
        Ok((Candidate::new(bundle, setting), warnings))
    }
}

/// A way around an obstacle: the object to change, and its replacement. `None` removes it.
type Way = (Culprit, Option<Object>);

fn way_around(view: View, error: &Error, applied: Option<&Applied>) -> BuildResult<Option<Way>> {
    let Some(culprit) = error.culprit.as_deref() else { return Ok(None) };
    let key = Key::of(culprit, view.namespace());
    Ok(match (error.reason, view.get(key.clone())?.and_then(Object::resource)) {
        (Reason::SourceNotFound, None) => Some(with_empty_key(view, culprit.clone())?),
        (Reason::SourceNotFound, Some(resource)) => {
            missing_key(error, resource).map(|it| with_empty_key(view, it)).transpose()?
        }
        (Reason::NothingSelected, Some(instance)) => Some(listen_for(instance, applied)),
        (_, Some(own)) if applied.is_some_and(|applied| applied.key == key) => {
            without_field(own, error)
        }
        (_, Some(instance)) if instance.kind == Kind::Instance => {
            let mut plain = instance.clone();
            let selector = plain.spec["configuration"]["selector"].take();
            plain.spec["configuration"] =
                json!({"global": {}, "defaults": {}, "selector": selector});
            plain.spec["metrics"].take();
            Some((culprit.clone(), Some(Object::Resource(plain))))
        }
        (_, Some(_)) => Some((culprit.clone(), None)),
        (_, None) => None,
    })
}

/// Drops the faulty field, so that the rest of the resource that is being written can still be
/// checked. The returned culprit has the field's path as its key.
fn without_field(resource: &OperatorResource, error: &Error) -> Option<Way> {
    let finding = error.finding();
    // An Instance's whole config is below one field, so only a part of that is dropped.
    let depth = if resource.kind == Kind::Instance { 3 } else { 1 };
    let path = render::field_of(&finding)?.strip_prefix("spec.")?.split(['.', '[']);
    let path = Vec::from_iter(path.take(depth));
    let (field, parents) = path.split_last()?;
    let mut rest = resource.clone();
    let parent = parents.iter().try_fold(&mut rest.spec, |value, name| value.get_mut(*name))?;
    parent.as_object_mut()?.remove(*field);
    Some((resource.culprit().with_key(path.join(".")), Some(Object::Resource(rest))))
}

/// Makes up a Listen, because the operator renders nothing for an Instance that has only Backends.
fn listen_for(instance: &OperatorResource, applied: Option<&Applied>) -> Way {
    let selected = &instance.spec["configuration"]["selector"]["matchLabels"];
    let of_applied = applied.and_then(|applied| applied.versions().next()?.labels.clone());
    let mut labels = of_applied.unwrap_or_default();
    labels.extend(BTreeMap::<String, String>::deserialize(selected).unwrap_or_default());
    let (name, namespace) = (Some(STAND_IN.into()), instance.metadata.namespace.clone());
    let metadata = ObjectMeta { name, namespace, labels: Some(labels), ..Default::default() };
    let spec = json!({"binds": [{"name": "stand-in", "port": 65535}]});
    let listen =
        OperatorResource { kind: Kind::Listen, metadata, spec, status: Default::default() };
    (listen.culprit(), Some(Object::Resource(listen)))
}

/// The key of a Secret or ConfigMap that a resource refers to, and that does not exist.
fn missing_key(error: &Error, resource: &OperatorResource) -> Option<Culprit> {
    let reference = field_of(error, &resource.spec)?;
    let is_config_map = render::field_of(&error.finding())?.ends_with(".configMapKeyRef");
    let kind = if is_config_map { Kind::ConfigMap } else { Kind::Secret };
    let text = |field: &str| reference[field].as_str().map(str::to_owned);
    let namespace = text("namespace").filter(|it| Some(it) != resource.metadata.namespace.as_ref());
    Some(Culprit { kind, name: text("name")?, namespace, key: text("key") })
}

fn with_empty_key(view: View, missing: Culprit) -> BuildResult<Way> {
    let key = Key::of(&missing, view.namespace());
    let metadata = ObjectMeta {
        name: Some(key.name.clone()),
        namespace: Some(key.namespace.clone()),
        ..Default::default()
    };
    let found = view.get(key)?.and_then(Object::stored).cloned();
    let mut stored = found.unwrap_or_else(|| Stored::new(missing.kind, metadata, BTreeMap::new()));
    stored.data.extend(missing.key.clone().map(|key| (key, "".into())));
    Ok((missing, Some(Object::Stored(stored))))
}
