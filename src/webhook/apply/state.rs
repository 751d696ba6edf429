//! What the parts of the verdict at apply share.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::inputs::KnownInputs;
use crate::check::GateCaches;
use crate::cluster::events::Recorder;
use crate::metrics::Metrics;
use crate::runner::JobPolicy;
use crate::runner::standby::Standbys;

/// How many configs of one namespace a replica examines at once.
const TURNS: usize = 4;

/// What the verdict at apply needs. The controller's watches keep it up to date on every replica.
pub struct Applies {
    pub inputs: KnownInputs,
    pub standbys: Standbys,
    pub(super) caches: Arc<GateCaches>,
    pub(super) events: Recorder,
    pub(super) metrics: Arc<Metrics>,
    pub(super) cross_namespace_secrets: bool,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Applies {
    pub fn new(
        caches: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
        job_policy: JobPolicy,
        cross_namespace_secrets: bool,
    ) -> Self {
        let standbys = Standbys::new(events.client.clone(), job_policy);
        let (inputs, turns) = Default::default();
        Self { inputs, standbys, caches, events, metrics, cross_namespace_secrets, turns }
    }

    pub(super) fn turns_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut all = self.turns.lock();
        all.retain(|_, turns| turns.strong_count() > 0);
        let turns = all.get(namespace).and_then(Weak::upgrade);
        let turns = turns.unwrap_or_else(|| Arc::new(Semaphore::new(TURNS)));
        all.insert(namespace.to_owned(), Arc::downgrade(&turns));
        turns
    }
}
