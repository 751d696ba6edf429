//! Writes the `phase` and `error` of the operator's resources.

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use kube::core::Selector;
use serde_json::json;

use crate::api::names::annotation;
use crate::api::{ConfigGate, Kind};
use crate::cluster::{ApiError, During, annotate_all, api_of};
use crate::controller::context::Context;
use crate::policy::gate::{PhaseWrite, withdrawals};
use crate::source::OperatorResource;

const PARALLEL_WRITES: usize = 8;

/// For a gate that is being removed.
pub async fn withdraw_errors(context: &Context, gate: &ConfigGate) -> Result<(), ApiError> {
    match gate.status.as_ref().is_some_and(|status| status.errors_reported) {
        true => withdraw(context, gate).await,
        false => Ok(()),
    }
}

/// Takes back a gate's errors, also from resources that its Instance no longer selects.
pub async fn withdraw(context: &Context, gate: &ConfigGate) -> Result<(), ApiError> {
    let (reader, mut resources) = (context.reader(&gate.namespace().unwrap_or_default()), vec![]);
    for kind in Kind::SECTIONS.into_iter().chain([Kind::Instance]) {
        let listed = reader.resources(kind, &Selector::default()).await?;
        resources.extend(listed.into_iter().map(|object| OperatorResource::new(kind, object)));
    }
    write(context, withdrawals(gate, resources)).await
}

pub async fn write(context: &Context, writes: Vec<PhaseWrite>) -> Result<(), ApiError> {
    let write = async |(resource, status): PhaseWrite| {
        let OperatorResource { kind, metadata, .. } = &resource;
        let api =
            api_of(context.client(), metadata.namespace.as_deref().unwrap_or_default(), *kind);
        let mut status = json!(status);
        if let Some(fields) = status.as_object_mut().filter(|_| *kind == Kind::Instance) {
            fields.remove("observedGeneration");
        }
        let metadata = json!({"resourceVersion": metadata.resource_version});
        let patch = Patch::Merge(json!({"metadata": metadata, "status": status}));
        let written = api.patch_status(resource.name(), &PatchParams::default(), &patch).await;
        match written.during(format!("write the status of {}", resource.culprit())) {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    };
    let results: Vec<_> =
        stream::iter(writes).map(write).buffer_unordered(PARALLEL_WRITES).collect().await;
    results.into_iter().collect()
}

/// Says which generation the Instance's phase speaks of. With `None`, we no longer say.
pub async fn mark_generation(
    context: &Context,
    instance: &ObjectMeta,
    generation: Option<i64>,
) -> Result<(), ApiError> {
    let [namespace, name] =
        [&instance.namespace, &instance.name].map(|it| it.as_deref().unwrap_or_default());
    let annotations =
        [(annotation::SETTLED_GENERATION, generation.map(|it| it.to_string()))].into();
    annotate_all(&api_of(context.client(), namespace, Kind::Instance), name, &annotations).await
}
