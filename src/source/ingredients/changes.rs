//! How today's ingredients differ from those of a revision.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use memchr::memmem;

use super::{Body, Ingredient, Ingredients};
use crate::api::{ChangeKind, Culprit, Kind};
use crate::candidate::{Content, Digest};

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub object: Culprit,
    pub kind: ChangeKind,
    pub manager: Option<String>,
    pub group: Option<String>,
    /// Unknown for a deletion.
    pub time: Option<Timestamp>,
    /// Differs after each further edit. It says nothing of a Secret's values.
    pub version: String,
    /// The sections that the object used to give, which HAProxy names when it misses one.
    pub former_sections: Vec<String>,
}

impl Ingredients {
    /// In the order of time, with deletions last.
    ///
    /// A Secret or ConfigMap that is named for the first time is no change of its own: it comes
    /// and goes with the object that names it.
    pub fn changes_since(&self, base: &Self) -> Vec<Change> {
        let objects = BTreeSet::from_iter(self.0.keys().chain(base.0.keys()));
        let change = |object: &Culprit| {
            let (before, now) = (base.0.get(object), self.0.get(object));
            let kind = match (before, now) {
                (None, Some(now)) if !matches!(now.body, Body::Named(_)) => ChangeKind::Added,
                (Some(before), Some(now)) if now.differs_from(before) => ChangeKind::Edited,
                (Some(_), None) => ChangeKind::Removed,
                _ => return None,
            };
            let change = Change {
                object: object.clone(),
                kind,
                manager: now.and_then(|it| it.manager.clone()),
                group: now.or(before).and_then(|it| it.group.clone()),
                time: now.and_then(|it| Some(it.edited.as_ref()?.0)),
                version: now.map_or("removed".to_owned(), |it| it.version()),
                former_sections: before.map(|it| it.sections(object)).unwrap_or_default(),
            };
            // Times have whole seconds. Within one, the resource version tells the order.
            let within_second = now.and_then(|it| it.resource_version.parse::<u64>().ok());
            Some(((change.time.is_none(), change.time, within_second), change))
        };
        let mut changes: Vec<_> = objects.into_iter().filter_map(change).collect();
        changes.sort_by_key(|(order, _)| *order);
        changes.into_iter().map(|(_, change)| change).collect()
    }

    /// A digest that tells two sets of ingredients apart, even if they give the same files.
    pub fn fingerprint(&self) -> String {
        let own = self.0.iter().filter(|(_, it)| !matches!(it.body, Body::Named(_)));
        let versions = own.map(|(object, it)| format!("{object}@{}", it.version()));
        // The groups count too, because only the revision can tell the group of a deleted object.
        let groups = self
            .0
            .iter()
            .filter_map(|(object, it)| Some(format!("{object}:{}", it.group.as_ref()?)));
        Digest::of(versions.chain(groups)).to_string()
    }

    /// A short digest of each certificate that `today` has in another version.
    pub fn renewed_in(&self, today: &Self) -> Vec<String> {
        self.renewals(today).map(|(_, digest, _)| digest).collect()
    }

    /// Returns a copy with today's version of each certificate, unless its digest is in `skipped`.
    pub fn with_renewals(&self, today: &Self, skipped: &[String]) -> Self {
        let mut renewed = self.clone();
        let taken = self.renewals(today).filter(|(_, digest, _)| !skipped.contains(digest));
        renewed.0.extend(taken.map(|(object, _, it)| (object.clone(), Arc::new(it))));
        renewed
    }

    /// Only the keys that were PEM are renewed. A config in the same Secret stays as it was.
    fn renewals(&self, today: &Self) -> impl Iterator<Item = (&Culprit, String, Ingredient)> {
        let is_pem = |it: &Content| memmem::find(it.bytes(), b"-----BEGIN ").is_some();
        self.0.iter().filter_map(move |(object, before)| {
            let now = today.0.get(object)?;
            let (old, new, body): (_, _, fn(_) -> _) = match (&before.body, &now.body) {
                (Body::Named(old), Body::Named(new)) => (old, new, Body::Named),
                (Body::Fragment(old), Body::Fragment(new)) => (old, new, Body::Fragment),
                _ => return None,
            };
            let renewed = old.iter().filter(|it| is_pem(it.1));
            let renewed: Vec<_> = renewed.filter_map(|(key, _)| new.get_key_value(key)).collect();
            let digest = Digest::of(renewed.iter().map(|(_, content)| content.bytes()));
            let mut keys = old.clone();
            keys.extend(renewed.into_iter().map(|(key, content)| (key.clone(), content.clone())));
            let digest = Digest::short(digest.as_str()).to_owned();
            (keys != *old).then(|| {
                (
                    object,
                    digest,
                    Ingredient {
                        body: body(keys),
                        labels: before.labels.clone(),
                        ..(**now).clone()
                    },
                )
            })
        })
    }
}

impl Ingredient {
    fn differs_from(&self, before: &Self) -> bool {
        match (&before.body, &self.body) {
            (Body::Named(old), Body::Named(new)) => {
                old.iter().any(|(key, content)| new.get(key) != Some(content))
            }
            (old, new) => old != new || before.labels != self.labels,
        }
    }

    fn version(&self) -> String {
        if let Body::Named(_) = self.body {
            return self.resource_version.clone();
        }
        let digest = Digest::of(serde_json::to_vec(&(&self.labels, &self.body)));
        Digest::short(digest.as_str()).to_owned()
    }

    fn sections(&self, object: &Culprit) -> Vec<String> {
        let header = regex!(
            r"(?m)^\s*(?:backend|listen|defaults|resolvers|userlist|peers|cache|ring|http-errors)[ \t]+(\S+)"
        );
        match (&self.body, object.kind) {
            (Body::Spec(_), Kind::Backend | Kind::Resolver) => vec![object.name.clone()],
            (Body::Spec(_), Kind::Listen) => vec![format!("be-{}", object.name)],
            (Body::Fragment(keys) | Body::Named(keys), Kind::ConfigMap) => {
                let names = |it: &Content| {
                    Vec::from_iter(
                        header.captures_iter(&it.text()).map(|found| found[1].to_owned()),
                    )
                };
                keys.values().flat_map(names).collect()
            }
            _ => Vec::new(),
        }
    }
}
