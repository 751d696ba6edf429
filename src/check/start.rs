//! Starts a gate's next attempt: creates its validation, and stages its bytes.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use tracing::info;
use uuid::Uuid;

use super::outcome::refusal_reason;
use super::staging::Staging;
use super::{Attempt, CheckHistory, Outcome};
use crate::api::names::{self, annotation, label};
use crate::api::{ConfigValidation, ConfigValidationSpec, Staged};
use crate::candidate::{BundleError, Candidate, Digest};
use crate::cluster::{self, ApiError, During, owner_reference};
use crate::diagnose::redact;

/// How many names in a row may turn out to be someone else's.
const NAMES_TO_TRY: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum NotStarted {
    #[error(transparent)]
    Unfit(#[from] BundleError),
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Makes the next validation of a candidate, and stages its bytes. The name is computed, so
/// whoever asks for the same thing at the same time gets the same attempt.
pub async fn start(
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
        let wanted = validation(history, candidate, &staging, number);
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

fn validation(
    history: &CheckHistory<'_>,
    candidate: &Candidate,
    staging: &Staging<'_>,
    number: u32,
) -> ConfigValidation {
    let gate = history.gate();
    let digest = candidate.digest().to_string();
    let name =
        names::with_suffix(&gate.name_any(), &format!("-{}-{number}", Digest::short(&digest)));
    let secret_name = names::check(&Uuid::new_v4().to_string());
    let spec = ConfigValidationSpec {
        candidate: Some(Staged { digest, secret_name }),
        check: staging.check.clone(),
        ..ConfigValidationSpec::default()
    };
    let mut validation = ConfigValidation::new(&name, spec);
    validation.metadata.owner_references = Some(vec![owner_reference(gate)]);
    validation.labels_mut().insert(label::GATE.into(), names::label_value(&gate.name_any()));
    let serving = Vec::from_iter(history.serving_ids(&candidate.setting().image)).join(",");
    let change = Some(candidate.change()).filter(|change| change != candidate.digest());
    let notes = [
        (annotation::CHANGE, change.map(|change| change.to_string())),
        (annotation::ATTEMPT, Some(number.to_string())),
        (annotation::CREATED_AT, Some(history.now().to_string())),
        (annotation::REQUESTED_AT, gate.annotations().get(annotation::REQUESTED_AT).cloned()),
        (annotation::SOURCE_MAP_DIGEST, history.source_map_digest(candidate.digest().as_str())),
        (annotation::SERVICES, history.existing_services(candidate)),
        (annotation::COMPARISON, history.comparison(candidate).encode()),
        (annotation::SERVING, Some(serving).filter(|ids| !ids.is_empty())),
    ];
    let given = notes.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    validation.annotations_mut().extend(given);
    validation
}
