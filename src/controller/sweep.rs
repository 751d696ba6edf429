//! Removes Jobs, Pods and temporary Secrets that no running check accounts for.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::ListParams;
use kube::{Api, Resource, ResourceExt};
use tracing::{info, warn};

use super::context::Context;
use crate::api::names::label;
use crate::check::StoredValidation;
use crate::cluster::{self, ApiError, Cache, During, PAGE_SIZE};

/// An object is removed only if two sweeps in a row find it, so a check's own cleanup has this
/// long to come first. No timestamp is read, because our clock may differ from the API server's.
const PERIOD: Duration = Duration::from_secs(10);

/// Namespace and check id.
type Check = (String, String);
/// For each check that has a validation, whether it still runs.
type Checks = HashMap<Check, bool>;

pub async fn run(context: Arc<Context>) {
    let caches = &context.caches;
    let [mut jobs, mut pods, mut secrets] = <[HashSet<_>; 3]>::default();
    loop {
        let validations = context.gate_caches.validations.store().state();
        let mut known = Checks::new();
        add_checks(&mut known, validations.iter().map(Arc::as_ref));
        sweep::<Job, _>(&context, &caches.jobs, &known, &mut jobs).await;
        sweep::<Pod, _>(&context, &caches.check_pods, &known, &mut pods).await;
        sweep::<Secret, _>(&context, &caches.temporary_secrets, &known, &mut secrets).await;
        tokio::time::sleep(PERIOD).await;
    }
}

/// `seen` has the UIDs of the strays that the previous sweep found.
async fn sweep<K, Cached>(
    context: &Context,
    cache: &Cache<Cached>,
    known: &Checks,
    seen: &mut HashSet<Option<String>>,
) where
    K: Resource<DynamicType = ()>,
    Cached: Resource<DynamicType = ()> + Clone,
{
    let suspects = cache.store().state_filter(|object| {
        is_stray(object.meta(), known) && object.meta().deletion_timestamp.is_none()
    });
    let mut by_namespace: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let seen = std::mem::replace(seen, suspects.iter().map(|it| it.uid()).collect());
    for suspect in suspects.iter().filter(|it| seen.contains(&it.uid())) {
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
    // A cached verdict is final. But if the cache lacks a validation, it may only be behind.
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
        add_checks(&mut checks, page.iter());
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(checks),
        }
    }
}

/// A copy of a validation has the same check id. The check counts as running if either one runs.
fn add_checks<'a>(checks: &mut Checks, validations: impl Iterator<Item = &'a StoredValidation>) {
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
