//! The only code that writes or deletes a runtime Secret.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use tracing::{info, warn};

use crate::api::names::{self, annotation, label};
use crate::api::{ConfigGate, Kind, Reason};
use crate::candidate::{Candidate, Setting};
use crate::check::secret_data;
use crate::cluster::events::Tone;
use crate::cluster::{self, ApiError, During};
use crate::controller::context::Context;
use crate::diagnose::redact;
use crate::policy::gate::{Promotion, may_delete};

const PARALLEL_WRITES: usize = 8;

/// Makes the Secret contain exactly the bytes that passed.
pub async fn promote(
    context: &Context,
    gate: &ConfigGate,
    promotion: &Promotion<'_>,
) -> Result<ObjectMeta, ApiError> {
    let secret = match promotion.up_to_date {
        Some(secret) => secret.clone(),
        None => {
            confirm_spec(context, gate).await?;
            let written = store(&context.api_beside(gate), gate, promotion).await;
            let written = written.map_err(|error| {
                let files_alone = || Candidate::new(promotion.files.clone(), Setting::new(""));
                let candidate = promotion.candidate.cloned().unwrap_or_else(files_alone);
                error.redacted(|cause| redact(cause, &candidate))
            })?;
            info!(
                secret = promotion.secret_name,
                digest = promotion.digest,
                "wrote the runtime Secret"
            );
            written
        }
    };
    if promotion.refresh_pods {
        refresh_pods(context, gate, &secret).await;
    }
    if let Some(drift) = &promotion.repairs {
        let note = format!("{drift}, and was written again from checked bytes");
        context.events.publish(gate.object_ref(&()), Tone::Warning, Reason::Repaired, &note).await;
    }
    prune(context, gate, &promotion.prune).await?;
    Ok(secret)
}

/// The inputs were read just now, but the gate came from a watch, which can be far behind.
async fn confirm_spec(context: &Context, gate: &ConfigGate) -> Result<(), ApiError> {
    let api: Api<ConfigGate> = context.api_beside(gate);
    let found = api.get_metadata_opt(&gate.name_any()).await.during("read the gate")?;
    let version = |gate: &ObjectMeta| {
        let pin = gate.annotations.as_ref().and_then(|all| all.get(annotation::PIN).cloned());
        (gate.uid.clone(), gate.generation, pin)
    };
    if found.is_some_and(|found| version(&found.metadata) == version(&gate.metadata)) {
        return Ok(());
    }
    Err(ApiError::conflict("promote", "the gate has changed"))
}

async fn store(
    api: &Api<Secret>,
    gate: &ConfigGate,
    Promotion { files: bundle, digest, secret_name, current, owner, .. }: &Promotion<'_>,
) -> Result<ObjectMeta, ApiError> {
    let action = format!("write Secret {secret_name}");
    let mut labels = BTreeMap::from([
        (label::GATE.to_owned(), names::label_value(&gate.name_any())),
        (label::MANAGED_BY.to_owned(), names::CONTROLLER.to_owned()),
    ]);
    // The operator's Secret has no labels.
    labels.retain(|_, _| owner.is_none());
    let field_manager = Some(names::CONTROLLER.to_owned());
    let data = secret_data(bundle.files());
    let annotations = BTreeMap::from([
        (annotation::PROMOTED, Some(format!("{digest},{}", bundle.digest()))),
        (annotation::SOURCE_MAP, bundle.source_map.encode().filter(|_| owner.is_none())),
    ]);
    let Some(current) = current else {
        let given = annotations.into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?)));
        let metadata = ObjectMeta {
            name: Some(secret_name.clone()),
            labels: Some(labels),
            annotations: Some(given.collect()),
            owner_references: owner.map(|instance| vec![cluster::instance_as_owner(instance)]),
            ..ObjectMeta::default()
        };
        let secret = Secret { metadata, data: Some(data), ..Secret::default() };
        let params = PostParams { field_manager, ..PostParams::default() };
        return Ok(api.create(&params, &secret).await.during(action)?.metadata);
    };
    let mut keys: BTreeMap<_, _> = current.data.keys().map(|gone| (gone, None)).collect();
    keys.extend(data.iter().map(|(key, value)| (key, Some(value))));
    let version = &current.metadata.resource_version;
    let metadata =
        json!({"resourceVersion": version, "labels": labels, "annotations": annotations});
    let patch = Patch::Merge(json!({"metadata": metadata, "data": keys}));
    let params = PatchParams { field_manager, ..PatchParams::default() };
    let written = api.patch_metadata(secret_name, &params, &patch).await;
    Ok(written.during(action)?.metadata)
}

/// Any change to a pod makes the kubelet refresh its volumes within a second. If this fails,
/// the kubelet does it by itself in about a minute.
pub async fn refresh_pods(context: &Context, gate: &ConfigGate, secret: &ObjectMeta) {
    let (name, namespace) = (gate.secret_name(), gate.namespace().unwrap_or_default());
    let version = format!("{name}@{}", secret.resource_version.as_deref().unwrap_or_default());
    let pods = context.gate_caches.serving_pods.lookup(&namespace, &name);
    let stale = pods.iter().filter(|pod| pod.refreshed.as_ref() != Some(&version));
    let stale: Vec<String> = stale.map(|pod| pod.name_any()).collect();
    let api: Api<Pod> = context.api_beside(gate);
    let refresh = async |pod: String| {
        if let Err(error) = cluster::annotate(&api, &pod, annotation::REFRESH, &version).await {
            warn!(%error, "a pod will see the new config late");
        }
    };
    stream::iter(stale).for_each_concurrent(PARALLEL_WRITES, refresh).await;
}

pub async fn prune(context: &Context, gate: &ConfigGate, names: &[String]) -> Result<(), ApiError> {
    let reader = context.reader(&gate.namespace().unwrap_or_default());
    for name in names {
        let found = reader.metadata(Kind::Secret, reader.namespace(), name).await?;
        if let Some(secret) = found.filter(|secret| may_delete(gate, secret)) {
            cluster::delete::<Secret>(context.client(), &secret).await?;
            info!(secret = name, "pruned a runtime Secret");
        }
    }
    Ok(())
}
