//! The objects that a config is made from, kept apart from the cluster.
//!
//! A revision stores them. Isolation and pins mix the stored ones with today's, and build the
//! files from that mix as from any other snapshot.

mod changes;
mod gather;
mod trim;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use changes::Change;

use crate::api::{Culprit, Kind, Source};
use crate::candidate::{Content, in_base64};

/// The objects by kind and name. The gate's own `source` is stored among them, under the gate's
/// name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "List", into = "List")]
pub(crate) struct Ingredients(BTreeMap<Culprit, Arc<Ingredient>>);

/// The stored form, since a key of JSON must be a string.
type List = Vec<(Culprit, Arc<Ingredient>)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ingredient {
    /// Empty for an object that is found by its name, because no selector reads its labels.
    labels: BTreeMap<String, String>,
    body: Body,
    /// Its `ship-with` group.
    group: Option<String>,
    manager: Option<String>,
    edited: Option<Time>,
    #[serde(skip)]
    resource_version: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Body {
    Spec(Value),
    /// A ConfigMap that a selector matches. All its keys count.
    Fragment(#[serde(with = "in_base64")] BTreeMap<String, Content>),
    /// A Secret or ConfigMap that another object names. A revision has only the keys in use.
    Named(#[serde(with = "in_base64")] BTreeMap<String, Content>),
}

impl Ingredients {
    /// The gate, and its `source`.
    pub fn source(&self) -> Option<(Culprit, Source)> {
        let (gate, ingredient) = self.0.iter().find(|it| it.0.kind == Kind::ConfigGate)?;
        let Body::Spec(source) = &ingredient.body else { return None };
        Some((gate.clone(), Source::deserialize(source).ok()?))
    }

    pub fn instance(&self) -> Option<&str> {
        self.0.keys().find(|it| it.kind == Kind::Instance).map(|it| it.name.as_str())
    }

    pub fn contains(&self, object: &Culprit) -> bool {
        self.0.contains_key(&object.object())
    }

    /// Returns a copy in which each `held` object is as `base` has it, or is left out if `base`
    /// lacks it.
    pub fn holding<'a>(&self, held: impl IntoIterator<Item = &'a Culprit>, base: &Self) -> Self {
        let mut mix = self.clone();
        for object in held {
            mix.0.remove(object);
            mix.0.extend(base.0.get(object).map(|it| (object.clone(), it.clone())));
        }
        mix
    }
}

impl From<List> for Ingredients {
    fn from(list: List) -> Self {
        Self(list.into_iter().collect())
    }
}

impl From<Ingredients> for List {
    fn from(ingredients: Ingredients) -> Self {
        ingredients.0.into_iter().collect()
    }
}
