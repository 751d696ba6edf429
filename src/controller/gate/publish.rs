//! Writes a gate's conclusion: phases, the status, and then Events.

use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use tracing::info;

use super::{act, phases, runtime_secret};
use crate::api::names::CONTROLLER;
use crate::api::{ConfigGate, Workload};
use crate::cluster::{self, ApiError, During};
use crate::controller::context::Context;
use crate::controller::driver::{AFTER_CONFLICT, requeue_at};
use crate::policy::gate::{About, Announcement, Conclusion, Restart};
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
    if let Some((instance, generation)) = &conclusion.phases.mark {
        results.push(phases::mark_generation(context, instance, *generation).await);
    }
    if let Some(due) = &conclusion.restart
        && let Err(error) = restart(context, gate, due).await
    {
        conclusion.leave_unrestarted();
        results.push(Err(error));
    }
    for pod in &conclusion.delete_pods {
        info!(pod = pod.name, "deleting a stuck pod, which its StatefulSet would not replace");
        results.push(cluster::delete::<Pod>(context.client(), pod).await);
    }
    if conclusion.phases.withdraw {
        results.push(phases::withdraw(context, gate).await);
    }
    for attempt in &conclusion.surplus {
        // Stop at a failure, or an older verdict could outlive a newer one of the same digest.
        act::discard(context, gate, attempt).await?;
    }
    results.into_iter().collect()
}

async fn restart(context: &Context, gate: &ConfigGate, due: &Restart) -> Result<(), ApiError> {
    let Restart { workload: Workload { kind, name, .. }, annotation, value } = due;
    let namespace = gate.namespace().unwrap_or_default();
    let api: Api<DynamicObject> =
        Api::namespaced_with(context.client().clone(), &namespace, &kind.resource());
    let template = json!({"metadata": {"annotations": {*annotation: value}}});
    let patch = Patch::Merge(json!({"spec": {"template": template}}));
    let params = PatchParams { field_manager: Some(CONTROLLER.to_owned()), ..Default::default() };
    api.patch_metadata(name, &params, &patch).await.during(format!("restart {kind} {name}"))?;
    info!(workload = name, "restarted the workload");
    Ok(())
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
            // A deleted object gets its Event too, which `kubectl events` still shows.
            let found = reader.metadata(kind, reader.namespace(), &name).await;
            let uid = found.ok().flatten().and_then(|found| found.uid);
            let (api_version, kind) = (Some(kind.resource().api_version), Some(kind.to_string()));
            object = ObjectReference { api_version, kind, name: Some(name), uid, ..object };
        }
    }
    context.events.publish(object, tone, reason, &message).await;
}
