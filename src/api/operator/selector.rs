//! Label selectors.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::api::names::is_subdomain;

/// An empty selector matches everything.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Written")]
pub struct Selector(Vec<Requirement>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Requirement>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn matches(&self, labels: Option<&BTreeMap<String, String>>) -> bool {
        self.0.iter().all(|requirement| {
            let value = labels.and_then(|labels| labels.get(&requirement.key));
            let listed = value.is_some_and(|value| requirement.values.contains(value));
            match requirement.operator {
                Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }
}

impl TryFrom<Written> for Selector {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let equalities = written.match_labels.into_iter();
        let equalities = equalities.map(|(key, value)| Requirement {
            key,
            operator: Operator::In,
            values: vec![value],
        });
        let requirements: Vec<_> = equalities.chain(written.match_expressions).collect();
        requirements.iter().try_for_each(Requirement::validate)?;
        Ok(Self(requirements))
    }
}

impl Requirement {
    fn validate(&self) -> Result<(), String> {
        let Self { key, operator, values } = self;
        if !is_label_key(key) {
            return Err(format!("{key:?} is not a valid label key"));
        }
        let invalid = |value: &&String| !value.is_empty() && !is_label_name(value);
        if let Some(value) = values.iter().find(invalid) {
            return Err(format!("{value:?} is not a valid label value"));
        }
        match (operator, values.is_empty()) {
            (Operator::In | Operator::NotIn, true) => {
                Err(format!("{operator:?} on {key:?} needs values"))
            }
            (Operator::Exists | Operator::DoesNotExist, false) => {
                Err(format!("{operator:?} on {key:?} takes no values"))
            }
            _ => Ok(()),
        }
    }
}

fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_label_name(name),
        None => is_label_name(key),
    }
}

fn is_label_name(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    name.len() <= 63
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|c| plain(c) || "-_.".contains(c))
}
