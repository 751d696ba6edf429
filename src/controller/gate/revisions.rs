//! Stores the revision that is due, and deletes those that the gate gives up.

use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};
use tracing::info;

use crate::api::{ConfigGate, Kind};
use crate::cluster::{self, ApiError, During, last_edit};
use crate::controller::context::Context;
use crate::policy::gate::{
    Acted, Decision, Observed, note_changes, revision_due, surplus_revisions,
};
use crate::revision::{self, Listed, Record, Revision, Shelf};

pub async fn keep(
    context: &Context,
    observed: &Observed<'_>,
    decision: &Decision<'_>,
    acted: &mut Acted<'_>,
) {
    let gate = observed.gate;
    if let Some((record, revision)) = revision_due(observed, decision, acted) {
        match store(context, gate, &acted.shelf, record, revision).await {
            Ok(listed) => acted.shelf.put(listed),
            Err(error) => acted.not_stored = Some(error),
        }
    }
    surplus_revisions(observed, acted).into_iter().for_each(|it| acted.shelf.discard(it));
    let tidied = tidy(context, gate, &acted.shelf).await;
    acted.not_stored = acted.not_stored.take().or(tidied.err());
}

async fn store(
    context: &Context,
    gate: &ConfigGate,
    shelf: &Shelf,
    mut record: Record,
    revision: Revision,
) -> Result<Listed, ApiError> {
    let number = record.entry.number;
    if let Some(before) = shelf.newest().filter(|it| it.number() < number)
        && let Some(before) = revision::load(context.client(), gate, before).await?
    {
        note_changes(&mut record.entry, &revision, &before);
    }
    // The cached gate has lost its field managers.
    for change in record.entry.changes.iter_mut().filter(|it| it.object.kind == Kind::ConfigGate) {
        let api: Api<ConfigGate> = context.api_beside(gate);
        let live = api.get_metadata(&gate.name_any()).await.during("read the gate")?;
        change.manager = last_edit(&live.metadata).and_then(|edit| edit.manager);
    }
    let listed = revision::store(context.client(), gate, record, revision).await?;
    info!(revision = number, digest = listed.record.entry.digest, "stored a revision");
    Ok(listed)
}

async fn tidy(context: &Context, gate: &ConfigGate, shelf: &Shelf) -> Result<(), ApiError> {
    for secret in &shelf.debris {
        cluster::delete::<Secret>(context.client(), secret).await?;
    }
    revision::adopt(context.client(), gate, shelf).await
}
