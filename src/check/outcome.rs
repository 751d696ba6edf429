//! How a check ended.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::stored_list;
use crate::api::{
    ConditionType, Conditions, ConfigValidation, ConfigValidationStatus, Finding, Reason, Verdict,
};
use crate::candidate::WarningIds;
use crate::cluster::ApiError;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub verdict: Verdict,
    pub reason: Reason,
    /// One redacted line: the first error, or the cause of `Unchecked`.
    pub message: String,
    pub findings: Vec<Finding>,
    pub exit_code: Option<i32>,
    /// The ids of all warnings, also of those that `findings` has no room for. `None` if they are
    /// unknown.
    pub warning_ids: Option<WarningIds>,
}

impl Outcome {
    /// For a check that could not tell whether the config is valid. It has no findings.
    pub fn unchecked(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::Unchecked,
            reason,
            message: message.into(),
            findings: Vec::new(),
            exit_code: None,
            warning_ids: None,
        }
    }

    pub fn is_about_config(&self) -> bool {
        self.verdict != Verdict::Unchecked
    }

    /// The final status of a validation.
    pub fn into_status(
        self,
        validation: &ConfigValidation,
        now: Timestamp,
    ) -> ConfigValidationStatus {
        let previous = validation.status.clone().unwrap_or_default();
        let generation = validation.metadata.generation;
        let is_valid = self.verdict == Verdict::Valid;
        let mut conditions = Conditions::after(&previous.conditions, generation, now);
        conditions.set(ConditionType::Complete, true, self.reason, &self.message);
        conditions.set(ConditionType::Ready, is_valid, self.reason, &self.message);
        if !is_valid {
            conditions.set(ConditionType::Stalled, true, self.reason, &self.message);
        }
        let took =
            previous.start_time.as_ref().map(|start| now.duration_since(start.0).as_millis());
        let took = took.and_then(|millis| u64::try_from(millis).ok()).map(Duration::from_millis);
        ConfigValidationStatus {
            observed_generation: generation,
            verdict: Some(self.verdict),
            check_id: Some(validation.check_id().to_owned()),
            image: previous.image.clone().or_else(|| validation.spec.check.image.clone()),
            exit_code: self.exit_code,
            duration: took.map(Into::into),
            warning_ids: self
                .warning_ids
                .map(|ids| stored_list::encode(ids.iter().map(String::as_str))),
            findings: Finding::for_status(&self.findings),
            conditions: conditions.finish(),
            ..previous
        }
    }
}

/// The reason for a failed request to create a Job or Secret.
pub fn refusal_reason(error: &ApiError) -> Reason {
    let message = error.to_string();
    // An admission webhook that is down refuses too, but with the code 500.
    if error.is_refusal() || message.contains("failed calling webhook") {
        reason_in(&message)
    } else {
        Reason::ApiError
    }
}

pub(crate) fn reason_in(message: &str) -> Reason {
    if message.contains("exceeded quota") || message.contains("failed quota") {
        Reason::QuotaExceeded
    } else if message.contains("].image: Invalid value") {
        Reason::InvalidImageName
    } else {
        Reason::AdmissionRefused
    }
}
