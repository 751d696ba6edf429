//! Which revisions a gate has, from the metadata of their Secrets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};

use crate::api::names::annotation;
use crate::api::{Pin, RevisionEntry};
use crate::cluster::{controller_of, is_owned_by};

const FORMAT: &str = "1:";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(flatten)]
    pub entry: RevisionEntry,
    pub files_digest: String,
    /// The fingerprint of its ingredients, if they were known.
    pub ingredients: Option<String>,
    /// The pin under which it was promoted.
    pub pin: Option<Pin>,
    pub payload_digest: String,
    /// How many Secrets the payload is cut into.
    pub parts: usize,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub record: Record,
    /// In the order of the payload.
    pub secrets: Vec<ObjectMeta>,
}

#[derive(Clone, Debug, Default)]
pub struct Shelf {
    /// Newest first.
    pub revisions: Vec<Listed>,
    /// The Secrets to delete: those of an incomplete revision, and of one that was replaced or
    /// discarded.
    pub debris: Vec<ObjectMeta>,
}

impl Record {
    pub(super) fn encode(&self) -> String {
        format!("{FORMAT}{}", serde_json::to_string(self).unwrap_or_default())
    }

    fn of(secret: &ObjectMeta) -> Option<Self> {
        let text = secret.annotations.as_ref()?.get(annotation::REVISION)?;
        serde_json::from_str(text.strip_prefix(FORMAT)?).ok()
    }
}

impl Shelf {
    /// A Secret with no owner counts, because a restore from backup drops owners. A Secret of a
    /// deleted gate with the same name does not count, and neither does one in a later format.
    pub(super) fn of(gate: &ObjectMeta, mut secrets: Vec<ObjectMeta>) -> Self {
        secrets.retain(|it| is_owned_by(it, gate) || controller_of(it).is_none());
        secrets.sort_by(|a, b| a.name.cmp(&b.name));
        let mut by_stem = BTreeMap::new();
        for secret in secrets {
            let name = secret.name.clone().unwrap_or_default();
            if let Some((record, (stem, _))) = Record::of(&secret).zip(name.rsplit_once('-')) {
                let listed = Listed { record, secrets: Vec::new() };
                by_stem.entry(stem.to_owned()).or_insert(listed).secrets.push(secret);
            }
        }
        let mut found = Vec::from_iter(by_stem.into_values());
        found.sort_by_key(|it| it.secrets[0].creation_timestamp.clone());
        let mut shelf = Self::default();
        for listed in found {
            match listed.secrets.len() == listed.record.parts {
                true => shelf.put(listed),
                false => shelf.debris.extend(listed.secrets),
            }
        }
        shelf
    }

    /// Replaces a revision that has the same number.
    pub fn put(&mut self, listed: Listed) {
        self.discard(listed.number());
        self.revisions.push(listed);
        self.revisions.sort_by_key(|it| Reverse(it.number()));
    }

    pub fn discard(&mut self, number: u32) {
        let gone = self.revisions.extract_if(.., |it| it.number() == number);
        self.debris.extend(gone.flat_map(|it| it.secrets));
    }

    pub fn newest(&self) -> Option<&Listed> {
        self.revisions.first()
    }

    /// The newest revision, if it has the files with this digest.
    pub fn newest_with(&self, files_digest: &str) -> Option<&Listed> {
        self.newest().filter(|it| it.record.files_digest == files_digest)
    }

    pub fn get(&self, number: u32) -> Option<&Listed> {
        self.revisions.iter().find(|it| it.number() == number)
    }

    pub fn entries(&self) -> Vec<RevisionEntry> {
        self.revisions.iter().map(|it| it.record.entry.clone()).collect()
    }
}

impl Listed {
    pub fn number(&self) -> u32 {
        self.record.entry.number
    }
}
