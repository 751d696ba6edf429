//! Writes a gate's conclusion: phases, the status, and then Events.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use kube::runtime::controller::Action;
use tracing::info;

use super::{act, phases, runtime_secret};
use crate::api::ConfigGate;
use crate::cluster::ApiError;
use crate::controller::context::Context;
use crate::controller::driver::{AFTER_CONFLICT, requeue_at};
use crate::policy::gate::{About, Announcement, Conclusion};
use crate::source::Reader;

pub async fn publish(
    context: &Context,
    gate: &ConfigGate,
    reader: &Reader,
    mut conclusion: Conclusion<'_>,
) -> Result<Action, ApiError> {
    // If this fails, the status is written all the same, and the error is returned after it.
    let finished = update_others(context, gate, &mut conclusion).await;
    if finished.is_err() {
        conclusion.leave_unfinished(gate);
    }
    let Conclusion { status, announcements, memory, revisit, .. } = conclusion;
    context.memories.set(&gate.metadata, Some(memory));
    if gate.status.as_ref() != Some(&status) {
        if !context.write_status(gate, &status).await? {
            return Ok(Action::requeue(AFTER_CONFLICT));
        }
        for announcement in announcements {
            announce(context, gate, reader, announcement).await;
        }
    }
    finished.map(|()| requeue_at(revisit))
}

/// Each step is tried even if an earlier one has failed.
async fn update_others(
    context: &Context,
    gate: &ConfigGate,
    conclusion: &mut Conclusion<'_>,
) -> Result<(), ApiError> {
    if let Some(secret) = conclusion.refresh_pods {
        runtime_secret::refresh_pods(context, gate, secret).await;
    }
    let mut results =
        vec![phases::write(context, std::mem::take(&mut conclusion.phases.writes)).await];
    if conclusion.phases.withdraw {
        results.push(phases::withdraw(context, gate).await);
    }
    for attempt in &conclusion.surplus {
        // Stop at a failure, or an older verdict could outlive a newer one of the same digest.
        act::discard(context, gate, attempt).await?;
    }
    results.into_iter().collect()
}

async fn announce(context: &Context, gate: &ConfigGate, reader: &Reader, news: Announcement) {
    let Announcement { about, tone, reason, mut message } = news;
    let mut object = gate.object_ref(&());
    match about {
        About::Condition => {}
        About::Readiness { digest, check_id } => {
            info!(%reason, digest, check_id, "{message}");
            message.extend(check_id.map(|id| format!(" (check {id})")));
        }
        About::Culprit(kind, name) => {
            let Ok(Some(found)) = reader.metadata(kind, reader.namespace(), &name).await else {
                return;
            };
            let (api_version, kind) = (Some(kind.resource().api_version), Some(kind.to_string()));
            object =
                ObjectReference { api_version, kind, name: found.name, uid: found.uid, ..object };
        }
    }
    context.events.publish(object, tone, reason, &message).await;
}
