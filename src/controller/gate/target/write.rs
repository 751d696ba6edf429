//! The only code that writes a runtime Secret.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use tracing::info;

use super::record::{entry, recorded};
use super::{inventory, prune};
use crate::api::names::{self, annotation, label};
use crate::api::{ConfigGate, InventoryEntry, Reason};
use crate::candidate::Candidate;
use crate::check::{Passed, secret_data};
use crate::cluster::events::Tone;
use crate::cluster::{ApiError, During};
use crate::controller::gate::report::Stop;
use crate::controller::gate::{Pass, refresh};
use crate::source::{Reader, Stored};

/// Makes the Secret hold exactly the bytes that passed, and returns the new inventory.
pub async fn write(
    pass: &Pass<'_>,
    passed: Passed<'_>,
    runtime: Option<&Stored>,
    drift: Option<&str>,
) -> Result<Vec<InventoryEntry>, Stop> {
    let (gate, name) = (pass.gate, pass.gate.secret_name());
    let bundle = passed.candidate().bundle();
    let files_digest = bundle.digest().to_string();
    let is_new = recorded(gate).is_none_or(|entry| entry.files_digest != files_digest);
    let is_held = runtime.is_some_and(|secret| secret.data == *bundle.files());
    let maker = names::label_value(&gate.name_any());
    let is_labelled =
        |secret: &Stored| secret.metadata.labels.iter().any(|l| l.get(label::GATE) == Some(&maker));

    let secret = match runtime {
        Some(secret) if is_held && is_labelled(secret) => secret.metadata.clone(),
        _ => {
            is_current(pass).await?;
            let written = store(pass.reader, &name, &maker, passed.candidate(), runtime).await?;
            info!(secret = name, digest = %passed.candidate().digest(), "wrote the runtime Secret");
            written
        }
    };
    // `is_new` also covers a restart between the write and this step.
    if is_new || !is_held {
        refresh::pods(pass, &secret).await;
    }
    if let Some(drift) = drift.filter(|_| !is_new) {
        let note = format!("{drift}, and was written again from checked bytes");
        pass.context
            .events
            .publish(gate.object_ref(&()), Tone::Warning, Reason::Repaired, &note)
            .await;
    }
    if gate.prunes() {
        for former in inventory(gate).iter().filter(|entry| entry.name != name) {
            prune(pass.reader, gate, &former.name).await?;
        }
    }
    Ok(vec![entry(&name, &secret, &files_digest)])
}

/// The inputs were read just now, but the gate came from a watch, which can be far behind.
async fn is_current(pass: &Pass<'_>) -> Result<(), ApiError> {
    let api = Api::<ConfigGate>::namespaced(pass.reader.client().clone(), pass.reader.namespace());
    let found = api.get_metadata_opt(&pass.gate.name_any()).await.during("read the gate")?;
    let edition = |gate: &ObjectMeta| (gate.uid.clone(), gate.generation);
    if found.is_some_and(|found| edition(&found.metadata) == edition(&pass.gate.metadata)) {
        return Ok(());
    }
    Err(ApiError::conflict("promote", "the gate has changed"))
}

async fn store(
    reader: &Reader,
    name: &str,
    maker: &str,
    candidate: &Candidate,
    current: Option<&Stored>,
) -> Result<ObjectMeta, ApiError> {
    let api = Api::<Secret>::namespaced(reader.client().clone(), reader.namespace());
    let action = format!("write Secret {name}");
    let labels = [(label::GATE, maker), (label::MANAGED_BY, names::CONTROLLER)];
    let labels = BTreeMap::from(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
    let bundle = candidate.bundle();
    let data = secret_data(bundle.files());
    let promoted = Some(format!("{},{}", candidate.digest(), bundle.digest()));
    let notes = BTreeMap::from([
        (annotation::PROMOTED, promoted),
        (annotation::SOURCE_MAP, bundle.source_map.encode()),
    ]);
    let Some(current) = current else {
        let annotations = Some(
            notes.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        );
        let metadata = ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some(labels),
            annotations,
            ..Default::default()
        };
        let secret = Secret { metadata, data: Some(data), ..Secret::default() };
        return Ok(api.create(&PostParams::default(), &secret).await.during(action)?.metadata);
    };
    let mut keys: BTreeMap<_, _> = current.data.keys().map(|gone| (gone, None)).collect();
    keys.extend(data.iter().map(|(key, value)| (key, Some(value))));
    let patch = json!({
        "metadata": {
            "resourceVersion": current.metadata.resource_version,
            "labels": labels,
            "annotations": notes,
        },
        "data": keys,
    });
    Ok(api
        .patch_metadata(name, &PatchParams::default(), &Patch::Merge(patch))
        .await
        .during(action)?
        .metadata)
}
