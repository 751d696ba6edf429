//! One of a gate's validations: how it is asked for, and what it tells.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use tracing::info;
use uuid::Uuid;

use super::progress::refusal_reason;
use super::stage::Staging;
use super::{CheckHistory, Outcome};
use crate::api::names::{self, annotation, label};
use crate::api::{
    Check, ConditionType, ConfigGate, ConfigValidation, ConfigValidationSpec, Reason, Staged,
};
use crate::candidate::{BundleError, Candidate, Digest};
use crate::cluster::{self, ApiError, During, is_owned_by, owner_reference};

/// How many names in a row may turn out to be someone else's.
const NAMES_TO_TRY: usize = 32;

#[derive(Clone, Debug)]
pub struct Attempt {
    pub name: String,
    pub uid: String,
    pub check_id: String,
    pub digest: String,
    /// What the variants of its candidate have in common, if there can be any.
    pub change: Option<String>,
    /// Counts the attempts at this digest, from 1.
    pub number: u32,
    pub created: Timestamp,
    pub check: Check,
    pub requested_at: Option<String>,
    /// The image IDs that the serving pods ran when the attempt was made.
    pub serving: BTreeSet<String>,
    pub end: Option<End>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub outcome: Outcome,
    pub image_id: Option<String>,
    pub at: Timestamp,
}

impl Attempt {
    /// A gate trusts only the validations that it controls.
    pub fn of(validation: &ConfigValidation, gate: &ConfigGate) -> Option<Self> {
        let metadata = &validation.metadata;
        if !is_owned_by(metadata, &gate.metadata) || metadata.deletion_timestamp.is_some() {
            return None;
        }
        let digest = validation.staged_digest()?;
        let note = |key: &str| validation.annotations().get(key);
        let serving = note(annotation::SERVING).into_iter().flat_map(|ids| ids.split(','));
        Some(Self {
            name: validation.name_any(),
            uid: validation.uid()?,
            check_id: validation.check_id().to_owned(),
            digest: digest.to_owned(),
            change: note(annotation::CHANGE).cloned(),
            number: note(annotation::ATTEMPT)?.parse().ok()?,
            created: validation.created_at()?,
            check: validation.spec.check.clone(),
            requested_at: note(annotation::REQUESTED_AT).cloned(),
            serving: serving.map(str::to_owned).collect(),
            end: End::of(validation, digest),
        })
    }
}

impl End {
    fn of(validation: &ConfigValidation, digest: &str) -> Option<Self> {
        let status = validation.status.as_ref()?;
        let complete = validation.condition(ConditionType::Complete)?;
        let mut outcome = Outcome {
            verdict: status.verdict?,
            reason: complete.reason,
            message: complete.message.clone(),
            findings: status.findings.clone(),
            exit_code: status.exit_code,
        };
        // `status.digest` is computed from the staged bytes. The spec's is only a claim.
        if status.digest.as_deref().map_or(outcome.is_about_config(), |found| found != digest) {
            outcome = Outcome::unchecked(Reason::CandidateChanged, "other bytes were checked");
        }
        Some(Self {
            outcome,
            image_id: status.image_id.clone(),
            at: complete.last_transition_time.0,
        })
    }
}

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
    ledger: &CheckHistory<'_>,
    candidate: &Candidate,
) -> Result<Attempt, NotStarted> {
    let gate = ledger.gate();
    let staging = Staging::of(candidate);
    staging.check_size()?;
    let api =
        Api::<ConfigValidation>::namespaced(client.clone(), &gate.namespace().unwrap_or_default());
    let first = ledger.next_number(candidate.digest());
    for number in (first..).take(NAMES_TO_TRY) {
        let wanted = validation(ledger, candidate, &staging, number);
        let name = wanted.name_any();
        let created = api.create(&PostParams::default(), &wanted).await;
        let found = match created.during(format!("create ConfigValidation {name}")) {
            Ok(created) => Some(stage(client, created, &staging).await?),
            Err(error) if error.is_conflict() => api.get(&name).await.ok(),
            Err(error) => return Err(error.into()),
        };
        let attempt = found.and_then(|found| Attempt::of(&found, gate));
        if let Some(attempt) = attempt.filter(|found| found.digest == candidate.digest().as_str()) {
            return Ok(attempt);
        }
    }
    Err(ApiError::new("create a ConfigValidation", "others hold every name that was tried").into())
}

async fn stage(
    client: &Client,
    validation: ConfigValidation,
    staging: &Staging<'_>,
) -> Result<ConfigValidation, NotStarted> {
    let api =
        Api::<Secret>::namespaced(client.clone(), &validation.namespace().unwrap_or_default());
    let created = api.create(&PostParams::default(), &staging.secret(&validation)).await;
    if let Err(error) = created.during("create the temporary Secret") {
        // The validation keeps the cause, and with it the time of the next attempt.
        let outcome = Outcome::unchecked(refusal_reason(&error), error.to_string());
        let status = outcome.into_status(&validation, Timestamp::now());
        cluster::patch_status::<ConfigValidation>(client, &validation.metadata, &status).await?;
        return Ok(ConfigValidation { status: Some(status), ..validation });
    }
    let (digest, check_id) = (validation.staged_digest(), validation.check_id());
    info!(digest, check_id, "staged a candidate");
    Ok(validation)
}

fn validation(
    ledger: &CheckHistory<'_>,
    candidate: &Candidate,
    staging: &Staging<'_>,
    number: u32,
) -> ConfigValidation {
    let gate = ledger.gate();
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
    let serving = Vec::from_iter(ledger.serving_ids(&candidate.setting().image)).join(",");
    let change = Some(candidate.change()).filter(|change| change != candidate.digest());
    let notes = [
        (annotation::CHANGE, change.map(|change| change.to_string())),
        (annotation::ATTEMPT, Some(number.to_string())),
        (annotation::CREATED_AT, Some(ledger.now().to_string())),
        (annotation::REQUESTED_AT, gate.annotations().get(annotation::REQUESTED_AT).cloned()),
        (annotation::SERVING, Some(serving).filter(|ids| !ids.is_empty())),
    ];
    let given = notes.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    validation.annotations_mut().extend(given);
    validation
}
