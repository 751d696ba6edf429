//! Sets and removes a gate's finalizer, and prunes the runtime Secret of a deleted gate.

use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use kube::{Api, Resource, ResourceExt};
use serde_json::json;

use super::runtime_secret;
use crate::api::names::FINALIZER;
use crate::api::{ConfigGate, Reason};
use crate::check::StoredGate;
use crate::cluster::events::Tone;
use crate::cluster::{ApiError, During};
use crate::controller::context::Context;
use crate::controller::driver::requeue_at;
use crate::policy::finalizer::{Decision, decide, may_prune};
use crate::policy::gate::secrets_written_by;

/// Returns an action if this reconcile is to do nothing else.
pub async fn reconcile(context: &Context, stored: &StoredGate) -> Result<Option<Action>, ApiError> {
    let (api, now): (Api<ConfigGate>, _) = (context.api_beside(stored), Timestamp::now());
    let mut memory = context.memories.get(stored.meta()).unwrap_or_default();
    let mut finalizers = stored.finalizers().to_vec();
    finalizers.retain(|name| name != FINALIZER);
    match decide(stored, *memory.deleted_since.get_or_insert(now), now) {
        Decision::Proceed => return Ok(None),
        Decision::Ignore => return Ok(Some(Action::await_change())),
        Decision::WaitUntil(time) => {
            context.memories.set(stored.meta(), Some(memory));
            return Ok(Some(requeue_at(time)));
        }
        Decision::Add => finalizers.push(FINALIZER.to_owned()),
        Decision::Remove => {}
        Decision::PruneAndRemove(gate) => {
            let mut copy = ConfigGate::new(&gate.name_any(), gate.spec.clone());
            // An admission policy may require them.
            copy.labels_mut().clone_from(gate.labels());
            copy.annotations_mut().clone_from(gate.annotations());
            let dry_run = PostParams { dry_run: true, ..PostParams::default() };
            let probe = api.create(&dry_run, &copy).await.map(drop);
            let probe = probe.during("ask whether the CRD is being deleted");
            if may_prune(probe.clone())? {
                runtime_secret::prune(context, gate, &secrets_written_by(gate)).await?;
            } else if let Err(error) = probe {
                let note =
                    format!("kept the runtime Secret, since this may be an uninstall: {error}");
                let about = gate.object_ref(&());
                context.events.publish(about, Tone::Warning, Reason::AdmissionRefused, &note).await;
            }
        }
    }
    let metadata = json!({"resourceVersion": stored.resource_version(), "finalizers": finalizers});
    let (name, patch) = (stored.name_any(), Patch::Merge(json!({"metadata": metadata})));
    api.patch_metadata(&name, &PatchParams::default(), &patch).await.during("set the finalizer")?;
    Ok(Some(Action::await_change()))
}
