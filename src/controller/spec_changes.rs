//! Tells an edit from a change of the status alone, which is most of what a watch shows.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use kube::Resource;
use kube::runtime::watcher::Event;

/// For each object of one kind that has a `generation`, a hash of all that a person can change.
#[derive(Default)]
pub struct SpecChangeFilter {
    hasher: RandomState,
    known: HashMap<u64, u64>,
}

impl SpecChangeFilter {
    pub fn is_news<K: Resource>(&mut self, event: &Event<K>) -> bool {
        match event {
            Event::Init => self.known.clear(),
            Event::InitDone => {}
            Event::Delete(object) => {
                self.known.remove(&self.hasher.hash_one(&object.meta().uid));
            }
            Event::Apply(object) | Event::InitApply(object) => {
                let it = object.meta();
                let owners = it.owner_references.as_ref().map(Vec::len);
                let editable = (it.generation, &it.labels, &it.annotations, &it.finalizers, owners);
                let [uid, hash] = [self.hasher.hash_one(&it.uid), self.hasher.hash_one(editable)];
                return self.known.insert(uid, hash) != Some(hash);
            }
        }
        true
    }
}
