//! The ConfigValidation of a gate's next attempt, and why it may not be created.

use kube::ResourceExt;
use uuid::Uuid;

use super::CheckHistory;
use super::staging::Staging;
use crate::api::names::{self, annotation, label};
use crate::api::{ConfigValidation, ConfigValidationSpec, Staged};
use crate::candidate::{BundleError, Candidate, Digest};
use crate::cluster::{ApiError, owner_reference};

#[derive(Debug, thiserror::Error)]
pub enum NotStarted {
    #[error(transparent)]
    Unfit(#[from] BundleError),
    #[error(transparent)]
    Api(#[from] ApiError),
}

pub fn validation_of_attempt(
    history: &CheckHistory<'_>,
    candidate: &Candidate,
    staging: &Staging<'_>,
    number: u32,
    check_id: Uuid,
) -> ConfigValidation {
    let gate = history.gate();
    let digest = candidate.digest().to_string();
    let name =
        names::with_suffix(&gate.name_any(), &format!("-{}-{number}", Digest::short(&digest)));
    let secret_name = names::check(&check_id.to_string());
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
