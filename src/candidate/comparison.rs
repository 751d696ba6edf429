//! What is known of a candidate from outside its own files, before HAProxy runs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::api::{Finding, Severity};

const VERSION: &str = "1:";

/// Short hashes that tell warnings apart, and stay the same when lines move.
pub type WarningIds = BTreeSet<String>;

/// It is no part of the digest, because it changes with each promotion. A verdict is reused only
/// while today's comparison would give the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// The findings of the lints that compare the candidate with the files in service, or with the
    /// manifests' Services.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
    /// Under `refuseNewWarnings`, the warnings of the config in service. `None` accepts all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) known_warnings: Option<WarningIds>,
}

impl Comparison {
    /// `None` if there is nothing to store.
    pub(crate) fn encode(&self) -> Option<String> {
        let json = serde_json::to_string(self).ok().filter(|_| *self != Self::default())?;
        Some(format!("{VERSION}{json}"))
    }

    pub(crate) fn decode(text: Option<&String>) -> Self {
        let json = text.and_then(|text| text.strip_prefix(VERSION));
        json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub(crate) fn is_new(&self, warning_id: &str) -> bool {
        self.known_warnings.as_ref().is_some_and(|known| !known.contains(warning_id))
    }

    /// Whether both refuse a candidate that has these warnings for the same faults, or for none.
    pub(crate) fn agrees_with(
        &self,
        other: &Self,
        warnings: &WarningIds,
        warnings_fail: bool,
    ) -> bool {
        self.refusals(warnings_fail).eq(other.refusals(warnings_fail))
            && warnings.iter().all(|id| self.is_new(id) == other.is_new(id))
    }

    fn refusals(&self, warnings_fail: bool) -> impl Iterator<Item = &String> {
        let refuses = move |it: &&Finding| warnings_fail || it.severity == Severity::Error;
        self.findings.iter().filter(refuses).map(|it| &it.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_comparison_keeps_its_meaning() {
        let stored = r#"1:{"findings":[{"severity":"Error","message":"m"}],"knownWarnings":["a"]}"#;
        let comparison = Comparison::decode(Some(&stored.to_owned()));
        assert!(comparison.is_new("b") && !comparison.is_new("a"));
        assert!(!comparison.agrees_with(&Comparison::default(), &WarningIds::new(), false));
        assert_eq!(comparison.encode().unwrap(), stored);
        assert_eq!(Comparison::default().encode(), None);
    }
}
