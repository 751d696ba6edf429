//! Every watch: which cache it fills, and whom a change concerns.

use std::fmt::Debug;
use std::sync::Arc;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, Event as ClusterEvent, Pod, Secret, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::watcher::{Config, Event};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;

use super::context::Context;
use super::spec_changes::SpecChangeFilter;
use super::{gate, on_apply, serving_pods};
use crate::api::names::{self, label};
use crate::api::{ConditionType, ConfigGate, Kind, WorkloadKind};
use crate::check::{QUIET_QUEUE, StoredGate, StoredValidation, reported_obstacle};
use crate::cluster::{Cache, Change, controller_of, follow};
use crate::policy::urgency::{Urgency, urgency};
use crate::runner::standby::is_standby;
use crate::source::status_of;

/// The watches end when the set is dropped.
pub fn spawn(context: &Arc<Context>) -> JoinSet<()> {
    let mut watches = Watches { context, tasks: JoinSet::new() };
    let scope = &context.scope;
    let all = Config::default;
    let checks = || all().labels(label::CHECK_ID);

    let mut gates = SpecChangeFilter::default();
    watches.add(scope.api(), all(), move |context, event| on_gate(context, &mut gates, event));
    watches.add(scope.api(), all(), on_validation);
    watches.add(scope.api(), all(), on_secret);
    watches.add(scope.api(), checks(), on_job);
    watches.add(scope.api(), checks(), on_check_pod);
    watches.tasks.spawn(on_apply::follow_inputs(context.clone()));
    watches.tasks.spawn(serving_pods::follow(context.clone()));
    watches.add(scope.api(), all().fields("reason=FailedCreate"), |c, event| {
        on_cluster_event(c, &c.caches.failed_creates, event);
    });
    watches.add(scope.api(), all().fields("reason=FailedMount"), |c, event| {
        on_cluster_event(c, &c.caches.failed_mounts, event);
    });
    watches.add(scope.api_with(&Kind::Instance.resource()), all(), on_instance);
    if scope.namespace.is_none() {
        watches.add(Api::all(scope.client.clone()), all(), |context, event| {
            let event = context.caches.namespaces.record(event);
            on_input(context, "Namespace", &event);
            on_namespace(context, &event, |namespace| namespace.name_any());
        });
    }

    watches.add(scope.api::<PartialObjectMeta<ConfigMap>>(), all(), |context, event| {
        on_input(context, "ConfigMap", &event);
    });
    watches.add(scope.api::<PartialObjectMeta<Service>>(), all(), |context, event| {
        // Only a Service that has gone can make a pass stale.
        if !matches!(event, Event::Apply(_)) {
            on_input(context, "Service", &event);
        }
    });
    let built_in = WorkloadKind::ALL.map(WorkloadKind::resource);
    for resource in built_in.into_iter().chain(Kind::SECTIONS.map(Kind::resource)) {
        let api = scope.api_with::<PartialObjectMeta<DynamicObject>>(&resource);
        let mut filter = SpecChangeFilter::default();
        watches.add(api, all(), move |context, event| {
            on_input(context, &status_of(&resource.kind), &event);
            if filter.is_news(&event) {
                on_input(context, &resource.kind, &event);
            }
        });
    }
    watches.tasks
}

struct Watches<'a> {
    context: &'a Arc<Context>,
    tasks: JoinSet<()>,
}

impl Watches<'_> {
    fn add<K>(
        &mut self,
        api: Api<K>,
        config: Config,
        mut handle: impl FnMut(&Arc<Context>, Event<K>) + Send + 'static,
    ) where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let context = self.context.clone();
        self.tasks.spawn(follow(api, config, move |event| handle(&context, event)));
    }
}

fn on_input<K: Resource>(context: &Context, kind: &str, event: &Event<K>) {
    if let Some(change) = Change::of(event) {
        context.input_changed(kind, change.object().map(Resource::meta));
    }
}

fn on_namespace<K>(context: &Context, event: &Event<K>, namespace_of: impl Fn(&K) -> String) {
    match Change::of(event).map(|change| change.object()) {
        Some(Some(object)) => context.queues.namespaces.push(ObjectRef::new(&namespace_of(object))),
        Some(None) => context.queues.namespaces.push_all(&context.caches.namespaces),
        None => {}
    }
}

fn on_gate(context: &Arc<Context>, filter: &mut SpecChangeFilter, event: Event<StoredGate>) {
    let (event, deleted) = context.gate_caches.gates.record_with_deletions(event);
    deleted.iter().for_each(|gate| gate::on_deleted(context, gate));
    let is_news = filter.is_news(&event);
    match Change::of(&event) {
        // Our own status write needs no reconcile.
        Some(Change::Applied(gate)) if !is_news && gate.0.as_ref().is_ok_and(has_status) => {}
        Some(Change::Applied(gate)) => context.queues.gates.push_object(gate),
        Some(Change::Relisted) => context.queues.gates.push_all(&context.gate_caches.gates),
        Some(Change::Deleted(_)) | None => {}
    }
    on_input(context, "ConfigGate", &event);
    if is_news {
        on_namespace(context, &event, |gate| gate.namespace().unwrap_or_default());
    }
}

fn has_status(gate: &ConfigGate) -> bool {
    gate.condition(ConditionType::Ready).is_some()
}

fn on_validation(context: &Arc<Context>, event: Event<StoredValidation>) {
    let Context { gate_caches: caches, queues, .. } = &**context;
    let reported = |it: &StoredValidation| {
        reported_obstacle(it.0.as_ref().ok()?, Timestamp::now()).map(|it| it.reason)
    };
    let cached = |it: &StoredValidation| caches.validations.get(&it.namespace()?, &it.name_any());
    let before =
        Change::of(&event).and_then(|it| cached(it.object()?)).and_then(|it| reported(&it));
    let (event, deleted) = caches.validations.record_with_deletions(event);
    deleted.iter().for_each(|validation| context.forget(validation.meta()));
    let Some(change) = Change::of(&event) else { return };
    for granted in context.slots.deal(change.object(), &caches.validations) {
        queues.validations.push_object(&granted);
    }
    let Some(validation) = change.object() else {
        queues.validations.push_all(&caches.validations);
        return queues.gates.push_all(&caches.gates);
    };
    let is_deleted = matches!(change, Change::Deleted(_));
    if !is_deleted {
        queues.validations.push_object(validation);
    }
    let has_ended = is_deleted || has_verdict(validation);
    match urgency(has_ended, before, reported(validation)) {
        Urgency::Now => reconcile_gate_of(context, validation),
        Urgency::IfItLasts => {
            drop(tokio::spawn(report_if_it_lasts(context.clone(), validation.meta().clone())))
        }
        Urgency::Never => {}
    }
}

async fn report_if_it_lasts(context: Arc<Context>, validation: ObjectMeta) {
    tokio::time::sleep(QUIET_QUEUE.unsigned_abs()).await;
    let [namespace, name] = [validation.namespace, validation.name].map(Option::unwrap_or_default);
    let found = context.gate_caches.validations.get(&namespace, &name);
    if let Some(running) = found.filter(|it| !has_verdict(it)) {
        reconcile_gate_of(&context, &running);
    }
}

fn reconcile_gate_of(context: &Context, validation: &StoredValidation) {
    let gate = controller_of(validation.meta()).filter(|it| it.kind == "ConfigGate");
    if let Some((gate, namespace)) = gate.zip(validation.namespace()) {
        context.queues.gates.push(ObjectRef::new(&gate.name).within(&namespace));
    }
}

fn has_verdict(validation: &StoredValidation) -> bool {
    validation.0.as_ref().is_ok_and(|it| it.verdict().is_some())
}

/// Of all the cluster's Secrets we keep only the names of our temporary ones.
fn on_secret(context: &Arc<Context>, event: Event<PartialObjectMeta<Secret>>) {
    let event = event.modify(|secret| secret.metadata.annotations = None);
    let is_temporary = |secret: &PartialObjectMeta<Secret>| check_id(&secret.metadata).is_some();
    let event = context.caches.temporary_secrets.record_if(event, is_temporary);
    on_check_object(context, &event);
    on_input(context, "Secret", &event);
}

fn on_instance(context: &Arc<Context>, event: Event<DynamicObject>) {
    let event = event.modify(|instance| instance.data["spec"] = serde_json::Value::Null);
    let (event, deleted) = context.caches.instances.record_with_deletions(event);
    deleted.iter().for_each(|instance| context.forget(&instance.metadata));
    on_input(context, "Instance", &event);
    on_namespace(context, &event, |instance| instance.namespace().unwrap_or_default());
}

fn on_job(context: &Arc<Context>, event: Event<Job>) {
    let event = context.applies.standbys.jobs.record_if(event, is_standby);
    on_check_object(context, &context.caches.jobs.record_if(event, |job| !is_standby(job)));
}

fn on_check_pod(context: &Arc<Context>, event: Event<Pod>) {
    let event = context.applies.standbys.pods.record_if(event, is_standby);
    let event = context.caches.check_pods.record_if(event, |pod| !is_standby(pod));
    if let Event::Delete(pod) = &event {
        for waiting in context.slots.pod_is_gone(&pod.namespace().unwrap_or_default()) {
            context.queues.validations.push_object(&waiting);
        }
    }
    on_check_object(context, &event);
}

fn on_cluster_event(context: &Context, cache: &Cache<ClusterEvent>, event: Event<ClusterEvent>) {
    // An Event is named after the object that it is about.
    on_check_object(context, &cache.record_if(event, |event| check_id(&event.metadata).is_some()));
}

fn on_check_object<K: Resource>(context: &Context, event: &Event<K>) {
    let (validations, queue) = (&context.gate_caches.validations, &context.queues.validations);
    match Change::of(event).map(|change| change.object()) {
        Some(Some(object)) => {
            let Some(id) = check_id(object.meta()) else { return };
            // Once a check has ended, we delete its objects ourselves, and need no news of that.
            let is_gone = matches!(event, Event::Delete(_));
            for found in validations.lookup(&object.namespace().unwrap_or_default(), id) {
                if !(is_gone && has_verdict(&found)) {
                    queue.push_object(&found);
                }
            }
        }
        Some(None) => queue.push_all(validations),
        None => {}
    }
}

fn check_id(object: &ObjectMeta) -> Option<&str> {
    let labelled = || Some(object.labels.as_ref()?.get(label::CHECK_ID)?.as_str());
    object.name.as_deref().and_then(names::check_id).or_else(labelled)
}
