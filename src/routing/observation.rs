//! What became of a request.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A request that has no answer after this time has [`Trouble::TimedOut`].
pub const ANSWER_TIME: Duration = Duration::from_secs(20);

/// By their names in lower case. The values of one name are joined with commas.
pub type Headers = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    pub status: Option<u16>,
    pub frontend: Option<String>,
    /// The last that the request entered, even if a rule there refused it.
    pub backend: Option<String>,
    /// What a stand-in server got.
    pub forwarded: Option<Forwarded>,
    pub response_headers: Headers,
    /// A hash of the body, for an answer of HAProxy's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The path and line of the rule that answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<(String, u32)>,
    /// The names of the certificate that was served, if none of them covers the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_certificate: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Trouble {
    NoBind,
    Closed,
    HandshakeFailed,
    TimedOut,
}

/// Both fields are empty for TLS that was passed through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forwarded {
    pub target: String,
    pub headers: Headers,
}

/// What a runner prints: one line of JSON. Its text is not redacted.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// One for each request, in order.
    Observed(Vec<Observation>),
    /// What HAProxy printed, when it did not start or did not last.
    HaproxyEnded(String),
    NotRun(String),
}

impl Report {
    pub fn read(output: &str) -> Option<Self> {
        output.lines().rev().find_map(|line| serde_json::from_str(line).ok())
    }
}

impl Observation {
    /// The backend, unless a rule there has refused the request.
    pub fn serving_backend(&self) -> Option<&str> {
        let is_served = self.forwarded.is_some() || self.status.is_some_and(|status| status < 400);
        self.backend.as_deref().filter(|_| is_served)
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.trouble, Some(Trouble::Closed | Trouble::HandshakeFailed))
    }

    /// Such as `403` or `backend shop`.
    pub fn fate(&self) -> String {
        match (self.serving_backend(), self.status, self.trouble) {
            (Some(backend), None | Some(200), _) => format!("backend {backend}"),
            (Some(backend), Some(status), _) => format!("{status} from backend {backend}"),
            (None, Some(status), _) => status.to_string(),
            (.., Some(Trouble::NoBind)) => "no bind for that port and scheme".to_owned(),
            (.., Some(Trouble::HandshakeFailed)) => "a failed TLS handshake".to_owned(),
            (.., Some(Trouble::TimedOut)) => "no answer in time".to_owned(),
            _ => "a closed connection".to_owned(),
        }
    }
}
