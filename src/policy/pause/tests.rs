use serde_json::json;

use super::*;
use crate::policy::samples::gate;

#[test]
fn ready_counts_only_at_the_latest_generation() {
    let certificate = |status, observed| {
        let ready = json!({"type": "Ready", "status": status, "observedGeneration": observed});
        json!({"metadata": {"generation": 2}, "status": {"conditions": [ready]}})
    };
    let set =
        |n| json!({"kind": "StatefulSet", "spec": {"replicas": 2}, "status": {"readyReplicas": n}});
    for (object, expected) in [
        (certificate("True", 2), None),
        (certificate("False", 2), Some("is not Ready")),
        (certificate("True", 1), Some("has not been reconciled at its latest generation")),
        (json!({"metadata": {}}), Some("is not Ready")),
        (set(1), Some("is not Ready")),
        (set(2), None),
    ] {
        assert_eq!(why_not_ready(&object), expected, "{object}");
    }
}

#[test]
fn a_cycle_is_named_only_by_the_gates_that_are_on_it() {
    let gates = [("a", "b"), ("b", "c"), ("c", "b")]
        .map(|(name, next)| (name.to_owned(), gate(name, json!({"dependsOn": [{"name": next}]}))));
    let dependencies = Dependencies { found: vec![Found::Missing], gates: gates.into() };
    let message = |name| first_unmet(&dependencies.gates[name], &dependencies).unwrap().message;
    assert_eq!(message("a"), "ConfigGate b does not exist");
    assert_eq!(message("b"), "the gates wait for each other: b -> c -> b");
}
