//! Creates the temporary Secret of a check, and reads it back.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};

use crate::api::names::{self, annotation};
use crate::api::{Check, ConfigValidation, Reason};
use crate::candidate::{Candidate, Comparison};
use crate::check::{Staging, unstage};
use crate::cluster::During;
use crate::runner::error::CheckError;
use crate::source::{self, Reader, Serving, Stored};

/// A candidate as the Job will see it, with the digest that we computed from the staged bytes.
#[derive(Clone, Debug)]
pub struct Staged {
    pub secret: ObjectMeta,
    pub candidate: Candidate,
}

/// Returns what the Secret contains. That differs from `candidate` if the Secret was created
/// before a restart, and the inputs have changed since.
pub async fn create(
    client: &Client,
    reader: &Reader,
    validation: &ConfigValidation,
    candidate: &Candidate,
) -> Result<Staged, CheckError> {
    let staging = Staging::of(candidate);
    staging.check_size().map_err(source::Error::from)?;
    let api = Api::<Secret>::namespaced(client.clone(), reader.namespace());
    let created = api.create(&PostParams::default(), &staging.secret(validation)).await;
    match created.during("create the temporary Secret") {
        Err(error) if !error.is_conflict() => Err(CheckError::not_created(error)),
        // A conflict without a Secret comes from a ResourceQuota that is being updated.
        created => load(reader, validation).await?.ok_or_else(|| {
            created.err().map_or_else(CheckError::secret_missing, CheckError::Transient)
        }),
    }
}

/// Fails unless the Secret belongs to this validation and has the digest that it records.
pub async fn load(
    reader: &Reader,
    validation: &ConfigValidation,
) -> Result<Option<Staged>, CheckError> {
    let name = names::check(validation.check_id());
    let Some(secret) = reader.get::<Secret>(&name).await? else { return Ok(None) };
    if secret.immutable != Some(true) || !belongs_to(&secret.metadata, validation) {
        return Err(changed(&format!("Secret {name} is not the one that was staged")));
    }
    let check: Check =
        match (&validation.spec.candidate, secret.annotations().get(annotation::CHECK)) {
            (Some(_), _) => validation.spec.check.clone(),
            (None, recorded) => {
                recorded.and_then(|json| serde_json::from_str(json).ok()).ok_or_else(|| {
                    changed(&format!("Secret {name} has lost its annotation {}", annotation::CHECK))
                })?
            }
        };
    let holder = if validation.spec.candidate.is_some() {
        validation.annotations()
    } else {
        secret.annotations()
    };
    let comparison = Comparison::decode(holder.get(annotation::COMPARISON));
    let stored = Stored::from(secret);
    let bundle = unstage(stored.bundle(), &check);
    let setting =
        source::resolve(reader, &check, &Serving::default(), &bundle, Some(&stored)).await?;
    let candidate = Candidate::new(bundle, setting).compared(comparison);

    let recorded = validation.status.as_ref().and_then(|status| status.digest.as_deref());
    let expected = validation.staged_digest().or(recorded);
    if expected.is_some_and(|digest| digest != candidate.digest().as_str()) {
        let cause = "the staged bytes, or a mounted Secret or ConfigMap, changed during the check";
        return Err(changed(cause));
    }
    Ok(Some(Staged { secret: stored.metadata, candidate }))
}

/// The validation owns the Secret while the check is queued. After that, the Job owns it.
pub fn belongs_to(secret: &ObjectMeta, validation: &ConfigValidation) -> bool {
    secret.owner_references.iter().flatten().any(|owner| {
        let is_its_job =
            owner.kind == "Job" && names::check_id(&owner.name) == Some(validation.check_id());
        is_its_job || Some(&owner.uid) == validation.metadata.uid.as_ref()
    })
}

/// A Pod refers to its Secret by name. Only the UID shows that a Secret was deleted and created
/// again, in which case the Pod may have mounted other bytes.
pub fn verify_uid(expected: Option<&String>, found: Option<&String>) -> Result<(), CheckError> {
    match found {
        None => Err(CheckError::secret_missing()),
        _ if found == expected => Ok(()),
        _ => Err(changed("the temporary Secret was replaced during the check")),
    }
}

fn changed(message: &str) -> CheckError {
    CheckError::unchecked(Reason::CandidateChanged, message)
}
