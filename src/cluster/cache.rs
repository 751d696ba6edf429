//! The objects of one kind, as a watch last showed them.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use kube::core::DeserializeGuard;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::Event;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::sync::watch;

/// The key under which every object is indexed, so that a whole namespace can be looked up.
const ANY: &str = "";

/// A namespace, a key and an object's name.
type Entry = (String, String, String);

pub struct Cache<K: Resource<DynamicType: Eq + Hash + Clone> + Clone + 'static> {
    resource: K::DynamicType,
    store: Store<K>,
    writer: Mutex<Writer<K>>,
    keys_of: fn(&K) -> Vec<String>,
    index: Mutex<BTreeSet<Entry>>,
    changes: watch::Sender<()>,
}

impl<K: Resource<DynamicType = ()> + Clone> Default for Cache<K> {
    fn default() -> Self {
        Self::new(())
    }
}

impl<K: Resource<DynamicType: Eq + Hash + Clone> + Clone> Cache<K> {
    pub fn new(resource: K::DynamicType) -> Self {
        let writer = Writer::new(resource.clone());
        Self {
            resource,
            store: writer.as_reader(),
            writer: Mutex::new(writer),
            keys_of: |_| Vec::new(),
            index: Mutex::default(),
            changes: watch::Sender::new(()),
        }
    }

    /// Lets [`Self::lookup`] find each object by these keys.
    pub(crate) fn indexed_by(self, keys_of: fn(&K) -> Vec<String>) -> Self {
        Self { keys_of, ..self }
    }

    /// Takes in one event, without the parts of the object that are large and never read.
    pub fn record(&self, event: Event<K>) -> Event<K> {
        self.record_with_deletions(event).0
    }

    /// As `record`, and also returns the objects that are now gone. A watch shows no `Delete`
    /// event for an object that was deleted while it had to list again.
    pub(crate) fn record_with_deletions(&self, event: Event<K>) -> (Event<K>, Vec<Arc<K>>) {
        let event = event.modify(|object| {
            let metadata = object.meta_mut();
            metadata.managed_fields = None;
            if let Some(annotations) = &mut metadata.annotations {
                annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
            }
        });
        let affected = || match &event {
            Event::Apply(object) | Event::Delete(object) => Vec::from_iter(self.current(object)),
            Event::InitDone => self.store.state(),
            Event::Init | Event::InitApply(_) => Vec::new(),
        };
        let mut index = self.index.lock();
        let mut before = affected();
        self.writer.lock().apply_watcher_event(&event);
        for entry in before.iter().flat_map(|object| self.entries(object)) {
            index.remove(&entry);
        }
        index.extend(affected().iter().flat_map(|object| self.entries(object)));
        drop(index);
        self.changes.send_replace(());
        before.retain(|old| self.current(old).is_none_or(|new| new.uid() != old.uid()));
        (event, before)
    }

    fn current(&self, object: &K) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::from_obj_with(object, self.resource.clone()))
    }

    fn entries(&self, object: &K) -> Vec<Entry> {
        let keys = (self.keys_of)(object).into_iter().chain([ANY.to_owned()]);
        keys.map(|key| (object.namespace().unwrap_or_default(), key, object.name_any())).collect()
    }

    /// As `record`, but keeps only the objects that are wanted.
    pub fn record_if(&self, event: Event<K>, wanted: impl Fn(&K) -> bool) -> Event<K> {
        match &event {
            Event::Apply(object) | Event::InitApply(object) | Event::Delete(object)
                if !wanted(object) =>
            {
                event
            }
            _ => self.record(event),
        }
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new_with(name, self.resource.clone()).within(namespace))
    }

    pub fn get_cluster_scoped(&self, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new_with(name, self.resource.clone()))
    }

    pub fn select(&self, namespace: &str, wanted: impl Fn(&K) -> bool) -> Vec<Arc<K>> {
        self.lookup(namespace, ANY).into_iter().filter(|object| wanted(object)).collect()
    }

    /// The objects of a namespace that have this key, in the order of their names.
    pub(crate) fn lookup(&self, namespace: &str, key: &str) -> Vec<Arc<K>> {
        let index = self.index.lock();
        let from_first = index.range((namespace.to_owned(), key.to_owned(), String::new())..);
        let matching = from_first.take_while(|entry| entry.0 == namespace && entry.1 == key);
        matching.filter_map(|(_, _, name)| self.get(namespace, name)).collect()
    }

    pub fn store(&self) -> &Store<K> {
        &self.store
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns once the first list is complete.
    pub async fn filled(&self) {
        // It fails only if the writer is dropped, and we hold it.
        let _ = self.store.wait_until_ready().await;
    }
}

impl<K: Resource<DynamicType = ()> + Clone> Cache<DeserializeGuard<K>> {
    /// Skips an object that can't be decoded.
    pub fn decoded(&self, namespace: &str, wanted: impl Fn(&K) -> bool) -> Vec<K> {
        let found = self.select(namespace, |guard| guard.0.as_ref().is_ok_and(&wanted));
        found.iter().filter_map(|guard| guard.0.as_ref().ok().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;

    use super::*;

    fn object(namespace: &str, name: &str, uid: &str, key: &str) -> ConfigMap {
        let metadata =
            json!({"namespace": namespace, "name": name, "uid": uid, "labels": {key: ""}});
        serde_json::from_value(json!({"metadata": metadata})).unwrap()
    }

    fn filled_with(objects: &[ConfigMap]) -> Cache<ConfigMap> {
        let cache =
            Cache::default().indexed_by(|it: &ConfigMap| it.labels().keys().cloned().collect());
        objects.iter().for_each(|object| drop(cache.record(Event::Apply(object.clone()))));
        cache
    }

    fn uids(objects: Vec<Arc<ConfigMap>>) -> Vec<String> {
        BTreeSet::from_iter(objects.iter().filter_map(|it| it.uid())).into_iter().collect()
    }

    #[test]
    fn a_lookup_follows_edits_and_deletions_and_stays_in_its_namespace() {
        let deleted = object("a", "deleted", "3", "red");
        let cache = filled_with(&[
            object("a", "kept", "1", "red"),
            object("a", "edited", "2", "red"),
            object("a", "edited", "2", "blue"),
            deleted.clone(),
            object("b", "kept", "4", "red"),
        ]);
        assert_eq!(uids(cache.record_with_deletions(Event::Delete(deleted)).1), ["3"]);
        assert_eq!(uids(cache.lookup("a", "red")), ["1"]);
        assert_eq!(uids(cache.lookup("a", "blue")), ["2"]);
        assert_eq!(uids(cache.select("a", |_| true)), ["1", "2"]);
    }

    #[test]
    fn a_relist_reports_what_was_deleted_or_replaced_meanwhile() {
        let kept = object("a", "kept", "1", "red");
        let cache = filled_with(&[
            kept.clone(),
            object("a", "deleted", "2", "red"),
            object("a", "replaced", "3", "red"),
        ]);
        let replacement = object("a", "replaced", "4", "blue");
        for event in [Event::Init, Event::InitApply(kept), Event::InitApply(replacement)] {
            assert!(cache.record_with_deletions(event).1.is_empty());
        }
        assert_eq!(uids(cache.record_with_deletions(Event::InitDone).1), ["2", "3"]);
        assert_eq!(uids(cache.lookup("a", "red")), ["1"]);
        assert_eq!(uids(cache.lookup("a", "blue")), ["4"]);
    }
}
