//! Gates and assertions that the tests of faults share.

use std::sync::Mutex;
use std::time::Duration;

pub use haproxy_preflight_e2e::fixtures::*;
pub use haproxy_preflight_e2e::kind::*;
pub use haproxy_preflight_e2e::*;
pub use serde_json::{Value, json};

pub const CHECK_ID: &str = "haproxy-preflight.dev/check-id";
/// Much longer than a test waits, so no test passes because a check timed out.
const TIMEOUT: Duration = Duration::from_secs(PATIENCE.as_secs() * 10);

/// `gate`, with a timeout that never comes and retries that come soon.
pub fn patient(mut gate: Value) -> Value {
    gate["spec"]["check"]["timeout"] = format!("{}s", TIMEOUT.as_secs()).into();
    gate["spec"]["retryInterval"] = "4s".into();
    gate
}

/// The gate `edge` with a good config that answers `new`.
pub fn new_gate() -> Value {
    patient(gate(&config("new")))
}

/// The same, with a check that runs until it is released.
pub fn waiting_gate() -> Value {
    patient(gate_with_lua(WAITING_SCRIPT, &config("new")))
}

pub fn with_pod(settings: Value, mut gate: Value) -> Value {
    gate["spec"]["check"]["pod"] = settings;
    gate
}

/// Waits for the gate to give this reason and cause, and for an attempt that ended `Unchecked`
/// with them. Asserts that nothing was promoted.
pub async fn is_unchecked(ns: &Namespace, reason: &str, cause: &str) {
    let gate = ns.gate_is("edge", "Ready", false, reason).await;
    assert!(gate.message().contains(cause), "no {cause:?} in {:?}", gate.message());
    assert!(gate.condition("Stalled").is_none_or(|it| it["status"] == "False"), "{gate:?}");
    let has_ended = |attempt: &Object| attempt.outcome() == ("Unchecked", reason);
    ns.wait_any(VALIDATION, &format!("end with {reason}"), has_ended).await;
    assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
}

/// For a fault in the gate's own spec, which only an edit can end.
pub async fn recovers_by_an_edit(ns: &Namespace) {
    ns.apply(patient(gate(&config("fixed")))).await;
    ns.promoted("edge", "fixed").await;
}

/// Runs `act` on the first Job that is created, before the API server stores it.
pub async fn before_the_first_job<F: Future<Output = ()> + Send + 'static>(
    ns: &Namespace,
    act: impl FnOnce(Value) -> F + Send + 'static,
) -> Admission<'_> {
    let act = Mutex::new(Some(act));
    Admission::start(ns, JOB, move |job| {
        let acting = act.lock().expect("an intact lock").take().map(|act| act(job));
        async move {
            if let Some(acting) = acting {
                acting.await;
            }
            json!([])
        }
    })
    .await
}

/// The name of the Job and of the temporary Secret behind a check's Pod.
pub fn check_name(pod: &Object) -> &str {
    pod.text("/metadata/ownerReferences/0/name")
}

/// A Secret that has all of `staged` but its UID, and holds a valid config.
pub fn lookalike(staged: &Object) -> Value {
    let mut copy = json!({
        "apiVersion": "v1", "kind": "Secret", "immutable": true, "data": staged["data"],
        "stringData": {"haproxy.cfg": config("impostor")},
    });
    for field in ["name", "labels", "annotations", "ownerReferences"] {
        copy["metadata"][field] = staged["metadata"][field].clone();
    }
    copy
}
