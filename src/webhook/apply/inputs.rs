//! Which objects each gate of a labelled namespace reads, so that all others are answered at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use parking_lot::Mutex;

use crate::api::ConfigGate;
use crate::runner::standby::Standby;
use crate::source::{Applied, Input};

/// How long a reading is put off after a change, so that a burst of edits costs only one.
const SETTLING: Duration = Duration::from_secs(2);

/// By namespace, and then by the gate's UID.
#[derive(Default)]
pub struct KnownInputs(Mutex<HashMap<String, HashMap<String, Known>>>);

#[derive(Default)]
struct Known {
    inputs: Vec<Input>,
    /// The gate's generation when `inputs` was last read. `None` while it is being read.
    generation: Option<i64>,
    /// When to read the inputs again. It is set when one changes, because that one may now name
    /// others.
    due: Option<Instant>,
    /// `None` until the first reading has ended, and `Some(None)` if the gate has no standby.
    standby: Option<Option<Arc<Standby>>>,
}

impl KnownInputs {
    /// False only if the object is surely no input of the gate.
    pub(super) fn may_include(&self, gate: &ConfigGate, applied: &Applied) -> bool {
        let all = self.0.lock();
        let known =
            all.get(applied.namespace()).and_then(|gates| gates.get(gate.metadata.uid.as_ref()?));
        known.is_none_or(|it| {
            it.due.is_some()
                || it.generation != gate.metadata.generation
                || applied.is_among(&it.inputs)
        })
    }

    /// With `None`, any object of the kind may have changed.
    pub fn changed(&self, kind: &str, object: Option<&ObjectMeta>) {
        let concerns =
            |input: &Input| input.kind == kind && object.is_none_or(|it| input.which.covers(it));
        let mut all = self.0.lock();
        let namespaces = all
            .iter_mut()
            .filter(|it| object.is_none_or(|object| object.namespace.as_ref() == Some(it.0)));
        for known in
            namespaces.flat_map(|it| it.1.values_mut()).filter(|it| it.inputs.iter().any(concerns))
        {
            known.due.get_or_insert(Instant::now() + SETTLING);
        }
    }

    /// Forgets all other gates, and returns those of these whose inputs are to be read now.
    pub fn begin_readings<'a>(&self, gates: &[&'a ConfigGate]) -> Vec<&'a ConfigGate> {
        let mut all = self.0.lock();
        let mut earlier = std::mem::take(&mut *all);
        let is_due = |gate: &&ConfigGate| {
            let (namespace, uid) = key(gate);
            let mut known =
                earlier.get_mut(&namespace).and_then(|it| it.remove(&uid)).unwrap_or_default();
            let is_due = known
                .due
                .map_or(known.generation != gate.metadata.generation, |due| due <= Instant::now());
            if is_due {
                (known.generation, known.due) = (None, None);
            }
            all.entry(namespace).or_default().insert(uid, known);
            is_due
        };
        gates.iter().copied().filter(is_due).collect()
    }

    /// To be called before the input is read, so that no change after that is missed.
    pub fn announce(&self, gate: &ConfigGate, input: Input) {
        self.update(gate, |known| known.inputs.push(input));
    }

    /// A gate that gives no candidate keeps the standby that it had, for the write that mends it.
    pub fn end_reading(&self, gate: &ConfigGate, inputs: Vec<Input>, standby: Option<Standby>) {
        self.update(gate, |known| {
            (known.inputs, known.generation) = (inputs, gate.metadata.generation);
            known.standby = Some(standby.map(Arc::new).or(known.standby.take().flatten()));
        });
    }

    pub fn fail_reading(&self, gate: &ConfigGate) {
        self.update(gate, |known| {
            (known.inputs, known.due) = (Vec::new(), Some(Instant::now() + 2 * SETTLING))
        });
    }

    /// `None` if the gate has not been read yet.
    pub fn standby_of(&self, gate: &ConfigGate) -> Option<Option<Arc<Standby>>> {
        self.update(gate, |known| known.standby.clone())?
    }

    fn update<T>(&self, gate: &ConfigGate, change: impl FnOnce(&mut Known) -> T) -> Option<T> {
        let (namespace, uid) = key(gate);
        self.0.lock().get_mut(&namespace)?.get_mut(&uid).map(change)
    }
}

fn key(gate: &ConfigGate) -> (String, String) {
    (gate.namespace().unwrap_or_default(), gate.uid().unwrap_or_default())
}
