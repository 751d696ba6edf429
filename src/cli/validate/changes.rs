//! Which objects of the given files a validation uses instead of the stored ones.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use kube::api::ObjectMeta;
use kube::core::{Selector, SelectorExt};
use serde_json::{Value, json};

use crate::api::{ConfigValidationSpec, Finding, Kind, Omitted, Source};
use crate::check::secret_data;
use crate::cli::Failure;
use crate::cli::report::Position;
use crate::cli::validations::ValidationRequest;
use crate::source::files::named_keys;
use crate::source::manifests::{Document, Manifests};
use crate::source::{InstanceResources, Overrides, Reader};

pub struct Changes<'a> {
    pub documents: Vec<&'a Document>,
    without: Vec<Omitted>,
    /// A warning for each relevant document that is left out.
    pub caveats: Vec<String>,
}

impl<'a> Changes<'a> {
    pub async fn of(
        manifests: &'a Manifests,
        source: &Source,
        without: Vec<Omitted>,
        reader: &Reader,
    ) -> Result<Self, Failure> {
        let mut changes = Self { documents: Vec::new(), without, caveats: Vec::new() };
        let instance = source.instance.as_ref().map(|instance| instance.name.as_str());
        let mut data = Vec::new();
        for document in manifests.documents() {
            let Some(kind) = document.kind() else { continue };
            if written_namespace(document).is_some_and(|own| own != reader.namespace()) {
                changes.leave_out(document, "it belongs to another namespace");
            } else if is_data(kind) {
                data.push((kind, document));
            } else if !kind.is_operators() {
                changes.leave_out(document, "the cluster's own counts");
            } else if instance.is_none() {
                changes.leave_out(document, "the gate's source is no Instance");
            } else if kind == Kind::Instance && Some(document.name()) != instance {
                changes.leave_out(document, "it is not the one of --instance");
            } else {
                changes.documents.push(document);
            }
        }
        let (with, without) = (changes.whole_objects(), changes.without.clone());
        let spec = ConfigValidationSpec {
            source: Some(source.clone()),
            with,
            without,
            ..Default::default()
        };
        let overrides = Overrides::of(&spec, reader.namespace())?;
        if data.is_empty() {
            return Ok(changes);
        }
        // No value leaves this machine unless the config needs it.
        let resources = InstanceResources::of_source(reader, source, &overrides).await?;
        let is_named = naming(source, resources.as_ref(), reader.namespace());
        let selectors =
            source.files.iter().filter_map(|file| file.fragments.clone()?.try_into().ok());
        let selectors: Vec<Selector> = selectors.collect();
        for (kind, document) in data {
            let labels = serde_json::from_value(document.json["metadata"]["labels"].clone())
                .unwrap_or_default();
            if is_named(kind, document.name()) {
                changes.documents.push(document);
            } else if kind == Kind::ConfigMap && !selectors.is_empty() {
                // It is sent even without the labels, because it may replace one that has them.
                changes.documents.push(document);
                if !selectors.iter().any(|it| it.matches(&labels)) {
                    changes.leave_out(document, "its labels match no selector of the gate");
                }
            } else {
                changes.leave_out(document, "no file of the config comes from it");
            }
        }
        Ok(changes)
    }

    fn leave_out(&mut self, document: &Document, why: &str) {
        let (at, kind, name) = (document.location(), document.kind_name(), document.name());
        self.caveats.push(format!("{at}: {kind} {name} is left out: {why}"));
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty() && self.without.is_empty()
    }

    pub fn has_the_instance(&self) -> bool {
        self.of_kind(Kind::Instance).next().is_some()
    }

    pub fn nothing_to_check(&self, source: &Source, namespace: &str) -> Failure {
        let data = "ConfigMap or Secret that the config is made from";
        let lacking = match &source.instance {
            Some(instance) => format!(
                "Frontend, Backend, Listen or Resolver of namespace {namespace}, and no Instance {}, \
                 and no {data}",
                instance.name
            ),
            None => format!("{data} in namespace {namespace}"),
        };
        Failure::usage(format!("the files hold no {lacking}"))
    }

    pub fn added_to(&self, mut request: ValidationRequest) -> Result<ValidationRequest, Failure> {
        for map in self.of_kind(Kind::ConfigMap) {
            map.data().map_err(Failure::usage)?;
        }
        for document in self.of_kind(Kind::Secret) {
            if request.secrets.iter().any(|it| it.metadata.name.as_deref() == Some(document.name()))
            {
                let (at, name) = (document.location(), document.name());
                return Err(Failure::usage(format!("{at}: Secret {name} is defined twice")));
            }
            let metadata =
                ObjectMeta { name: Some(document.name().to_owned()), ..Default::default() };
            let data = Some(secret_data(&document.data().map_err(Failure::usage)?));
            request.secrets.push(Secret { metadata, data, ..Secret::default() });
        }
        (request.spec.with, request.spec.without) = (self.whole_objects(), self.without.clone());
        Overrides::of(&request.spec, &request.namespace)?;
        Ok(request)
    }

    pub fn position(&self, finding: &Finding, manifests: &Manifests) -> Option<Position> {
        let culprit = finding.culprit.as_ref()?;
        let document = self.of_kind(culprit.kind).find(|it| it.name() == culprit.name)?;
        manifests.locate(document.namespace(), finding).map(Position::from)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &'a Document> {
        self.documents.iter().copied().filter(move |it| it.kind() == Some(kind))
    }

    fn whole_objects(&self) -> Vec<Value> {
        let public = self.documents.iter().filter(|it| it.kind() != Some(Kind::Secret));
        public.map(|document| essentials(document)).collect()
    }
}

/// Tells whether the source, or one of the operator's resources, names a Secret or ConfigMap.
fn naming(
    source: &Source,
    resources: Option<&InstanceResources>,
    namespace: &str,
) -> impl Fn(Kind, &str) -> bool + use<> {
    let of_files = source.files.iter().filter_map(named_keys);
    let mut named = BTreeSet::from_iter(of_files.map(|(kind, name, _)| (kind, name.to_owned())));
    for kind in [Kind::Secret, Kind::ConfigMap] {
        let names = resources.iter().flat_map(|it| it.referenced(kind, namespace));
        named.extend(names.map(|name| (kind, name)));
    }
    move |kind, name| named.contains(&(kind, name.to_owned()))
}

fn is_data(kind: Kind) -> bool {
    matches!(kind, Kind::Secret | Kind::ConfigMap)
}

fn written_namespace(document: &Document) -> Option<&str> {
    document.json["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}

/// The namespace that the files name, if they name only one. A certificate's Secret may be in
/// another namespace, so Secrets and ConfigMaps count only if the files hold no operator resource.
pub fn sole_namespace(manifests: &Manifests) -> Option<String> {
    let of_kinds = |is_meant: fn(Kind) -> bool| {
        Vec::from_iter(manifests.documents().iter().filter(|it| it.kind().is_some_and(is_meant)))
    };
    let documents = Some(of_kinds(Kind::is_operators)).filter(|found| !found.is_empty());
    let documents = documents.unwrap_or_else(|| of_kinds(is_data));
    let mut named: BTreeSet<_> = documents.into_iter().filter_map(written_namespace).collect();
    named.pop_first().filter(|_| named.is_empty()).map(str::to_owned)
}

/// Drops status and most metadata, which double the size of what `kubectl get -o yaml` prints.
fn essentials(document: &Document) -> Value {
    let object = &document.json;
    let metadata = json!({"name": document.name(), "labels": object["metadata"]["labels"]});
    let mut kept = json!({"metadata": metadata});
    for field in ["apiVersion", "kind", "spec", "data", "binaryData"] {
        object.get(field).into_iter().for_each(|value| kept[field] = value.clone());
    }
    kept
}
