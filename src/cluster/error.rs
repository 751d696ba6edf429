//! A failed request, in words that are safe to show.

use std::fmt::Display;

const TOO_LARGE: u16 = 413;

/// Keeps no part of the response but the API server's own message, since a decoding error can
/// quote a Secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct ApiError {
    action: String,
    cause: String,
    code: Option<u16>,
}

impl ApiError {
    pub fn new(action: impl Display, cause: impl Display) -> Self {
        Self { action: action.to_string(), cause: cause.to_string(), code: None }
    }

    /// For a change that we notice ourselves, where the API server has no precondition to offer.
    pub fn conflict(action: impl Display, cause: impl Display) -> Self {
        Self { code: Some(409), ..Self::new(action, cause) }
    }

    /// For an answer that we stop reading.
    pub(crate) fn too_large(action: impl Display, cause: impl Display) -> Self {
        Self { code: Some(TOO_LARGE), ..Self::new(action, cause) }
    }

    /// The same error, with its cause passed through `redact`.
    pub(crate) fn redacted(self, redact: impl FnOnce(&str) -> String) -> Self {
        Self { cause: redact(&self.cause), ..self }
    }

    pub fn from_kube(action: impl Display, error: &kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => {
                Self { code: Some(status.code), ..Self::new(action, status.message.trim()) }
            }
            kube::Error::SerdeError(_) => Self::new(action, "the answer cannot be decoded"),
            other => Self::new(action, other),
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    /// The name is taken, or the object has changed since it was read.
    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub(crate) fn is_too_large(&self) -> bool {
        self.code == Some(TOO_LARGE)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    /// The API server understood and said no, so the same request would fail again.
    pub fn is_refusal(&self) -> bool {
        matches!(self.code, Some(400 | 403 | 405 | TOO_LARGE | 422))
    }
}

/// Says what a request was for.
pub trait During<T> {
    fn during(self, action: impl Display) -> Result<T, ApiError>;
}

impl<T> During<T> for kube::Result<T> {
    fn during(self, action: impl Display) -> Result<T, ApiError> {
        self.map_err(|error| ApiError::from_kube(action, &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoding_error_quotes_nothing() {
        let error = serde_json::from_str::<u8>("\"hunter2\"").unwrap_err();
        assert!(error.to_string().contains("hunter2"));
        let shown = ApiError::from_kube("read Secret a", &kube::Error::SerdeError(error));
        assert_eq!(shown.to_string(), "cannot read Secret a: the answer cannot be decoded");
    }
}
