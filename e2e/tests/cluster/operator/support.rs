//! The example Instance under the operator, and the edits that the tests make to it.

use std::rc::Rc;

pub use haproxy_preflight_e2e::fixtures::*;
pub use haproxy_preflight_e2e::kind::*;
pub use haproxy_preflight_e2e::*;
pub use serde_json::{Value, json};

/// The Secret with the webhook's certificate and URL.
pub const IDENTITY: &str = "haproxy-preflight-webhook";
pub const SET_NAME: &str = "edge-haproxy";
pub const FIRST_POD: &str = "edge-haproxy-0";
/// Enough failed reconciles to take the operator's backoff to its ceiling of 1000 s.
pub const RETRIES: usize = 19;

/// Applies the example with no pods, and with these fields in the Instance's spec.
pub async fn example(ns: &Namespace, spec: Value) {
    ns.apply(INSTANCE_EXAMPLE.replace("replicas: 1", "replicas: 0")).await;
    edit_instance(ns, spec).await;
}

/// The example, running under `enforce`.
pub async fn gated(ns: &Namespace, spec: Value) -> Rc<Operator> {
    example(ns, spec).await;
    enforce(ns).await
}

/// Labels the namespace, starts the operator, and waits until its first write is in service.
pub async fn enforce(ns: &Namespace) -> Rc<Operator> {
    ns.label(MODE_LABEL, Some("enforce")).await;
    let operator = ns.start_operator().await;
    admitted(ns, "hello").await;
    operator
}

/// Waits until the Secret holds `text`, and Instance and gate say that all is well.
pub async fn admitted(ns: &Namespace, text: &str) -> Object {
    written(ns, text).await;
    ns.gate_is("edge", "Ready", true, "Admitted").await;
    ns.get(SECRET, RUNTIME_SECRET).await
}

pub async fn written(ns: &Namespace, text: &str) -> Object {
    let secret = ns.in_service("haproxy.cfg", text).await;
    ns.wait(INSTANCE, "edge", "run", |instance| instance.phase() == "Running").await;
    secret
}

/// Waits until the resource has the phase `Error`, with `text` in its error.
pub async fn shows(ns: &Namespace, kind: Kind<'_>, name: &str, text: &str) {
    let shows = |it: &Object| it.phase() == "Error" && it.text("/status/error").contains(text);
    ns.wait(kind, name, &format!("show {text:?}"), shows).await;
}

/// Waits until the Instance shows HAProxy's refusal. Gives the gate.
pub async fn refused(ns: &Namespace, text: &str) -> Object {
    shows(ns, INSTANCE, "edge", "[checked with ").await;
    shows(ns, INSTANCE, "edge", text).await;
    ns.stalled("edge", "InvalidConfig").await
}

pub async fn active(ns: &Namespace, kind: Kind<'_>, name: &str) {
    let is_clear = |it: &Object| it.phase() == "Active" && it.text("/status/error").is_empty();
    ns.wait(kind, name, "be active", is_clear).await;
}

pub async fn edit_instance(ns: &Namespace, spec: Value) -> Object {
    ns.patch(INSTANCE, "edge", json!({"spec": spec})).await
}

pub fn global(fields: Value) -> Value {
    json!({"configuration": {"global": fields}})
}

/// This word is in the line that [`break_backend`] adds, and in HAProxy's error about it.
pub const BROKEN: &str = "balance";

pub async fn break_backend(ns: &Namespace) {
    ns.patch(BACKEND, "site", json!({"spec": broken_balance()})).await;
}

pub async fn mend_backend(ns: &Namespace) {
    ns.patch(BACKEND, "site", json!({"spec": {"balance": null}})).await;
}

/// Makes the Backend set a header to a log format, in which HAProxy expands variables.
pub async fn set_header(ns: &Namespace, format: &str) {
    let header = json!({"name": "X-Test", "value": {"str": format!("\"{format}\"")}});
    ns.patch(BACKEND, "site", json!({"spec": {"httpRequest": {"setHeader": [header]}}})).await;
}

/// A Listen that adds one variable to the Secret's `env` file.
pub fn listen_with_variable(port: usize, name: &str, value: &str) -> Value {
    let header = json!({"name": "X-Variable", "value": {"env": {"name": name, "value": value}}});
    let binds = json!([{"name": "in", "port": port}]);
    let spec = json!({"binds": binds, "httpRequest": {"setHeader": [header]}});
    selected(LISTEN, &format!("port-{port}"), spec)
}

/// Makes the operator retry its refused write, until it would not do so by itself for 1000 s.
pub async fn exhaust_backoff(ns: &Namespace, operator: &Operator) {
    // Each reconcile sends the refused write, and then the Instance's status.
    let writes = 2;
    for round in 0..RETRIES {
        let (before, value) = (operator.writes(), round.to_string());
        ns.patch(INSTANCE, "edge", json!({"metadata": {"annotations": {"retry": value}}})).await;
        eventually("another reconcile of the operator", PATIENCE, async || {
            if operator.writes() >= before + writes { Ok(()) } else { Err("none".to_owned()) }
        })
        .await;
    }
}

pub async fn event(ns: &Namespace, reason: &str, text: &str) {
    let says = |event: &Object| event["reason"] == reason && event.text("/message").contains(text);
    ns.wait_any(EVENT, &format!("say {reason}: {text}"), says).await;
}

/// Waits until the first serving pod gives this answer.
pub async fn serves(ns: &Namespace, answer: &str) {
    eventually(&format!("the pod to answer {answer}"), PATIENCE, async || {
        let page = ns.page(&format!("pods/{FIRST_POD}:8080"), "/").await?;
        if page == answer { Ok(()) } else { Err(page) }
    })
    .await;
}

/// Runs the commands under a heading of docs/operator.md.
pub async fn as_documented(ns: &Namespace, heading: &str) {
    shell(&documented("operator.md", heading), &[("NAMESPACE", &ns.name)]).await;
}

/// Writes a haproxy.cfg into the runtime Secret, as the operator would. Gives the refusal.
pub async fn write_config(ns: &Namespace, config: &str, dry_run: bool) -> Result<(), String> {
    let patch = kube::api::Patch::Merge(json!({"stringData": {"haproxy.cfg": config}}));
    let field_manager = Some("kubectl-edit".to_owned());
    let params = kube::api::PatchParams { dry_run, field_manager, ..Default::default() };
    ns.api(SECRET).patch(RUNTIME_SECRET, &params, &patch).await.map(drop).map_err(|e| e.to_string())
}
