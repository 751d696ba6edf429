//! Why the API server would not create an object of a check.

use crate::api::Reason;
use crate::cluster::ApiError;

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

pub fn reason_in(message: &str) -> Reason {
    if message.contains("exceeded quota") || message.contains("failed quota") {
        Reason::QuotaExceeded
    } else if message.contains("].image: Invalid value") {
        Reason::InvalidImageName
    } else {
        Reason::AdmissionRefused
    }
}
