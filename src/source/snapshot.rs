//! The objects that candidates are built from, and the one loop that fetches them.
//!
//! Which objects a build needs depends on their content: an Instance selects Backends, and those
//! name Secrets. So a build, which is pure, stops with [`BuildError::Unfetched`] at an object that
//! the snapshot lacks. [`Snapshot::fetch_for`] then fetches it and runs the build again. To use a
//! new input, a build only has to read it from its [`View`].

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt, stream};
use kube::core::Selector;

use super::object::{Key, Object, ObjectKind};
use super::{Error, OperatorResource, Overrides, Stored};
use crate::api::{Culprit, Kind, Reason};
use crate::candidate::{SIZE_CEILING, SIZE_LIMIT};
use crate::cluster::ApiError;

pub(super) const PARALLEL_READS: usize = 8;

/// Reads objects from a cluster or from manifests.
pub(crate) trait Fetch {
    /// Returns no object if none exists. A list may include objects that its selector doesn't match.
    async fn fetch(&self, query: &Query) -> Result<Vec<Object>, ApiError>;
}

#[derive(Debug, PartialEq)]
pub(crate) enum Query {
    Get(Key),
    /// Lists in the snapshot's namespace.
    List(Kind, Selector),
}

#[derive(Debug)]
pub(crate) enum BuildError {
    /// The build can go on once the snapshot has the answers to these queries.
    Unfetched(Vec<Query>),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for BuildError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(crate) type BuildResult<T> = Result<T, BuildError>;

/// The objects that have been fetched for builds in one namespace.
pub(crate) struct Snapshot {
    namespace: String,
    /// Whether a build may follow the operator's references to Secrets of other namespaces.
    cross_namespace: bool,
    /// `None` records that the object does not exist.
    objects: HashMap<Key, Option<Object>>,
    lists: Vec<(Kind, Selector, Vec<Object>)>,
    /// The size of the Secrets and ConfigMaps in `objects` and `lists`.
    stored_bytes: usize,
}

impl Snapshot {
    pub fn new(namespace: &str, cross_namespace: bool) -> Self {
        let namespace = namespace.to_owned();
        Self {
            namespace,
            cross_namespace,
            objects: HashMap::new(),
            lists: Vec::new(),
            stored_bytes: 0,
        }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn with<'a>(&'a self, overrides: &'a Overrides) -> View<'a> {
        View { snapshot: self, overrides }
    }

    /// Fetches what `build` needs and the snapshot lacks, and returns what `build` makes of it.
    pub async fn fetch_for<T>(
        &mut self,
        source: &impl Fetch,
        overrides: &Overrides,
        build: impl Fn(View) -> BuildResult<T>,
    ) -> Result<T, Error> {
        loop {
            let queries = match build(self.with(overrides)) {
                Ok(built) => return Ok(built),
                Err(BuildError::Failed(error)) => return Err(error),
                Err(BuildError::Unfetched(queries)) => queries,
            };
            let fetch = |query| async move { source.fetch(&query).await.map(|it| (query, it)) };
            let mut answers = stream::iter(queries).map(fetch).buffered(PARALLEL_READS);
            while let Some((query, mut found)) = answers.try_next().await? {
                match query {
                    Query::Get(key) => self.insert(key, found.pop())?,
                    Query::List(kind, selector) => self.insert_list(kind, selector, found)?,
                }
            }
        }
    }

    fn insert(&mut self, key: Key, object: Option<Object>) -> Result<(), Error> {
        object.iter().filter_map(Object::stored).try_for_each(|stored| self.count(stored))?;
        self.objects.insert(key, object);
        Ok(())
    }

    fn insert_list(
        &mut self,
        kind: Kind,
        selector: Selector,
        mut objects: Vec<Object>,
    ) -> Result<(), Error> {
        objects.retain(|object| object.stored().is_none_or(|it| it.is_selected_by(&selector)));
        objects.iter().filter_map(Object::stored).try_for_each(|stored| self.count(stored))?;
        self.lists.push((kind, selector, objects));
        Ok(())
    }

    fn count(&mut self, stored: &Stored) -> Result<(), Error> {
        self.stored_bytes += stored.size();
        if self.stored_bytes <= SIZE_CEILING {
            return Ok(());
        }
        let (object, limit) = (stored.culprit(), SIZE_CEILING / SIZE_LIMIT);
        let message =
            format!("with {object}, the Secrets and ConfigMaps to read total over {limit} MiB");
        Err(Error::new(Reason::BundleTooLarge, message))
    }

    fn get(&self, key: Key) -> BuildResult<Option<&Object>> {
        let known = self.objects.get(&key).map(Option::as_ref);
        known.ok_or_else(|| BuildError::Unfetched(vec![Query::Get(key)]))
    }

    fn list(&self, kind: Kind, selector: &Selector) -> Option<&[Object]> {
        let found = self.lists.iter().find(|list| list.0 == kind && list.1 == *selector);
        found.map(|(_, _, objects)| objects.as_slice())
    }
}

/// A snapshot with overrides applied. This is all that a build can read.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    snapshot: &'a Snapshot,
    overrides: &'a Overrides,
}

impl<'a> View<'a> {
    pub fn namespace(self) -> &'a str {
        &self.snapshot.namespace
    }

    pub fn allows_cross_namespace(self) -> bool {
        self.snapshot.cross_namespace
    }

    /// Whether the object comes from a validation's `with`, and so may never be stored.
    pub fn is_hypothetical(self, kind: Kind, name: &str) -> bool {
        !self.overrides.are_real && self.overrides.replaced.contains_key(&self.key(kind, name))
    }

    /// The key of an object in the snapshot's namespace.
    pub fn key(self, kind: Kind, name: &str) -> Key {
        Key::new(kind, self.namespace(), name)
    }

    pub fn get(self, key: Key) -> BuildResult<Option<&'a Object>> {
        if self.overrides.covers(&key) {
            return Ok(self.overrides.replaced.get(&key));
        }
        self.snapshot.get(key)
    }

    /// Asks for several objects at once, so that they are fetched concurrently.
    pub fn require(self, keys: impl Iterator<Item = Key>) -> BuildResult<()> {
        let is_known =
            |key: &Key| self.overrides.covers(key) || self.snapshot.objects.contains_key(key);
        stop_for(keys.filter(|key| !is_known(key)).map(Query::Get).collect())
    }

    /// Includes every replacement of these kinds, so the caller must apply the selector again.
    pub fn list(self, kinds: &[Kind], selector: &Selector) -> BuildResult<Vec<&'a Object>> {
        let (mut objects, mut unfetched) = (Vec::new(), Vec::new());
        for &kind in kinds {
            let Some(listed) = self.snapshot.list(kind, selector) else {
                unfetched.push(Query::List(kind, selector.clone()));
                continue;
            };
            let key = |object: &Object| self.key(kind, object.name().unwrap_or_default());
            objects.extend(listed.iter().filter(|object| !self.overrides.covers(&key(object))));
            let replacements = self.overrides.replaced.iter().filter(|(key, _)| {
                key.kind == ObjectKind::Config(kind) && key.namespace == self.namespace()
            });
            let mut replacements: Vec<_> = replacements.map(|(_, object)| object).collect();
            replacements.sort_by_key(|object| object.name());
            objects.extend(replacements);
        }
        stop_for(unfetched).map(|()| objects)
    }

    /// Refuses to remove an object that doesn't exist. After a typo, a check would otherwise pass
    /// with the real object still in it.
    pub fn check_removals(self) -> BuildResult<()> {
        if self.overrides.are_real {
            return Ok(());
        }
        for key @ Key { kind, name, .. } in &self.overrides.removed {
            if self.snapshot.get(key.clone())?.is_none() {
                return Err(Error::not_found(format!("{kind} {name}, named in without,")).into());
            }
        }
        Ok(())
    }

    pub fn instance(self, name: &str) -> BuildResult<&'a OperatorResource> {
        let found = self.get(self.key(Kind::Instance, name))?.and_then(Object::resource);
        Ok(found.ok_or_else(|| Error::no_instance(name))?)
    }

    /// A Secret or ConfigMap that a variable or volume of the check's pod names.
    pub fn pod_reference(
        self,
        kind: Kind,
        name: &str,
        optional: Option<bool>,
    ) -> BuildResult<Option<&'a Stored>> {
        let found = self.get(self.key(kind, name))?.and_then(Object::stored);
        if found.is_none() && optional != Some(true) {
            let missing = Error::not_found(format!("{kind} {name}, which the check's pod needs,"));
            return Err(missing.blaming(Culprit::new(kind, name)).into());
        }
        Ok(found)
    }
}

fn stop_for(unfetched: Vec<Query>) -> BuildResult<()> {
    if unfetched.is_empty() { Ok(()) } else { Err(BuildError::Unfetched(unfetched)) }
}
