use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::core::{DeserializeGuard, Status};
use serde_json::json;

use super::*;
use crate::policy::samples::{at, gate};

#[test]
fn only_a_gate_that_prunes_has_the_finalizer_and_no_other_clock_is_read() {
    for (prune, has_finalizer, is_deleted, second, expected) in [
        (false, false, false, 0, "Proceed"),
        (true, true, false, 0, "Proceed"),
        (true, false, false, 0, "Add"),
        (false, true, false, 0, "Remove"),
        (false, true, true, 0, "Remove"),
        (true, false, true, 9, "Ignore"),
        (true, true, true, 1, "WaitUntil"),
        (true, true, true, 2, "PruneAndRemove"),
    ] {
        let mut gate = gate("edge", json!({"target": {"prune": prune}}));
        gate.metadata.finalizers = has_finalizer.then(|| vec![FINALIZER.to_owned()]);
        gate.metadata.deletion_timestamp = is_deleted.then(|| Time(at(-3600)));
        let found = format!("{:?}", decide(&DeserializeGuard(Ok(gate)), at(0), at(second)));
        assert!(found.starts_with(expected), "{found}, and not {expected}");
    }
}

#[test]
fn any_refusal_keeps_the_secret_in_any_language() {
    let pruned = [409, 400, 403, 405, 422, 500].map(|code| {
        let status = Status { code, message: "wird gelöscht".into(), ..Status::default() };
        may_prune(Err(ApiError::from_kube("ask", &kube::Error::Api(status.into())))).ok()
    });
    assert_eq!(pruned, [Some(true), Some(false), Some(false), Some(false), Some(false), None]);
}
