//! Whether the webhook guards a namespace, according to the namespace's labels.

use std::collections::BTreeMap;

use super::names::label;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    Enforce,
    /// Labelled `enforce`, and lifted by the bypass label.
    Lifted,
    Audit,
    Off,
}

/// What a bad write of an input gets at `kubectl apply`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnApply {
    Warn,
    Refuse,
}

impl OnApply {
    pub fn of(labels: &BTreeMap<String, String>) -> Option<Self> {
        match labels.get(label::ON_APPLY)?.as_str() {
            _ if labels.contains_key(label::BYPASS) => None,
            "warn" => Some(Self::Warn),
            "refuse" => Some(Self::Refuse),
            _ => None,
        }
    }
}

impl Enforcement {
    pub fn of(labels: &BTreeMap<String, String>) -> Self {
        match labels.get(label::MODE).map(String::as_str) {
            Some("enforce") if labels.contains_key(label::BYPASS) => Self::Lifted,
            Some("enforce") => Self::Enforce,
            Some("audit") => Self::Audit,
            _ => Self::Off,
        }
    }

    pub fn explain(self) -> String {
        match self {
            Self::Enforce => "the webhook refuses the operator's bad writes".to_owned(),
            Self::Lifted => {
                format!("bad writes pass: the namespace has the label {}", label::BYPASS)
            }
            Self::Audit => {
                "bad writes pass and are reported: the namespace is in audit mode".to_owned()
            }
            Self::Off => {
                format!("bad writes pass: the namespace lacks the label {}=enforce", label::MODE)
            }
        }
    }
}
