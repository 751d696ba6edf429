//! What the API server refuses at once, and what it fills in.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{side_by_side, validation};
use serde_json::json;

#[test]
fn a_spec_that_contradicts_itself_is_refused_with_the_cause() {
    side_by_side(async |ns| {
        let of_files = |spec| merged(gate(&config("a")), json!({"spec": spec}));
        let of_operator = |spec| {
            let mut gate = gate("");
            gate["spec"] =
                merged(json!({"mode": "Operator", "source": {"instance": {"name": "edge"}}}), spec);
            gate
        };
        let twice = json!([{"name": "haproxy.cfg", "inline": "", "configMap": {"name": "a"}}]);
        let files = json!({"files": [{"name": "haproxy.cfg", "inline": ""}]});
        for (object, cause) in [
            (of_files(json!({"mode": "Operator"})), "source.files needs mode Direct"),
            (of_operator(json!({"target": {"prune": true}})), "target needs mode Direct"),
            (of_operator(json!({"check": {"image": IMAGE}})), "need mode Direct"),
            (of_files(json!({"source": {"instance": {"name": "a"}}})), "either instance or files"),
            (gate_of_files(twice), "exactly one of inline, configMap"),
            (of_files(json!({"check": {"args": ["-v"]}})), "can fake a pass"),
            (of_files(json!({"check": {"args": ["--no-such-flag"]}})), "can fake a pass"),
            (of_files(json!({"check": {"timeout": "0s"}})), "must be at least 1s"),
            (of_files(json!({"interval": "soon"})), "spec.interval"),
            (validation("v", json!({})), "either source or candidate"),
            (of_files(json!({"rollout": {}})), "rollout needs"),
            (of_files(json!({"onRefusal": "Isolate", "revisionLimit": 0})), "revisionLimit"),
            (
                validation(
                    "v",
                    json!({"source": files, "without": [{"kind": "Backend", "name": "a"}]}),
                ),
                "needs source.instance",
            ),
        ] {
            let error = ns.try_apply(&object).await.expect_err(cause).to_string();
            assert!(error.contains(cause), "{error}");
        }
    });
}

#[test]
fn a_new_gate_has_its_defaults_and_is_not_taken_for_current() {
    side_by_side(async |ns| {
        let gates = ns.record(GATE).await;
        ns.apply(gate(&config("a"))).await;
        let ready = ns.gate_is("edge", "Ready", true, "Promoted").await;
        let first = &gates.versions_up_to(&ready).await[0];
        assert_eq!(first["status"], json!({"observedGeneration": -1}));
        let spec = &first["spec"];
        assert_eq!((&spec["historyLimit"], &spec["suspend"]), (&json!(5), &json!(false)));
        assert_eq!([&spec["interval"], &spec["check"]["timeout"]], ["600s", "120s"]);
    });
}
