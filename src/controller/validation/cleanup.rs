//! After the verdict is stored: the Job and the Secret go at once, the validation after its TTL.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use kube::runtime::controller::Action;

use super::staged;
use crate::api::{ConditionType, ConfigValidation, names};
use crate::cluster::{self, ApiError, is_owned_by};
use crate::controller::context::Context;

/// What the caches don't show yet calls this again when they do.
pub async fn run(context: &Context, validation: &ConfigValidation) -> Result<Action, ApiError> {
    let (client, caches) = (context.client(), &context.caches);
    let namespace = validation.namespace().unwrap_or_default();
    let has_run = validation.status.as_ref().is_some_and(|status| status.job_name.is_some());
    let is_named = |object: &ObjectMeta| {
        let check_id = object.name.as_deref().and_then(names::check_id);
        check_id == Some(validation.check_id()) && object.deletion_timestamp.is_none()
    };
    // Deleting a Job without a propagation policy leaves its Pod and Secret with no owner.
    let is_orphan =
        |object: &ObjectMeta| has_run && object.owner_references.iter().flatten().count() == 0;

    for secret in caches.temporary_secrets.select(&namespace, |secret| is_named(&secret.metadata)) {
        let is_ours = has_run && staged::belongs_to(&secret.metadata, validation);
        if is_ours
            || is_orphan(&secret.metadata)
            || is_owned_by(&secret.metadata, &validation.metadata)
        {
            cluster::delete::<Secret>(client, &secret.metadata).await?;
        }
    }
    // After the Secret, or the garbage collector would read and delete that too.
    for job in caches.jobs.select(&namespace, |job| is_named(&job.metadata)) {
        if is_owned_by(&job.metadata, &validation.metadata) {
            cluster::delete::<Job>(client, &job.metadata).await?;
        }
    }
    for pod in caches
        .check_pods
        .select(&namespace, |pod| is_named(&pod.metadata) && is_orphan(&pod.metadata))
    {
        cluster::delete::<Pod>(client, &pod.metadata).await?;
    }
    expire(context, validation).await
}

async fn expire(context: &Context, validation: &ConfigValidation) -> Result<Action, ApiError> {
    let ttl = validation.spec.ttl_seconds_after_finished;
    let Some((ttl, complete)) = ttl.zip(validation.condition(ConditionType::Complete)) else {
        return Ok(Action::await_change());
    };
    let since = Timestamp::now().duration_since(complete.last_transition_time.0);
    // One second more, since the stored time is rounded down.
    match (SignedDuration::from_secs(i64::from(ttl) + 1) - since).try_into() {
        Ok(time_left) => Ok(Action::requeue(time_left)),
        Err(_) => {
            cluster::delete::<ConfigValidation>(context.client(), &validation.metadata).await?;
            Ok(Action::await_change())
        }
    }
}
