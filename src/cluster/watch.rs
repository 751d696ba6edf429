//! A watch that never ends.

use std::fmt::Debug;
use std::time::Duration;

use futures::{Stream, StreamExt, future, stream};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tracing::{debug, warn};

use super::{ApiError, retry};

/// Also how soon we notice that a CRD has arrived.
const RETRY_CEILING: Duration = Duration::from_secs(4);
/// Small pages keep the peak of memory low, however many objects there are.
pub const PAGE_SIZE: u32 = 100;

/// The whole cluster, or one namespace.
#[derive(Clone)]
pub struct Scope {
    pub client: Client,
    pub namespace: Option<String>,
}

impl Scope {
    pub fn api<K>(&self) -> Api<K>
    where
        K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
    {
        match &self.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        }
    }

    pub fn api_with<K>(&self, resource: &K::DynamicType) -> Api<K>
    where
        K: Resource<Scope = kube::core::DynamicResourceScope>,
    {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }
}

pub enum Change<'a, K> {
    Applied(&'a K),
    Deleted(&'a K),
    /// The watch has started, or started again: anything may have changed.
    Relisted,
}

impl<'a, K> Change<'a, K> {
    pub fn of(event: &'a Event<K>) -> Option<Self> {
        match event {
            Event::Apply(object) => Some(Self::Applied(object)),
            Event::Delete(object) => Some(Self::Deleted(object)),
            Event::InitDone => Some(Self::Relisted),
            Event::Init | Event::InitApply(_) => None,
        }
    }

    pub fn object(&self) -> Option<&'a K> {
        match *self {
            Self::Applied(object) | Self::Deleted(object) => Some(object),
            Self::Relisted => None,
        }
    }
}

/// Calls `handle` with each of the events that [`watch_events`] gives.
pub async fn follow<K>(api: Api<K>, config: watcher::Config, handle: impl FnMut(Event<K>))
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    watch_events(api, config).map(handle).for_each(future::ready).await;
}

/// Lists and then watches. While the API server or the CRD is absent, it retries.
pub(crate) fn watch_events<K>(api: Api<K>, config: watcher::Config) -> impl Stream<Item = Event<K>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let action = format!("watch {}", api.resource_url());
    let results = watcher(api, config.page_size(PAGE_SIZE)).boxed();
    stream::unfold((results, action, 0), async |(mut results, action, mut failures)| {
        loop {
            match results.next().await? {
                // Each attempt at a list starts with `Init`, whether or not it will succeed.
                Ok(Event::Init) => return Some((Event::Init, (results, action, failures))),
                Ok(event) => return Some((event, (results, action, 0))),
                // Our resource version has expired, and the watcher lists again.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                Err(error) => {
                    failures += 1;
                    match describe(&action, &error) {
                        error if error.is_not_found() => debug!(%error, "the CRD is not installed"),
                        error => warn!(%error, "retrying"),
                    }
                    tokio::time::sleep(retry::delay(failures, RETRY_CEILING)).await;
                }
            }
        }
    })
}

fn describe(action: &str, error: &watcher::Error) -> ApiError {
    use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => {
            ApiError::from_kube(action, error)
        }
        other => ApiError::new(action, other),
    }
}
