//! What the reconcilers share. None of it outlives the process, and none of it needs to.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Namespace, Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::{DynamicObject, PartialObjectMeta};
use kube::{Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::Serialize;

use super::gate::Memories;
use super::slots::Slots;
use super::triggers::{InputIndex, Queue};
use super::versions::Versions;
use super::wake::Waker;
use super::{StoredGate, StoredValidation};
use crate::api::{Enforcement, Kind};
use crate::check::{GateCaches, JobPolicy};
use crate::cluster::events::Recorder;
use crate::cluster::{self, ApiError, Cache, Scope};
use crate::metrics::Metrics;
use crate::source::Reader;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub max_jobs: usize,
    pub job_policy: JobPolicy,
    pub cross_namespace_secrets: bool,
}

pub struct Context {
    pub scope: Scope,
    pub options: Options,
    pub records: Arc<GateCaches>,
    pub caches: Caches,
    pub queues: Queues,
    pub inputs: InputIndex,
    pub versions: Versions,
    pub slots: Slots,
    pub waker: Waker,
    pub memories: Memories,
    pub events: Recorder,
    pub metrics: Arc<Metrics>,
    /// By UID: the resource version that our last status write replaced.
    replaced: Mutex<HashMap<String, String>>,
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

impl Context {
    pub fn new(
        scope: Scope,
        options: Options,
        records: Arc<GateCaches>,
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
        Self {
            slots: Slots::new(options.max_jobs, &scope),
            scope,
            options,
            records,
            caches,
            queues: Queues::default(),
            inputs: InputIndex::default(),
            versions: Versions::default(),
            waker: Waker::default(),
            memories: Memories::default(),
            events,
            metrics,
            replaced: Mutex::default(),
            leading: AtomicBool::new(false),
        }
    }

    pub fn client(&self) -> &Client {
        &self.scope.client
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
            self.records.filled(),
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
                self.replaced.lock().extend(object.uid().zip(read));
                Ok(true)
            }
            Err(error) if error.is_conflict() || error.is_not_found() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// True while the cache has not caught up with our own write. Acting on such a copy would do
    /// things twice.
    pub fn is_outdated(&self, object: &ObjectMeta) -> bool {
        let mut replaced = self.replaced.lock();
        let uid = object.uid.as_deref().unwrap_or_default();
        let outdated = replaced.get(uid) == object.resource_version.as_ref();
        if !outdated {
            replaced.remove(uid);
        }
        outdated
    }

    pub fn forget(&self, object: &ObjectMeta) {
        self.replaced.lock().remove(object.uid.as_deref().unwrap_or_default());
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
