//! The names that people select, wait and alert on, and that stored objects carry.

#![allow(deprecated, reason = "a constant may be renamed, but its value stays")]

use haproxy_preflight::api::names::{self, annotation, label};
use haproxy_preflight::api::{ConditionType, Reason};
use serde_json::json;

use super::{Lines, assert_none_lost};

#[test]
fn condition_types_and_reasons_keep_their_spelling() {
    use ConditionType::*;
    let types = [
        Ready,
        Reconciling,
        Stalled,
        Complete,
        DependenciesReady,
        Enforced,
        RenderMatches,
        Degraded,
        CertificateExpiring,
    ];
    // A status has the serialised form. Events and metrics have the displayed one.
    let types = types.iter().map(|it| format!("type {it} {}", json!(it)));
    let reasons = Reason::ALL.iter().map(|it| format!("reason {it} {}", json!(it)));
    assert_none_lost("conditions.txt", &types.chain(reasons).collect());
}

#[test]
fn labels_annotations_and_object_names_keep_their_values() {
    macro_rules! evaluated {
        ($($expression:expr),* $(,)?) => {
            Lines::from([$(format!("{} = {}", stringify!($expression), $expression)),*])
        };
    }
    let long = "x".repeat(253);
    let today = evaluated![
        label::AUTOMATIC,
        label::BYPASS,
        label::CHECK_ID,
        label::GATE,
        label::MANAGED_BY,
        label::MODE,
        annotation::ATTEMPT,
        annotation::CHANGE,
        annotation::CHECK,
        annotation::CREATED_AT,
        annotation::HELD,
        annotation::PROMOTED,
        annotation::REFRESH,
        annotation::REQUESTED_AT,
        annotation::SECRET_UID,
        annotation::SERVING,
        annotation::SOURCE_MAP,
        annotation::WAKE,
        names::CONTROLLER,
        names::FINALIZER,
        names::GROUP,
        names::check("ID"),
        names::label_value(&long),
        names::runtime_secret("edge"),
        names::runtime_secret(&long),
    ];
    assert_none_lost("names.txt", &today);
}
