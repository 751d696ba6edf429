//! Only a gate with `prune` has a finalizer, so no other can hang an uninstall.

use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use kube::{Api, Resource, ResourceExt};
use serde_json::json;

use super::target;
use crate::api::ConfigGate;
use crate::api::names::FINALIZER;
use crate::cluster::{ApiError, During};
use crate::controller::StoredGate;
use crate::controller::context::Context;

/// Time for every API server to learn that the CRD is being deleted, if it is.
const SETTLE: SignedDuration = SignedDuration::from_secs(2);

/// Returns an action if this reconcile is to do nothing else.
pub(super) async fn settle(
    context: &Context,
    stored: &StoredGate,
) -> Result<Option<Action>, ApiError> {
    let pruning = stored.0.as_ref().ok().filter(|gate| gate.prunes());
    let has_it = stored.finalizers().iter().any(|finalizer| finalizer == FINALIZER);
    let api = Api::<ConfigGate>::namespaced(
        context.client().clone(),
        &stored.namespace().unwrap_or_default(),
    );
    let deleted = stored.meta().deletion_timestamp.as_ref();
    if let (Some(gate), Some(deleted), true) = (pruning, deleted, has_it) {
        if Timestamp::now().duration_since(deleted.0) < SETTLE {
            return Ok(Some(Action::requeue(Duration::from_millis(500))));
        }
        if !is_uninstall(&api, gate).await? {
            let reader = context.reader(&gate.namespace().unwrap_or_default());
            for secret in target::written_by(gate) {
                target::prune(&reader, gate, &secret).await?;
            }
        }
    }
    let wants_it = pruning.is_some() && deleted.is_none();
    if wants_it != has_it {
        let others =
            stored.finalizers().iter().map(String::as_str).filter(|name| *name != FINALIZER);
        let finalizers: Vec<_> = others.chain(wants_it.then_some(FINALIZER)).collect();
        let metadata =
            json!({"resourceVersion": stored.resource_version(), "finalizers": finalizers});
        let (name, patch) = (stored.name_any(), Patch::Merge(json!({"metadata": metadata})));
        api.patch_metadata(&name, &PatchParams::default(), &patch)
            .await
            .during("set the finalizer")?;
    }
    Ok((wants_it != has_it || deleted.is_some()).then(Action::await_change))
}

/// Deleting the CRD deletes every gate, and must remove no runtime Secret. A dry run finds that
/// out with no right on CRDs.
async fn is_uninstall(api: &Api<ConfigGate>, gate: &ConfigGate) -> Result<bool, ApiError> {
    let probe = ConfigGate::new(&gate.name_any(), gate.spec.clone());
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    match api.create(&dry_run, &probe).await.during("ask whether the CRD is being deleted") {
        Err(error) if error.to_string().contains("custom resource definition is terminating") => {
            Ok(true)
        }
        Err(error) if !error.is_conflict() && !error.is_refusal() => Err(error),
        _ => Ok(false),
    }
}
