//! Prepares for the verdict at apply: every replica knows the gates' inputs, and the leader keeps
//! their standbys. At rest, both read only caches.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use tracing::warn;

use super::context::Context;
use crate::api::{ConfigGate, OnApply};
use crate::check::StoredGate;
use crate::cluster::{self, ApiError};
use crate::policy::standby::{Observed, Step, decide};
use crate::source::Salvaged;

const TICK: Duration = Duration::from_millis(500);
const READING_TIME: Duration = Duration::from_secs(20);
/// After a request that has failed, as under a quota.
const PAUSE: Duration = Duration::from_secs(15);

/// The gates of each namespace that has the label.
fn labelled(context: &Context) -> BTreeMap<String, Vec<Arc<StoredGate>>> {
    let namespaces = context.caches.namespaces.store().state_filter(|it| {
        OnApply::of(it.labels()).is_some() && it.metadata.deletion_timestamp.is_none()
    });
    let with_gates = |name: String| {
        let gates = context.gate_caches.gates.select(&name, |_| true);
        (name, gates)
    };
    namespaces.iter().map(|it| with_gates(it.name_any())).collect()
}

pub async fn follow_inputs(context: Arc<Context>) {
    loop {
        let all = labelled(&context);
        let gates = Vec::from_iter(all.values().flatten().filter_map(|it| it.0.as_ref().ok()));
        let due = context.applies.inputs.begin_readings(&gates).into_iter().cloned();
        let due = Vec::from_iter(due.map(Arc::new));
        stream::iter(due).for_each_concurrent(4, |gate| read_inputs(&context, gate)).await;
        tokio::time::sleep(TICK).await;
    }
}

async fn read_inputs(context: &Context, gate: Arc<ConfigGate>) {
    let applies = &context.applies;
    let reader = context.reader(&gate.namespace().unwrap_or_default()).announcing({
        let (applies, gate) = (applies.clone(), gate.clone());
        move |input| applies.inputs.announce(&gate, input)
    });
    match tokio::time::timeout(READING_TIME, Salvaged::as_stored(&reader, &gate)).await {
        Ok(Ok(built)) => {
            let standby = built.candidate.and_then(|it| applies.standbys.standby_for(&it));
            applies.inputs.end_reading(&gate, reader.take_inputs(), standby);
        }
        // The gate's own reconcile makes the same requests, and reports what fails.
        _ => applies.inputs.fail_reading(&gate),
    }
}

pub async fn keep_standbys(context: &Context) {
    let mut failed_at = HashMap::<String, Instant>::new();
    loop {
        let (labelled, jobs) = (labelled(context), context.applies.standbys.jobs.store().state());
        let with_jobs = jobs.iter().filter_map(|job| job.namespace());
        failed_at.retain(|_, time| time.elapsed() < PAUSE);
        for namespace in BTreeSet::from_iter(with_jobs.chain(labelled.keys().cloned())) {
            if !failed_at.contains_key(&namespace)
                && let Err(error) = keep(context, &namespace, labelled.get(&namespace)).await
            {
                warn!(%error, namespace, "retrying");
                failed_at.insert(namespace, Instant::now());
            }
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn keep(
    context: &Context,
    namespace: &str,
    gates: Option<&Vec<Arc<StoredGate>>>,
) -> Result<(), ApiError> {
    let (inputs, standbys) = (&context.applies.inputs, &context.applies.standbys);
    let lifetime = standbys.settings.get().map(|it| it.lifetime);
    let decoded = gates.into_iter().flatten().filter_map(|gate| gate.0.as_ref().ok());
    let known = Vec::from_iter(decoded.map(|gate| inputs.standby_of(gate)));
    let wanted =
        BTreeMap::from_iter(known.iter().flatten().flatten().map(|it| (it.id.as_str(), it)));
    let started = standbys.started(namespace);
    let observed = Observed {
        wanted: gates.and(lifetime).map(|_| wanted.keys().copied().collect()),
        is_complete: known.iter().all(Option::is_some),
        started: &started,
        lifetime: lifetime.unwrap_or_default(),
    };
    for step in decide(&observed, Timestamp::now()) {
        let request = async {
            match step {
                Step::Start { id, number } => standbys.start(namespace, wanted[id], number).await,
                Step::Delete(index) => {
                    cluster::delete::<Job>(context.client(), &started[index].job).await
                }
            }
        };
        let ended = tokio::time::timeout(READING_TIME, request).await;
        ended.map_err(|late| ApiError::new("keep the standbys", late))??;
    }
    Ok(())
}
