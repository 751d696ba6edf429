//! Fetches a snapshot from manifests, so that `check` builds the candidate that a gate would.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::ObjectMeta;
use serde::Deserialize;

use super::inputs::read_once;
use super::{Document, Manifests};
use crate::api::Kind;
use crate::api::names::can_exist;
use crate::candidate::Content;
use crate::cluster::ApiError;
use crate::source::object::{Key, Object, ObjectKind};
use crate::source::snapshot::{Fetch, Query};
use crate::source::{OperatorResource, OperatorStatus, Stored};

type Data = BTreeMap<String, Content>;

/// A malformed object is an error only when a build asks for it.
pub(crate) struct Repository<'a> {
    manifests: &'a Manifests,
    namespace: &'a str,
    /// Gives the keys to use for a missing Secret of that name, if there is to be a stub.
    stub: &'a dyn Fn(&str) -> Option<Data>,
    missing_secrets: RefCell<BTreeSet<String>>,
}

impl<'a> Repository<'a> {
    pub fn new(
        manifests: &'a Manifests,
        namespace: &'a str,
        stub: &'a dyn Fn(&str) -> Option<Data>,
    ) -> Self {
        Self { manifests, namespace, stub, missing_secrets: RefCell::default() }
    }

    /// The Secrets that were asked for, and that the manifests lack or hold encrypted.
    pub fn into_missing_secrets(self) -> BTreeSet<String> {
        self.missing_secrets.into_inner()
    }

    fn get(&self, Key { kind, namespace, name }: &Key) -> Result<Option<Object>, String> {
        if !can_exist(namespace) || !can_exist(name) {
            return Ok(None);
        }
        let definitions: Vec<_> = match kind {
            ObjectKind::Config(kind) => {
                let all = self.manifests.definitions(*kind, namespace, name);
                all.filter(|it| !is_encrypted(it)).collect()
            }
            ObjectKind::Workload(_) => {
                let named = self
                    .manifests
                    .documents
                    .iter()
                    .filter(|it| it.identity() == (None, namespace, name));
                named
                    .filter(|it| {
                        it.json["apiVersion"] == "apps/v1" && it.kind_name() == kind.to_string()
                    })
                    .collect()
            }
        };
        if definitions.is_empty() && *kind == ObjectKind::Config(Kind::Secret) {
            self.missing_secrets.borrow_mut().insert(name.clone());
            let metadata = ObjectMeta { name: Some(name.clone()), ..ObjectMeta::default() };
            return Ok((self.stub)(name).map(|data| Object::Stored(Stored::secret(metadata, data))));
        }
        decode(&definitions)
    }

    fn list(&self, kind: Kind) -> Result<Vec<Object>, String> {
        let documents = &self.manifests.documents;
        let objects = self.manifests.objects().filter(|positions| {
            let first = &documents[positions[0]];
            first.kind() == Some(kind) && first.namespace() == self.namespace
        });
        let decoded =
            objects.map(|all| decode(&Vec::from_iter(all.iter().map(|at| &documents[*at]))));
        decoded.filter_map(Result::transpose).collect()
    }
}

impl Fetch for Repository<'_> {
    async fn fetch(&self, query: &Query) -> Result<Vec<Object>, ApiError> {
        match query {
            Query::Get(key) => self
                .get(key)
                .map(Vec::from_iter)
                .map_err(|cause| ApiError::new(format!("read {} {}", key.kind, key.name), cause)),
            Query::List(kind, _) => {
                self.list(*kind).map_err(|cause| ApiError::new(format!("list {kind}s"), cause))
            }
        }
    }
}

/// SOPS keeps a Secret's shape and encrypts its values.
fn is_encrypted(document: &Document) -> bool {
    document.kind() == Some(Kind::Secret) && document.json["sops"].is_object()
}

/// Decodes the definitions of one object as the API server would.
fn decode(definitions: &[&Document]) -> Result<Option<Object>, String> {
    let content = read_once(definitions.iter().copied(), |document| {
        let has_data = matches!(document.kind(), Some(Kind::Secret | Kind::ConfigMap));
        let object = document.object()?;
        let data = if has_data { document.data()? } else { Data::new() };
        Ok((document.kind(), object, data, &document.json["binaryData"]))
    });
    let Some((kind, object, data, binary)) = content.map_err(|error| error.to_string())? else {
        return Ok(None);
    };
    let (metadata, spec) = (object.metadata, object.spec);
    // serde's own message would quote the value.
    let undecodable =
        |field| format!("{}: {field} cannot be decoded", definitions[0].location_of(field));
    Ok(match kind {
        Some(Kind::Secret) => Some(Object::Stored(Stored::secret(metadata, data))),
        Some(Kind::ConfigMap) => {
            let binary_data =
                Deserialize::deserialize(binary).map_err(|_| undecodable("binaryData"))?;
            let data = Some(data.into_iter().map(|(key, it)| (key, it.text().into())).collect());
            Some(Object::Stored(ConfigMap { metadata, data, binary_data, immutable: None }.into()))
        }
        Some(kind) => {
            let status = OperatorStatus::default();
            Some(Object::Resource(OperatorResource { kind, metadata, spec, status }))
        }
        None if spec.is_null() => None,
        None => {
            let template =
                Option::deserialize(&spec["template"]).map_err(|_| undecodable("spec.template"))?;
            Some(Object::Workload(template.unwrap_or_default()))
        }
    })
}
