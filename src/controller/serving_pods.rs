//! Caches the pods that mount a gate's runtime Secret or belong to its workload, and no others.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::watcher::{Config, Event};
use kube::{Api, Resource, ResourceExt};

use super::context::Context;
use super::triggers::SERVING_PODS;
use crate::api::names::label;
use crate::cluster::{Change, ServingPod, watch_events};

const LIST_TIME: Duration = Duration::from_secs(10);

/// The namespace and `serving_key` of each gate.
type Targets = BTreeSet<(String, String)>;

pub async fn follow(context: Arc<Context>) {
    let gates = &context.gate_caches.gates;
    let read_targets = || -> Targets {
        let stored = gates.store().state();
        let decoded = stored.iter().filter_map(|stored| stored.0.as_ref().ok());
        decoded.map(|gate| (gate.namespace().unwrap_or_default(), gate.serving_key())).collect()
    };
    let config = Config::default().labels(&format!("!{}", label::CHECK_ID));
    let config = config.fields("status.phase!=Succeeded,status.phase!=Failed");
    gates.filled().await;
    let (mut gate_changes, mut targets, mut is_listing) = (gates.changes(), read_targets(), true);
    let mut unlisted = BTreeSet::new();
    let mut events = pin!(watch_events(context.scope.api(), config.clone()));
    loop {
        tokio::select! {
            biased;
            event = events.next() => {
                let Some(event) = event else { return };
                is_listing = matches!(event, Event::Init | Event::InitApply(_));
                record(&context, &targets, event);
            }
            // The end of a list replaces the whole cache, so a change of targets waits for it.
            _ = gate_changes.changed(), if !is_listing => {
                let before = std::mem::replace(&mut targets, read_targets());
                let changed = before.symmetric_difference(&targets).map(|it| it.0.clone());
                for namespace in BTreeSet::from_iter(changed.chain(std::mem::take(&mut unlisted))) {
                    let list = list_again(&context, &targets, &namespace, config.clone());
                    // A list that keeps failing must not stop the watch, so it is tried again later.
                    if tokio::time::timeout(LIST_TIME, list).await.is_err() {
                        unlisted.insert(namespace);
                        gate_changes.mark_changed();
                    }
                }
            }
        }
    }
}

async fn list_again(context: &Context, targets: &Targets, namespace: &str, config: Config) {
    let api = Api::namespaced(context.client().clone(), namespace);
    let mut events = pin!(watch_events(api, config));
    while let Some(event) = events.next().await.filter(|it| !matches!(it, Event::InitDone)) {
        if let Event::InitApply(pod) = event {
            record(context, targets, Event::Apply(pod));
        }
    }
}

/// Reconciles the gates whose pods now run other images, or have become ready or stuck.
fn record(context: &Context, targets: &Targets, event: Event<ServingPod>) {
    let pods = &context.gate_caches.serving_pods;
    let serves = |pod: &ServingPod| {
        let namespace = pod.namespace().unwrap_or_default();
        pod.keys().any(|key| targets.contains(&(namespace.clone(), key.clone())))
    };
    let cached = |pod: &ServingPod| {
        let known = pods.get(&pod.namespace().unwrap_or_default(), &pod.name_any());
        known.map(|known| (known.images.clone(), known.kind.clone()))
    };
    let event = match event {
        Event::InitApply(pod) if !serves(&pod) => return,
        Event::Apply(pod) if !serves(&pod) => Event::Delete(pod),
        event => event,
    };
    let before = Change::of(&event).and_then(|change| change.object()).map(cached);
    let event = pods.record(event);
    match Change::of(&event).map(|change| change.object()) {
        Some(Some(pod)) if before != Some(cached(pod)) => {
            for key in pod.keys() {
                let mounted = ObjectMeta { name: Some(key.clone()), ..pod.meta().clone() };
                context.input_changed(SERVING_PODS, Some(&mounted));
            }
        }
        Some(None) => context.input_changed(SERVING_PODS, None),
        _ => {}
    }
}
