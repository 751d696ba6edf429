//! From a change in the cluster to the objects that must be reconciled.

use std::collections::HashMap;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use kube::runtime::reflector::ObjectRef;
use parking_lot::Mutex;

use crate::check::StoredGate;
use crate::cluster::Cache;
use crate::source::{Input, Which};

/// The kind under which a gate depends on the pods that mount a Secret, by that Secret's name.
pub const SERVING_PODS: &str = "ServingPods";

pub type GateRef = ObjectRef<StoredGate>;

/// Drops what it is given while this replica doesn't lead.
pub struct Queue<K: Resource>(Mutex<Option<UnboundedSender<ObjectRef<K>>>>);

impl<K: Resource> Default for Queue<K> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<K: Resource<DynamicType = ()> + Clone> Queue<K> {
    pub fn open(&self) -> UnboundedReceiver<ObjectRef<K>> {
        let (sender, receiver) = unbounded();
        *self.0.lock() = Some(sender);
        receiver
    }

    pub fn push(&self, object: ObjectRef<K>) {
        self.0.lock().take_if(|sender| sender.unbounded_send(object).is_err());
    }

    pub fn push_object(&self, object: &K) {
        self.push(ObjectRef::from_obj(object));
    }

    pub fn push_all(&self, cache: &Cache<K>) {
        cache.store().state().iter().for_each(|object| self.push_object(object));
    }
}

/// Which gate has read what, by kind and namespace.
#[derive(Default)]
pub struct InputIndex(Mutex<HashMap<(String, String), Readers>>);

type Readers = HashMap<GateRef, Vec<Which>>;

impl InputIndex {
    pub fn add(&self, gate: &GateRef, input: Input) {
        let mut index = self.0.lock();
        let readers = index.entry((input.kind, input.namespace)).or_default();
        readers.entry(gate.clone()).or_default().push(input.which);
    }

    pub fn replace(&self, gate: &GateRef, inputs: Vec<Input>) {
        let mut grouped: HashMap<_, Vec<_>> = HashMap::new();
        for Input { kind, namespace, which } in inputs {
            grouped.entry((kind, namespace)).or_default().push(which);
        }
        // Under one lock, so that no change falls between the old inputs and the new.
        let mut index = self.0.lock();
        index.retain(|_, readers| {
            readers.remove(gate);
            !readers.is_empty()
        });
        for (key, which) in grouped {
            index.entry(key).or_default().insert(gate.clone(), which);
        }
    }

    pub fn readers_of(&self, kind: &str, object: &ObjectMeta) -> Vec<GateRef> {
        let namespace =
            object.namespace.as_ref().or(object.name.as_ref()).cloned().unwrap_or_default();
        let index = self.0.lock();
        let readers = index.get(&(kind.to_owned(), namespace)).into_iter().flatten();
        let concerned = readers.filter(|(_, read)| read.iter().any(|which| which.covers(object)));
        concerned.map(|(gate, _)| gate.clone()).collect()
    }

    pub fn readers_of_any(&self, kind: &str) -> Vec<GateRef> {
        let index = self.0.lock();
        let of_kind = index.iter().filter(|((read, _), _)| read == kind);
        of_kind.flat_map(|(_, readers)| readers.keys().cloned()).collect()
    }
}
