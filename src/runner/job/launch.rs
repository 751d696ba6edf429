//! Starts the Job of a check, and reads its logs. Every request can be repeated after a restart.

use futures::AsyncReadExt;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, PodSpec, Secret};
use kube::api::{LogParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tracing::info;

use super::manifest::{JobPolicy, does_the_same, helper_of, job, pod_of};
use super::secret::{Staged, verify_uid};
use crate::api::{ConfigValidation, Reason};
use crate::check::{OUTPUT_LIMIT, Run, Stage};
use crate::cluster::{ApiError, During, is_owned_by, owner_reference};
use crate::runner::error::CheckError;

/// Creates the Job and makes it the owner of the Secret. The Job's TTL then removes both, even
/// while the controller is down.
pub async fn start(
    client: &Client,
    name: &str,
    validation: &ConfigValidation,
    staged: &Staged,
    (policy, helper_image): (JobPolicy, Option<&String>),
) -> Result<(), CheckError> {
    let namespace = validation.namespace().unwrap_or_default();
    let jobs = Api::<Job>::namespaced(client.clone(), &namespace);
    let mut ours = job(name, validation, &staged.candidate, &staged.secret, policy);
    if let Some(helper) = helper_of(&mut ours) {
        let cause = "request tests need the controller's own image: start it with --helper-image";
        let image = helper_image.ok_or_else(|| CheckError::unchecked(Reason::NoVerdict, cause))?;
        helper.image = Some(image.clone());
    }
    let created = jobs.create(&PostParams::default(), &ours).await;
    let job = match created.during("create the check's Job") {
        Err(error) if error.is_conflict() => {
            let found = jobs.get(name).await.during("read the check's Job")?;
            if !is_owned_by(&found.metadata, &validation.metadata) || !is_same(&found, &ours) {
                return Err(CheckError::foreign_job(name));
            }
            found
        }
        created => created.map_err(CheckError::not_created)?,
    };

    let secrets = Api::<Secret>::namespaced(client.clone(), &namespace);
    let secret = staged.secret.name.as_deref().unwrap_or_default();
    let metadata = json!({"uid": staged.secret.uid, "ownerReferences": [owner_reference(&job)]});
    let patch = Patch::Merge(json!({"metadata": metadata}));
    let patched = secrets.patch_metadata(secret, &PatchParams::default(), &patch).await;
    if let Err(error) = patched.during("hand the temporary Secret to its Job") {
        let found = secrets.get_metadata_opt(secret).await.during("read the temporary Secret")?;
        verify_uid(staged.secret.uid.as_ref(), found.and_then(|it| it.metadata.uid).as_ref())?;
        return Err(CheckError::not_created(error));
    }
    info!(job = name, "started the check");
    Ok(())
}

fn is_same(found: &Job, ours: &Job) -> bool {
    pod_of(found).zip(pod_of(ours)).is_some_and(|(found, ours)| {
        let image = |pod: &PodSpec| pod.containers.first().and_then(|first| first.image.clone());
        image(found) == image(ours) && does_the_same(found, ours)
    })
}

pub async fn read_log(
    pods: &Api<Pod>,
    pod: &Pod,
    (stage, exit_code): (Stage, i32),
) -> Result<(Stage, Run), ApiError> {
    let action = "read the check's log";
    let params = LogParams {
        container: Some(stage.name().to_owned()),
        limit_bytes: Some(OUTPUT_LIMIT as i64),
        ..LogParams::default()
    };
    let mut stream = Box::pin(pods.log_stream(&pod.name_any(), &params).await.during(action)?);
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await.map_err(|error| ApiError::new(action, error))?;
    Ok((stage, Run { exit_code, output: String::from_utf8_lossy(&bytes).into_owned() }))
}
