//! The resources that a reconcile reads, and the files that it makes of them.

use std::collections::BTreeMap;

use haproxy_preflight_e2e::kind::Kind;
use kube::api::DynamicObject;
use serde_json::Value;

pub type Resources = Vec<(Kind<'static>, DynamicObject)>;
pub type Files = BTreeMap<String, Vec<u8>>;

/// The values of all fields of that name, at any depth.
pub fn values_under<'a>(field: &str, value: &'a Value) -> Vec<&'a Value> {
    let fields = value.as_object().into_iter().flat_map(|object| object.values());
    let children = fields.chain(value.as_array().into_iter().flatten());
    value.get(field).into_iter().chain(children.flat_map(|it| values_under(field, it))).collect()
}
