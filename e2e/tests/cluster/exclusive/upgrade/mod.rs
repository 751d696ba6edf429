//! An upgrade over the state that the released version wrote.

mod recorded;

use std::env;
use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::{FutureExt, join};

use crate::operator::support::*;

/// The gates in mode `Direct` that have no running check.
const SETTLED: [&str; 4] = ["edge", "shop", "refused", "bypassed"];

#[test]
fn over_recorded_objects() {
    alone(async |direct, cluster| {
        let operated = &direct.neighbour("op").await;
        cluster.stop_controller().await;
        recorded::restore(direct, include_str!("direct.json")).await;
        recorded::restore(operated, include_str!("operator.json")).await;
        operated.label(MODE_LABEL, Some("enforce")).await;
        direct.check_is_running().await;
        changes_nothing(direct, operated, cluster.restore_controller()).await;
    });
}

#[test]
#[ignore = "e2e/upgrade runs it, with an image of the released version"]
fn from_the_released_binary() {
    let variable = |name| env::var(name).expect("e2e/upgrade sets this variable");
    let (manifests, image) = (variable("E2E_RELEASED_MANIFESTS"), variable("E2E_RELEASED_IMAGE"));
    alone(async |direct, cluster| {
        let operated = &direct.neighbour("op").await;
        let upgrade = async || cluster.install("manifests", cluster.controller_image()).await;
        let released = AssertUnwindSafe(async {
            cluster.install(&manifests, &image).await;
            join!(make_direct_gates(direct), make_operator_gate(operated));
        });
        if let Err(panic) = released.catch_unwind().await {
            upgrade().await;
            resume_unwind(panic);
        }
        if env::var_os("E2E_RECORD").is_some() {
            recorded::save(direct, "direct.json").await;
            recorded::save(operated, "operator.json").await;
        }
        changes_nothing(direct, operated, upgrade()).await;
    });
}

/// Two Ready gates, a refused one, one under `bypass`, and one whose check is running.
async fn make_direct_gates(ns: &Namespace) {
    ns.apply(INSTANCE_EXAMPLE).await;
    ns.apply(GATE_EXAMPLE).await;
    ns.apply(FILES_EXAMPLE).await;
    ns.apply(opaque_secret("variables", json!({"port": "8081"}))).await;
    let from_secret = json!({"secretKeyRef": {"name": "variables", "key": "port"}});
    let env = json!([{"name": "PORT", "valueFrom": from_secret}, {"name": "ZONE", "value": "a"}]);
    ns.patch(GATE, "shop", json!({"spec": {"check": {"env": env}}})).await;
    for name in ["refused", "checking"] {
        ns.apply(renamed(name, gate(&config("good")))).await;
        ns.promoted(name, "good").await;
    }
    for name in ["refused", "bypassed"] {
        ns.apply(renamed(name, gate(&broken_config()))).await;
        ns.stalled(name, "InvalidConfig").await;
    }
    let digest = &ns.get(GATE, "bypassed").await["status"]["attemptedDigest"];
    let bypass = json!({"digest": digest, "until": "2100-01-01T00:00:00Z", "reason": "incident 7"});
    ns.patch(GATE, "bypassed", json!({"spec": {"bypass": bypass}})).await;
    ns.gate_is("bypassed", "Ready", true, "Bypassed").await;
    ns.promoted("edge", "hello").await;
    ns.promoted("shop", "192.0.2.10").await;
    ns.nothing_left().await;

    ns.apply(renamed("checking", gate_with_lua(WAITING_SCRIPT, &config("in-flight")))).await;
    ns.check_is_running().await;
    let is_running = |it: &Object| it["status"]["jobName"].is_string() && it.outcome().0.is_empty();
    ns.wait_any(VALIDATION, "have its Job", is_running).await;
    ns.gate_is("checking", "Ready", false, "Checking").await;
}

async fn make_operator_gate(ns: &Namespace) {
    gated(ns, json!({})).await;
    ns.nothing_left().await;
    ns.stop_operators();
}

/// What an upgrade must keep of one gate.
async fn state_of(ns: &Namespace, name: &str) -> Value {
    let gate = ns.get(GATE, name).await;
    let secret = ns.get(SECRET, &format!("{name}-haproxy-config")).await;
    // Version 0.1.0 failed to call a broken config under `bypass` Degraded.
    let types = ["Ready", "Stalled", "Degraded"].into_iter();
    let conditions: Vec<_> = types
        .filter(|type_| (name, *type_) != ("bypassed", "Degraded"))
        .map(|type_| gate.condition(type_).map(|it| json!([type_, it["status"], it["reason"]])))
        .collect();
    let history = gate.items("/status/history");
    let verdicts: Vec<_> =
        history.iter().map(|it| json!([it["validation"], it["digest"], it["verdict"]])).collect();
    json!({
        "gate": name,
        "secret": [secret["metadata"]["uid"], secret["data"]],
        "digests": [gate["status"]["attemptedDigest"], gate["status"]["appliedDigest"]],
        "conditions": conditions,
        "verdicts": verdicts,
    })
}

/// Runs `upgrade`, and asserts that the new version takes over every gate as it is.
async fn changes_nothing(
    direct: &Namespace,
    operated: &Namespace,
    upgrade: impl Future<Output = ()>,
) {
    let mut settled = Vec::new();
    for (ns, name) in SETTLED.map(|name| (direct, name)).into_iter().chain([(operated, "edge")]) {
        settled.push((ns, name, state_of(ns, name).await));
    }
    let in_flight = state_of(direct, "checking").await;
    let jobs = [direct.record(JOB).await, operated.record(JOB).await];
    let secrets = [direct.record(SECRET).await, operated.record(SECRET).await];

    upgrade.await;
    operated.start_operator().await;
    for (ns, name, before) in &settled {
        is_reconciled(ns, name).await;
        assert_eq!(state_of(ns, name).await, *before);
    }
    direct.gate_is("bypassed", "Degraded", true, "RestartUnsafe").await;
    is_reconciled(direct, "checking").await;
    assert_eq!(state_of(direct, "checking").await, in_flight);

    direct.release_checks().await;
    direct.promoted("checking", "in-flight").await;
    let promoted = direct.get(GATE, "checking").await;
    assert_eq!(promoted["status"]["appliedDigest"], in_flight["digests"][0]);
    direct.nothing_left().await;
    for (ns, name, before) in &settled {
        assert_eq!(state_of(ns, name).await, *before);
        // The recording would show a change that was undone, too.
        let versions = secrets[usize::from(ns.name == operated.name)].versions();
        for version in versions.iter().filter(|it| it.name() == format!("{name}-haproxy-config")) {
            assert_eq!(version["data"], before["secret"][1], "{name}");
        }
    }

    // A pass from before the upgrade still serves a rollback.
    let rollback = json!({"spec": {"source": gate(&config("good"))["spec"]["source"]}});
    direct.patch(GATE, "refused", rollback).await;
    direct.promoted("refused", "good").await;
    assert_eq!(jobs.map(|jobs| jobs.created()), [[], []]);
}

/// Edits a field that is in no digest, and waits until the controller has seen the edit.
async fn is_reconciled(ns: &Namespace, name: &str) {
    ns.patch(GATE, name, json!({"spec": {"interval": "601s"}})).await;
    ns.wait(GATE, name, "be reconciled", Object::is_observed).await;
}
