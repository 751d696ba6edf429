//! Runs one reconciler over its queue, and retries what fails.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::{Action, Config, applier};
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use super::context::Context;
use super::triggers::Queue;
use crate::cluster::{ApiError, Cache, retry};

/// No reconcile waits for a check, so this bounds only the requests in flight.
const CONCURRENCY: u16 = 8;
/// An API server that takes a request and never answers must not occupy a worker for good.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const RETRY_CEILING: Duration = Duration::from_secs(16);
/// Time for our own write to come back through the watch.
const CATCH_UP: Duration = Duration::from_millis(50);
/// Time for the watch to show what has changed under us.
pub const AFTER_CONFLICT: Duration = Duration::from_millis(200);

pub fn requeue_at(time: Timestamp) -> Action {
    Action::requeue(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

pub async fn drive<K, Reconcile>(
    name: &'static str,
    context: &Arc<Context>,
    cache: &Cache<K>,
    queue: &Queue<K>,
    reconcile: fn(Arc<K>, Arc<Context>) -> Reconcile,
) where
    K: Resource<DynamicType = ()> + Clone + Send + Sync + 'static,
    Reconcile: Future<Output = Result<Action, ApiError>> + Send + 'static,
{
    context.metrics.reconciler_started(name);
    let requests = queue.open().map(Ok::<_, Infallible>);
    queue.push_all(cache);
    let failures: Mutex<HashMap<ObjectRef<K>, u32>> = Mutex::default();

    let run = |object: Arc<K>, context: Arc<Context>| {
        Box::pin(async move {
            if context.is_outdated(object.meta()) {
                return Ok(Action::requeue(CATCH_UP));
            }
            let task = tokio::spawn(tokio::time::timeout(TIME_LIMIT, reconcile(object, context)));
            match AbortOnDropHandle::new(task).await {
                Ok(Ok(result)) => result,
                Ok(Err(elapsed)) => Err(ApiError::new("finish the reconcile", elapsed)),
                Err(_) => Err(ApiError::new("finish the reconcile", "it panicked")),
            }
        })
    };
    let on_error = |object: Arc<K>, error: &ApiError, context: Arc<Context>| {
        let mut failures = failures.lock();
        let count = failures.entry(ObjectRef::from_obj(&*object)).or_default();
        *count += 1;
        let (namespace, object) = (object.namespace(), object.name_any());
        if error.is_conflict() && *count == 1 {
            debug!(reconciler = name, namespace, object, %error, "another writer came first");
            return Action::requeue(AFTER_CONFLICT);
        }
        warn!(reconciler = name, namespace, object, %error, "the reconcile failed");
        context.metrics.reconcile_failed(name);
        Action::requeue(retry::delay(*count, RETRY_CEILING))
    };

    let config = Config::default().concurrency(CONCURRENCY);
    let results = applier(run, on_error, context.clone(), cache.store().clone(), requests, config);
    let mut results = std::pin::pin!(results);
    while let Some(result) = results.next().await {
        let mut failures = failures.lock();
        match result {
            Ok((object, _)) => drop(failures.remove(&object)),
            Err(_) => failures.retain(|object, _| cache.store().get(object).is_some()),
        }
    }
}
