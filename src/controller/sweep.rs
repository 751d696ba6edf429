//! Removes Jobs, Pods and temporary Secrets that no running check accounts for.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::ListParams;
use kube::{Api, Resource, ResourceExt};
use tracing::{info, warn};

use super::StoredValidation;
use super::context::Context;
use crate::api::names::label;
use crate::cluster::{self, ApiError, Cache, During, age};

/// While there are no strays it reads only caches, and costs nothing.
const PERIOD: Duration = Duration::from_secs(10);
/// Time for a check's own cleanup to come first.
const GRACE: SignedDuration = SignedDuration::from_secs(10);

/// Namespace and check id.
type Check = (String, String);

pub async fn run(context: Arc<Context>) {
    let caches = &context.caches;
    loop {
        let validations = context.records.validations.store().state();
        let running = running(validations.iter().map(Arc::as_ref));
        sweep::<Job, _>(&context, &caches.jobs, &running).await;
        sweep::<Pod, _>(&context, &caches.check_pods, &running).await;
        sweep::<Secret, _>(&context, &caches.temporary_secrets, &running).await;
        tokio::time::sleep(PERIOD).await;
    }
}

async fn sweep<K, Cached>(context: &Context, cache: &Cache<Cached>, running: &HashSet<Check>)
where
    K: Resource<DynamicType = ()>,
    Cached: Resource<DynamicType = ()> + Clone,
{
    let now = Timestamp::now();
    let suspects = cache.store().state_filter(|object| {
        is_stray(object.meta(), running)
            && object.meta().deletion_timestamp.is_none()
            && age(object.meta(), now) > GRACE
    });
    let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for suspect in &suspects {
        let namespace = suspect.namespace().unwrap_or_default();
        by_namespace.entry(namespace).or_default().push(suspect.meta());
    }
    for (namespace, suspects) in by_namespace {
        if let Err(error) = remove::<K>(context, &namespace, &suspects).await {
            warn!(%error, namespace, "a stray stays until the next sweep");
        }
    }
}

/// The cache of validations may be behind, so the API server has the last word.
async fn remove<K: Resource<DynamicType = ()>>(
    context: &Context,
    namespace: &str,
    suspects: &[&ObjectMeta],
) -> Result<(), ApiError> {
    let api = Api::<StoredValidation>::namespaced(context.client().clone(), namespace);
    let validations = api.list(&ListParams::default()).await.during("list the validations")?;
    let (running, mut result) = (running(validations.iter()), Ok(()));
    for stray in suspects.iter().filter(|suspect| is_stray(suspect, &running)) {
        match cluster::delete::<K>(context.client(), stray).await {
            Ok(()) => info!(kind = %K::kind(&()), namespace, name = stray.name, "removed a stray"),
            failed => result = failed,
        }
    }
    result
}

fn running<'a>(validations: impl Iterator<Item = &'a StoredValidation>) -> HashSet<Check> {
    let decoded = validations.filter_map(|stored| stored.0.as_ref().ok());
    let unfinished = decoded.filter(|validation| validation.verdict().is_none());
    unfinished.map(|v| (v.namespace().unwrap_or_default(), v.check_id().to_owned())).collect()
}

fn is_stray(object: &ObjectMeta, running: &HashSet<Check>) -> bool {
    let check_id = object.labels.as_ref().and_then(|labels| labels.get(label::CHECK_ID));
    let check = object.namespace.clone().zip(check_id.cloned());
    check.is_some_and(|check| !running.contains(&check))
}
