//! Reads and writes the Secrets of revisions.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use uuid::Uuid;

use super::{Listed, Record, Revision, Shelf};
use crate::api::ConfigGate;
use crate::api::names::{self, annotation, label};
use crate::candidate::Digest;
use crate::cluster::{self, ApiError, During, controller_of, owner_reference};

/// Below a Secret's 1 MiB, so that the whole object fits into a request.
const PART_SIZE: usize = 1_000_000;
const KEY: &str = "payload";

fn api(client: &Client, gate: &ConfigGate) -> Api<Secret> {
    Api::namespaced(client.clone(), &gate.namespace().unwrap_or_default())
}

pub async fn list(client: &Client, gate: &ConfigGate) -> Result<Shelf, ApiError> {
    let of_gate = format!("{}={}", label::REVISION_OF, names::label_value(&gate.name_any()));
    let params = ListParams::default().labels(&of_gate);
    let params = params.fields(&format!("type={}", names::REVISION_TYPE));
    let listed = api(client, gate).list_metadata(&params).await.during("list the revisions")?;
    Ok(Shelf::of(&gate.metadata, listed.into_iter().map(|secret| secret.metadata).collect()))
}

/// `None` if the stored bytes don't match the record's digests.
pub async fn load(
    client: &Client,
    gate: &ConfigGate,
    listed: &Listed,
) -> Result<Option<Revision>, ApiError> {
    let mut packed = Vec::new();
    for name in listed.secrets.iter().filter_map(|secret| secret.name.as_deref()) {
        let part = api(client, gate).get(name).await;
        let part = part.during(format!("read revision {}", listed.number()))?;
        packed.extend(part.data.and_then(|mut data| data.remove(KEY)).unwrap_or_default().0);
    }
    Ok(Revision::unpack(&packed, &listed.record))
}

/// Fills in the record's `parts` and `payload_digest`. After a failure, no part stays.
pub async fn store(
    client: &Client,
    gate: &ConfigGate,
    mut record: Record,
    revision: Revision,
) -> Result<Listed, ApiError> {
    let action = format!("store revision {}", record.entry.number);
    let packed = tokio::task::spawn_blocking(move || revision.pack()).await;
    let packed = packed.map_err(|error| ApiError::new(&action, error))?;
    record.parts = packed.chunks(PART_SIZE).len();
    record.payload_digest = Digest::of([&packed]).to_string();
    // The random part lets a revision be replaced before its old Secrets are deleted.
    let stem = format!("-revision-{}-{:.5}", record.entry.number, Uuid::new_v4().to_string());
    let mut secrets = Vec::new();
    for (index, part) in packed.chunks(PART_SIZE).enumerate() {
        let name = names::with_suffix(&gate.name_any(), &format!("{stem}-{index}"));
        let secret = secret(gate, name, &record, part);
        match api(client, gate).create(&PostParams::default(), &secret).await.during(&action) {
            Ok(created) => secrets.push(created.metadata),
            Err(error) => {
                for secret in &secrets {
                    cluster::delete::<Secret>(client, secret).await?;
                }
                // The random part of the name must not reach the status, or each retry would change
                // it.
                return Err(error.redacted(|cause| cause.replace(&stem, "-revision")));
            }
        }
    }
    Ok(Listed { record, secrets })
}

fn secret(gate: &ConfigGate, name: String, record: &Record, part: &[u8]) -> Secret {
    let labels = [
        (label::REVISION_OF.to_owned(), names::label_value(&gate.name_any())),
        (label::MANAGED_BY.to_owned(), names::CONTROLLER.to_owned()),
    ];
    Secret {
        metadata: ObjectMeta {
            name: Some(name),
            labels: Some(labels.into()),
            annotations: Some([(annotation::REVISION.to_owned(), record.encode())].into()),
            owner_references: Some(vec![owner_reference(gate)]),
            ..ObjectMeta::default()
        },
        type_: Some(names::REVISION_TYPE.to_owned()),
        immutable: Some(true),
        data: Some([(KEY.to_owned(), ByteString(part.to_vec()))].into()),
        string_data: None,
    }
}

/// Gives the Secrets that a restore has left without an owner back to their gate.
pub async fn adopt(client: &Client, gate: &ConfigGate, shelf: &Shelf) -> Result<(), ApiError> {
    let secrets = shelf.revisions.iter().flat_map(|listed| &listed.secrets);
    for name in secrets.filter(|it| controller_of(it).is_none()).filter_map(|it| it.name.as_ref()) {
        let patch = Patch::Merge(json!({"metadata": {"ownerReferences": [owner_reference(gate)]}}));
        let patched = api(client, gate).patch_metadata(name, &PatchParams::default(), &patch).await;
        patched.during(format!("adopt Secret {name}"))?;
    }
    Ok(())
}
