//! Starts a gate's next attempt: creates its validation, and stages its bytes.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use tracing::info;
use uuid::Uuid;

use crate::api::ConfigValidation;
use crate::candidate::Candidate;
use crate::check::{
    Attempt, CheckHistory, NotStarted, Outcome, Staging, refusal_reason, validation_of_attempt,
};
use crate::cluster::{self, ApiError, During};
use crate::diagnose::redact;

/// How many names in a row may turn out to be someone else's.
const NAMES_TO_TRY: usize = 32;

/// Makes the next validation of a candidate, and stages its bytes. The name is computed, so
/// whoever asks for the same thing at the same time gets the same attempt.
pub async fn start_attempt(
    client: &Client,
    history: &CheckHistory<'_>,
    candidate: &Candidate,
) -> Result<Attempt, NotStarted> {
    let gate = history.gate();
    let staging = Staging::of(candidate);
    staging.check_size()?;
    let api =
        Api::<ConfigValidation>::namespaced(client.clone(), &gate.namespace().unwrap_or_default());
    let first = history.next_number(candidate.digest());
    for number in (first..).take(NAMES_TO_TRY) {
        let wanted = validation_of_attempt(history, candidate, &staging, number, Uuid::new_v4());
        let name = wanted.name_any();
        let created = api.create(&PostParams::default(), &wanted).await;
        let found = match created.during(format!("create ConfigValidation {name}")) {
            Ok(created) => Some(stage(client, created, candidate, &staging).await?),
            Err(error) if error.is_conflict() => api.get(&name).await.ok(),
            Err(error) => return Err(error.into()),
        };
        let attempt = found.and_then(|found| Attempt::of(&found, gate));
        if let Some(attempt) = attempt.filter(|found| found.digest == candidate.digest().as_str()) {
            return Ok(attempt);
        }
    }
    Err(ApiError::new("create a ConfigValidation", "other objects have every name that was tried")
        .into())
}

async fn stage(
    client: &Client,
    validation: ConfigValidation,
    candidate: &Candidate,
    staging: &Staging<'_>,
) -> Result<ConfigValidation, NotStarted> {
    let api =
        Api::<Secret>::namespaced(client.clone(), &validation.namespace().unwrap_or_default());
    let created = api.create(&PostParams::default(), &staging.secret(&validation)).await;
    if let Err(error) = created.during("create the temporary Secret") {
        // The validation keeps the cause, and with it the time of the next attempt.
        let outcome =
            Outcome::unchecked(refusal_reason(&error), redact(&error.to_string(), candidate));
        let status = outcome.into_status(&validation, Timestamp::now());
        cluster::patch_status::<ConfigValidation>(client, &validation.metadata, &status).await?;
        return Ok(ConfigValidation { status: Some(status), ..validation });
    }
    let (digest, check_id) = (validation.staged_digest(), validation.check_id());
    info!(digest, check_id, "staged a candidate");
    Ok(validation)
}
