//! Answers the `AdmissionReview` of a write to a gate's input.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse};

use super::state::Applies;
use crate::api::{OnApply, names};
use crate::source::Applied;

pub struct Write {
    pub applied: Applied,
    pub object: ObjectReference,
    pub user: String,
    pub dry_run: bool,
}

/// `home` is the controller's namespace.
pub async fn review(
    applies: &Applies,
    home: &str,
    level: OnApply,
    request: AdmissionRequest<DynamicObject>,
) -> AdmissionResponse {
    let mut response = AdmissionResponse::from(&request);
    let Some(write) = write_of(request, home) else { return response };
    let answer = applies.answer(level, &write).await;
    // The API server drops a warning that has a control character.
    let warnings = answer.warnings.iter().map(|text| text.replace(char::is_control, " "));
    response.warnings = Some(warnings.collect());
    response.audit_annotations.extend(answer.forced.map(|note| ("forced".to_owned(), note)));
    match answer.refusal {
        Some(text) => response.deny(text),
        None => response,
    }
}

/// Returns `None` for a write that is admitted without a check.
fn write_of(request: AdmissionRequest<DynamicObject>, home: &str) -> Option<Write> {
    let AdmissionRequest {
        kind,
        namespace,
        object,
        old_object,
        user_info,
        dry_run,
        sub_resource,
        ..
    } = request;
    let user = user_info.username.unwrap_or_default();
    let is_ours = user == format!("system:serviceaccount:{home}:{}", names::CONTROLLER);
    // Nobody reads the warnings of the garbage collector, and it must not be slowed down.
    let is_collected = object.is_none()
        && (user.starts_with("system:serviceaccount:kube-system:")
            || user == "system:kube-controller-manager");
    if is_ours || is_collected || sub_resource.is_some() {
        return None;
    }
    let metadata = &object.as_ref().or(old_object.as_ref())?.metadata;
    let reference = ObjectReference {
        api_version: Some(kind.api_version()),
        kind: Some(kind.kind.clone()),
        namespace: namespace.clone(),
        name: metadata.name.clone(),
        uid: metadata.uid.clone(),
        ..ObjectReference::default()
    };
    let applied = Applied::new(&kind.kind, &namespace?, old_object, object)?;
    applied.changes_content().then_some(Write { applied, object: reference, user, dry_run })
}
