//! Makes the operator look at an Instance again: its own backoff grows to 1000 s, and it watches
//! no Secrets.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use tracing::info;

use super::context::Context;
use crate::api::Kind;
use crate::api::names::annotation;
use crate::cluster::{ApiError, annotate, api_of};
use crate::policy::wake::Wake;

pub async fn carry_out(
    context: &Context,
    instance: &ObjectMeta,
    wake: &Wake,
) -> Result<(), ApiError> {
    match wake {
        Wake::NotNeeded => context.wakes.set(instance, None),
        Wake::Later(_) | Wake::GivenUp => {}
        Wake::Now(wakes) => {
            let [namespace, name] =
                [&instance.namespace, &instance.name].map(|it| it.as_deref().unwrap_or_default());
            let api = api_of(context.client(), namespace, Kind::Instance);
            annotate(&api, name, annotation::WAKE, &Timestamp::now().to_string()).await?;
            info!(namespace, instance = name, wakes = wakes.count, "woke the operator");
            context.wakes.set(instance, Some(wakes.clone()));
        }
    }
    Ok(())
}
