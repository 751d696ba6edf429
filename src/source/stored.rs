//! The metadata and keys of a Secret or ConfigMap.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use kube::core::{Selector, SelectorExt};

use super::Error;
use crate::api::names::{CONTROLLER, annotation};
use crate::api::{Culprit, Kind, Reason};
use crate::candidate::{Bundle, Content, SourceMap};
use crate::cluster::owning_instance;
use crate::diagnose;

#[derive(Clone, Debug)]
pub struct Stored {
    pub kind: Kind,
    pub metadata: ObjectMeta,
    pub data: BTreeMap<String, Content>,
    /// The keys from a ConfigMap's `binaryData`.
    binary: Vec<String>,
}

impl Stored {
    pub(super) fn secret(metadata: ObjectMeta, data: BTreeMap<String, Content>) -> Self {
        Self::new(Kind::Secret, metadata, data)
    }

    pub(super) fn new(kind: Kind, metadata: ObjectMeta, data: BTreeMap<String, Content>) -> Self {
        Self { kind, metadata, data, binary: Vec::new() }
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn culprit(&self) -> Culprit {
        Culprit::new(self.kind, self.name())
    }

    pub(super) fn is_selected_by(&self, selector: &Selector) -> bool {
        selector.matches(self.metadata.labels.as_ref().unwrap_or(&BTreeMap::new()))
    }

    pub(super) fn size(&self) -> usize {
        self.data.iter().map(|(key, content)| key.len() + content.bytes().len()).sum()
    }

    /// Who has edited the data by hand: a field manager of a key that is neither this controller
    /// nor the manager that set the owner reference.
    pub(crate) fn editor(&self) -> Option<&str> {
        let owns = |entry: &ManagedFieldsEntry, pointer: &str| {
            entry.fields_v1.as_ref().is_some_and(|fields| fields.0.pointer(pointer).is_some())
        };
        let mut entries = self.metadata.managed_fields.iter().flatten();
        let is_owners = |entry| owns(entry, "/f:metadata/f:ownerReferences");
        let is_ours = |entry: &ManagedFieldsEntry| entry.manager.as_deref() == Some(CONTROLLER);
        entries
            .rfind(|it| owns(it, "/f:data") && !is_owners(*it) && !is_ours(it))?
            .manager
            .as_deref()
    }

    /// The digests of the candidate and of the files that a gate last wrote to this Secret.
    pub(crate) fn promotion(&self) -> Option<(&str, &str)> {
        self.metadata.annotations.as_ref()?.get(annotation::PROMOTED)?.split_once(',')
    }

    pub(crate) fn is_as_promoted(&self) -> bool {
        self.promotion().is_some_and(|(_, files)| files == self.files().digest().as_str())
    }

    pub fn key(&self, key: &str) -> Result<&Content, Error> {
        self.data.get(key).ok_or_else(|| {
            let message = format!("{} has no key {key}", self.culprit());
            Error::new(Reason::SourceNotFound, message).blaming(self.culprit().with_key(key))
        })
    }

    /// The operator doesn't read `binaryData`.
    pub(super) fn without_binary_data(&self) -> BTreeMap<String, Content> {
        let mut data = self.data.clone();
        data.retain(|key, _| !self.binary.contains(key));
        data
    }

    /// The keys as files, of unknown origin.
    pub fn files(&self) -> Bundle {
        Bundle::from_secret(self.data.clone(), SourceMap::default())
    }

    /// The files of a runtime or temporary Secret, with what is known of their origin.
    pub fn bundle(&self) -> Bundle {
        let mut bundle = self.files();
        let recorded =
            self.metadata.annotations.as_ref().and_then(|a| a.get(annotation::SOURCE_MAP));
        if let Some(instance) = owning_instance(&self.metadata) {
            diagnose::map_by_sections(&mut bundle, instance, None);
        } else if let Some(source_map) = recorded.and_then(|text| SourceMap::decode(text)) {
            bundle.source_map = source_map;
        }
        bundle
    }
}

fn binary(data: Option<BTreeMap<String, ByteString>>) -> impl Iterator<Item = (String, Content)> {
    data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0.into()))
}

fn text(data: Option<BTreeMap<String, String>>) -> impl Iterator<Item = (String, Content)> {
    data.into_iter().flatten().map(|(key, text)| (key, text.into()))
}

impl From<Secret> for Stored {
    fn from(secret: Secret) -> Self {
        Self::secret(secret.metadata, binary(secret.data).chain(text(secret.string_data)).collect())
    }
}

impl From<ConfigMap> for Stored {
    fn from(map: ConfigMap) -> Self {
        let keys = map.binary_data.iter().flat_map(BTreeMap::keys).cloned().collect();
        let data = binary(map.binary_data).chain(text(map.data)).collect();
        Self { kind: Kind::ConfigMap, metadata: map.metadata, data, binary: keys }
    }
}
