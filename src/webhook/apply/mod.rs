//! The verdict at `kubectl apply`, for the inputs of gates. It fails open.

mod examine;
mod inputs;
mod review;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::join_all;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tracing::info;

pub use inputs::KnownInputs;
use review::Write;
pub(super) use review::review;

use crate::api::{OnApply, Reason};
use crate::check::GateCaches;
use crate::cluster::events::{Recorder, Tone};
use crate::metrics::Metrics;
use crate::policy::apply::{Answer, Opinion, answer};
use crate::runner::JobPolicy;
use crate::runner::standby::Standbys;

/// Below the webhooks' `timeoutSeconds`, so that a write which is not checked is told so.
const TIME_BUDGET: Duration = Duration::from_secs(12);
/// How many configs of one namespace a replica examines at once.
const TURNS: usize = 4;

/// What the verdict at apply needs. The controller's watches keep it up to date on every replica.
pub struct Applies {
    pub inputs: KnownInputs,
    pub standbys: Standbys,
    caches: Arc<GateCaches>,
    events: Recorder,
    metrics: Arc<Metrics>,
    cross_namespace_secrets: bool,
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

    async fn answer(&self, level: OnApply, write: &Write) -> Answer {
        let (begun, applied) = (Instant::now(), &write.applied);
        let gates = self.caches.gates.decoded(applied.namespace(), |gate| {
            gate.metadata.deletion_timestamp.is_none() && self.inputs.may_include(gate, applied)
        });
        if gates.is_empty() {
            return Answer::default();
        }
        let turns = self.turns_of(applied.namespace());
        let opinions = gates.iter().map(async |gate| {
            let examined = async {
                let _turn = turns.acquire().await;
                self.examine(gate, write).await
            };
            let late = || Some(Opinion::unchecked(format!("it took over {TIME_BUDGET:?}")));
            let opinion =
                tokio::time::timeout(TIME_BUDGET, examined).await.unwrap_or_else(|_| late());
            Some((gate.name_any(), opinion?))
        });
        let opinions = Vec::from_iter(join_all(opinions).await.into_iter().flatten());
        let answer = answer(level, applied, &write.user, &opinions);
        if let Some(note) = answer.forced.as_ref().filter(|_| !write.dry_run) {
            let about = write.object.clone();
            info!(namespace = about.namespace, kind = about.kind, name = about.name, "{note}");
            self.events.publish(about, Tone::Warning, Reason::Forced, note).await;
        }
        if !opinions.is_empty() {
            self.metrics.apply_answered(answer.decision(), begun.elapsed());
        }
        answer
    }

    fn turns_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut all = self.turns.lock();
        all.retain(|_, turns| turns.strong_count() > 0);
        let turns = all.get(namespace).and_then(Weak::upgrade);
        let turns = turns.unwrap_or_else(|| Arc::new(Semaphore::new(TURNS)));
        all.insert(namespace.to_owned(), Arc::downgrade(&turns));
        turns
    }
}
