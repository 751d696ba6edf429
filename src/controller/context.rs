//! What the reconcilers share. None of it outlives the process, and none of it needs to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Namespace, Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::Serialize;

use super::slots::Slots;
use super::triggers::{InputIndex, Queue};
use crate::api::{Enforcement, Kind};
use crate::check::{GateCaches, StoredGate, StoredValidation};
use crate::cluster::events::Recorder;
use crate::cluster::{self, ApiError, Cache, Scope};
use crate::metrics::Metrics;
use crate::policy::gate::Memory;
use crate::policy::wake::Wakes;
use crate::runner::JobPolicy;
use crate::source::Reader;
use crate::webhook::Applies;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub max_jobs: usize,
    pub job_policy: JobPolicy,
    pub cross_namespace_secrets: bool,
}

pub struct Context {
    pub scope: Scope,
    pub options: Options,
    /// Our own image, for the checks that have request tests.
    pub helper_image: OnceLock<String>,
    pub gate_caches: Arc<GateCaches>,
    pub applies: Arc<Applies>,
    pub caches: Caches,
    pub queues: Queues,
    pub inputs: InputIndex,
    pub slots: Slots,
    /// For each Instance. After a restart, whatever still needs a wake gets one again.
    pub wakes: ByUid<Wakes>,
    pub memories: ByUid<Memory>,
    pub events: Recorder,
    pub metrics: Arc<Metrics>,
    /// The resource version that our last status write replaced.
    replaced: ByUid<String>,
    leading: AtomicBool,
}

pub struct Caches {
    pub jobs: Cache<Job>,
    pub check_pods: Cache<Pod>,
    pub temporary_secrets: Cache<PartialObjectMeta<Secret>>,
    pub failed_creates: Cache<Event>,
    pub failed_mounts: Cache<Event>,
    pub namespaces: Cache<PartialObjectMeta<Namespace>>,
    /// Without their specs.
    pub instances: Cache<DynamicObject>,
}

#[derive(Default)]
pub struct Queues {
    pub gates: Queue<StoredGate>,
    pub validations: Queue<StoredValidation>,
    pub namespaces: Queue<PartialObjectMeta<Namespace>>,
}

/// A value for each object, by its UID.
pub struct ByUid<T>(Mutex<HashMap<Option<String>, T>>);

impl<T> Default for ByUid<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> ByUid<T> {
    pub fn get(&self, object: &ObjectMeta) -> Option<T> {
        self.0.lock().get(&object.uid).cloned()
    }

    pub fn set(&self, object: &ObjectMeta, value: Option<T>) {
        match value {
            Some(value) => self.0.lock().insert(object.uid.clone(), value),
            None => self.0.lock().remove(&object.uid),
        };
    }
}

impl Context {
    pub fn new(
        scope: Scope,
        options: Options,
        gate_caches: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
    ) -> Self {
        let caches = Caches {
            jobs: Cache::default(),
            check_pods: Cache::default(),
            temporary_secrets: Cache::default(),
            failed_creates: Cache::default(),
            failed_mounts: Cache::default(),
            namespaces: Cache::default(),
            instances: Cache::new(Kind::Instance.resource()),
        };
        let Options { job_policy, cross_namespace_secrets, .. } = options;
        let applies = Applies::new(
            gate_caches.clone(),
            events.clone(),
            metrics.clone(),
            job_policy,
            cross_namespace_secrets,
        );
        Self {
            applies: Arc::new(applies),
            slots: Slots::new(options.max_jobs, &scope),
            scope,
            options,
            helper_image: OnceLock::new(),
            gate_caches,
            caches,
            queues: Queues::default(),
            inputs: InputIndex::default(),
            wakes: ByUid::default(),
            memories: ByUid::default(),
            events,
            metrics,
            replaced: ByUid::default(),
            leading: AtomicBool::new(false),
        }
    }

    pub fn client(&self) -> &Client {
        &self.scope.client
    }

    /// For a kind in the namespace of `object`.
    pub fn api_beside<K>(&self, object: &impl ResourceExt) -> Api<K>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        Api::namespaced(self.client().clone(), &object.namespace().unwrap_or_default())
    }

    /// Reconciles the gates that have read this object, or with `None` any object of the kind.
    pub fn input_changed(&self, kind: &str, object: Option<&ObjectMeta>) {
        self.applies.inputs.changed(kind, object);
        let gates = match object {
            Some(object) => self.inputs.readers_of(kind, object),
            None => self.inputs.readers_of_any(kind),
        };
        gates.into_iter().for_each(|gate| self.queues.gates.push(gate));
    }

    pub fn reader(&self, namespace: &str) -> Reader {
        Reader::new(self.client(), namespace, self.options.cross_namespace_secrets)
    }

    pub fn enforcement(&self, namespace: &str) -> Enforcement {
        let found = self.caches.namespaces.get_cluster_scoped(namespace);
        found.map_or(Enforcement::Off, |namespace| Enforcement::of(namespace.labels()))
    }

    pub async fn filled(&self) {
        let Caches { jobs, check_pods, temporary_secrets, namespaces, .. } = &self.caches;
        tokio::join!(
            self.gate_caches.filled(),
            self.applies.standbys.jobs.filled(),
            jobs.filled(),
            check_pods.filled(),
            temporary_secrets.filled()
        );
        if self.scope.namespace.is_none() {
            namespaces.filled().await;
        }
    }

    /// Returns false if the object has changed meanwhile. That change starts the next reconcile.
    pub async fn write_status<K: Resource<DynamicType = ()>>(
        &self,
        object: &K,
        status: &impl Serialize,
    ) -> Result<bool, ApiError> {
        let read = object.resource_version();
        match cluster::write_status::<K>(self.client(), object.meta(), status).await {
            Ok(written) if written == read => Ok(true),
            Ok(_) => {
                self.replaced.set(object.meta(), read);
                Ok(true)
            }
            Err(error) if error.is_conflict() || error.is_not_found() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// True while the cache has not caught up with our own write. Acting on such a copy would do
    /// things twice.
    pub fn is_outdated(&self, object: &ObjectMeta) -> bool {
        self.replaced.get(object) == object.resource_version
    }

    /// Drops all that is remembered of a deleted object.
    pub fn forget(&self, object: &ObjectMeta) {
        self.replaced.set(object, None);
        self.memories.set(object, None);
        self.wakes.set(object, None);
    }

    pub fn is_leading(&self) -> bool {
        self.leading.load(Ordering::Relaxed)
    }

    pub fn lead(&self) -> Leading<'_> {
        self.leading.store(true, Ordering::Relaxed);
        Leading(self)
    }
}

pub struct Leading<'a>(&'a Context);

impl Drop for Leading<'_> {
    fn drop(&mut self) {
        self.0.leading.store(false, Ordering::Relaxed);
    }
}
