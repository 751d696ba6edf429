//! What is wrong with a config, and which object is at fault.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Code, Kind};

const STATUS_LIMIT: usize = 50;
const MESSAGE_LIMIT: usize = 4096;
const NAME_LIMIT: usize = 1024;

/// One thing that HAProxy, the renderer or a lint has to say. Secrets are redacted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// An Error fails the check. A Warning can fail it under `check.strict` or `check.refuseNewWarnings`.
    pub severity: Severity,
    /// Which of our own findings it is, such as `duplicate-bind`. HAProxy's have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// What is wrong.
    pub message: String,
    /// The file at fault. For a fragment, the key in its ConfigMap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The section of haproxy.cfg, such as `backend api`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// The object that a person must edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub culprit: Option<Culprit>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Culprit {
    /// The object's kind.
    pub kind: Kind,
    /// The object's name.
    pub name: String,
    /// Set only for a Secret of another namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The key in a ConfigMap or Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl Finding {
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, code: None, message, file: None, line: None, section: None, culprit: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    pub fn blaming(self, culprit: impl Into<Option<Culprit>>) -> Self {
        Self { culprit: culprit.into(), ..self }
    }

    pub fn coded(self, code: Code) -> Self {
        Self { code: Some(code.name().to_owned()), ..self }
    }

    pub fn has_code(&self, code: Code) -> bool {
        self.code.as_deref() == Some(code.name())
    }

    /// As much of the findings as always fits into a status.
    pub(crate) fn for_status(findings: &[Self]) -> Vec<Self> {
        let mut kept = findings[..findings.len().min(STATUS_LIMIT)].to_vec();
        for Self { message, file, section, culprit, .. } in &mut kept {
            let names = culprit.iter_mut().flat_map(|Culprit { name, namespace, key, .. }| {
                [name].into_iter().chain(namespace).chain(key)
            });
            message.truncate(message.floor_char_boundary(MESSAGE_LIMIT));
            for name in names.chain(file).chain(section) {
                name.truncate(name.floor_char_boundary(NAME_LIMIT));
            }
        }
        kept
    }

    /// The first error, or failing that the first warning.
    pub fn headline(findings: &[Self]) -> Option<&Self> {
        findings.iter().min_by_key(|finding| finding.severity)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(culprit) = &self.culprit {
            write!(f, "{culprit}: ")?;
        }
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

impl Culprit {
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), namespace: None, key: None }
    }

    /// The object itself, whichever key is at fault.
    pub(crate) fn object(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_findings_fit_into_a_status() {
        let long = "é".repeat(200_000);
        let mut finding =
            Finding::error(&long).blaming(Culprit::new(Kind::Secret, &long).with_key(&long));
        (finding.file, finding.section) = (Some(long.clone()), Some(long));
        let kept = Finding::for_status(&vec![finding; 60]);
        assert!(serde_json::to_vec(&kept).unwrap().len() < 500_000);
        assert_eq!(Finding::for_status(&[Finding::error("a")]), [Finding::error("a")]);
    }
}
