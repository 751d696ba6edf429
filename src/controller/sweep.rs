//! Removes Jobs, Pods and temporary Secrets that no running check accounts for.

use std::collections::{BTreeMap, HashMap};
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
use crate::cluster::{self, ApiError, Cache, During, PAGE_SIZE, age};

/// While there are no strays it reads only caches, and costs nothing.
const PERIOD: Duration = Duration::from_secs(10);
/// Time for a check's own cleanup to come first.
const GRACE: SignedDuration = SignedDuration::from_secs(10);

/// Namespace and check id.
type Check = (String, String);
/// For each check that has a validation, whether it still runs.
type Checks = HashMap<Check, bool>;

pub async fn run(context: Arc<Context>) {
    let caches = &context.caches;
    loop {
        let validations = context.records.validations.store().state();
        let mut known = Checks::new();
        note(&mut known, validations.iter().map(Arc::as_ref));
        sweep::<Job, _>(&context, &caches.jobs, &known).await;
        sweep::<Pod, _>(&context, &caches.check_pods, &known).await;
        sweep::<Secret, _>(&context, &caches.temporary_secrets, &known).await;
        tokio::time::sleep(PERIOD).await;
    }
}

async fn sweep<K, Cached>(context: &Context, cache: &Cache<Cached>, known: &Checks)
where
    K: Resource<DynamicType = ()>,
    Cached: Resource<DynamicType = ()> + Clone,
{
    let now = Timestamp::now();
    let suspects = cache.store().state_filter(|object| {
        is_stray(object.meta(), known)
            && object.meta().deletion_timestamp.is_none()
            && age(object.meta(), now) > GRACE
    });
    let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for suspect in &suspects {
        let namespace = suspect.namespace().unwrap_or_default();
        by_namespace.entry(namespace).or_default().push(suspect.meta());
    }
    for (namespace, suspects) in by_namespace {
        if let Err(error) = remove::<K>(context, &namespace, &suspects, known).await {
            warn!(%error, namespace, "a stray stays until the next sweep");
        }
    }
}

async fn remove<K: Resource<DynamicType = ()>>(
    context: &Context,
    namespace: &str,
    suspects: &[&ObjectMeta],
    known: &Checks,
) -> Result<(), ApiError> {
    // A verdict is final. But a validation that the cache lacks may only be on its way.
    let is_unknown = |it: &&ObjectMeta| check_of(it).is_some_and(|id| !known.contains_key(&id));
    let live = match suspects.iter().any(is_unknown) {
        true => live_checks(context, namespace).await?,
        false => Checks::new(),
    };
    let mut result = Ok(());
    for stray in suspects.iter().filter(|suspect| is_stray(suspect, &live)) {
        match cluster::delete::<K>(context.client(), stray).await {
            Ok(()) => info!(kind = %K::kind(&()), namespace, name = stray.name, "removed a stray"),
            failed => result = failed,
        }
    }
    result
}

async fn live_checks(context: &Context, namespace: &str) -> Result<Checks, ApiError> {
    let api = Api::<StoredValidation>::namespaced(context.client().clone(), namespace);
    let (mut checks, mut params) = (Checks::new(), ListParams::default().limit(PAGE_SIZE));
    loop {
        let page = api.list(&params).await.during("list the validations")?;
        note(&mut checks, page.iter());
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(checks),
        }
    }
}

/// A copy of a validation has the same check id, so one that runs speaks for both.
fn note<'a>(checks: &mut Checks, validations: impl Iterator<Item = &'a StoredValidation>) {
    for validation in validations.filter_map(|stored| stored.0.as_ref().ok()) {
        let check = (validation.namespace().unwrap_or_default(), validation.check_id().to_owned());
        *checks.entry(check).or_default() |= validation.verdict().is_none();
    }
}

fn check_of(object: &ObjectMeta) -> Option<Check> {
    object.namespace.clone().zip(object.labels.as_ref()?.get(label::CHECK_ID).cloned())
}

fn is_stray(object: &ObjectMeta, checks: &Checks) -> bool {
    check_of(object).is_some_and(|check| checks.get(&check) != Some(&true))
}
