//! The gates and Instances that are measured, each known by a number.

use std::ops::Range;
use std::time::Duration;

use futures::{StreamExt, stream};
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, eventually};
use k8s_openapi::api::core::v1;
use kube::Api;
use serde_json::{Value, json};

const SETTLING: Duration = Duration::from_secs(600);

pub async fn for_each(numbers: Range<usize>, action: impl AsyncFn(usize)) {
    stream::iter(numbers).for_each_concurrent(50, |number| action(number)).await;
}

/// A `Direct` gate on a ConfigMap of its own.
pub async fn add_gate(ns: &Namespace, number: usize) {
    let name = format!("g{number}");
    edit_gate(ns, number, "first").await;
    let gate = gate_of_files(json!([{"name": "haproxy.cfg", "configMap": {"name": name}}]));
    ns.apply(merged(gate, json!({"metadata": {"name": name}}))).await;
}

pub async fn edit_gate(ns: &Namespace, number: usize, answer: &str) {
    ns.apply(config_map(&format!("g{number}"), json!({"haproxy.cfg": config(answer)}))).await;
}

/// The example Instance with its Frontend and Backend, under names of their own and with no pods.
pub async fn add_instance(ns: &Namespace, number: usize) {
    let renamed = ["edge", "web", "site"].iter().fold(INSTANCE_EXAMPLE.to_owned(), |yaml, name| {
        yaml.replace(&format!(": {name}"), &format!(": {name}{number}"))
    });
    let mut objects = serde_saphyr::from_multiple::<Value>(&renamed).expect("YAML");
    objects[0]["spec"]["replicas"] = 0.into();
    for object in objects {
        ns.apply(object).await;
    }
}

pub async fn edit_instance(ns: &Namespace, number: usize, answer: &str) {
    ns.patch(BACKEND, &format!("site{number}"), answering(answer)).await;
}

/// Waits until so many gates are Ready and no check has anything left.
pub async fn settle(ns: &Namespace, gates: usize) {
    eventually("the gates to settle", SETTLING, async || {
        let all = ns.list(GATE).await;
        let ready = all.iter().filter(|gate| {
            gate.is("Ready", true, "Promoted") || gate.is("Ready", true, "Admitted")
        });
        let ready = ready.count();
        if ready == gates && ns.check_objects().await.is_empty() {
            return Ok(());
        }
        // Listing hundreds of gates without a pause would slow down what we wait for.
        tokio::time::sleep(Duration::from_millis(10) * gates as u32).await;
        Err(format!("{ready} are Ready"))
    })
    .await;
}

pub async fn rest(ns: &Namespace, gates: usize) {
    settle(ns, gates).await;
    random_pause().await;
}

/// The kubelet notices an exit once a second. This keeps any one series from falling in step with that.
pub async fn random_pause() {
    let jitter = uuid::Uuid::new_v4().as_u128() as u32 % 1000;
    tokio::time::sleep(Duration::from_millis(u64::from(jitter))).await;
}

/// Waits for the namespaces of earlier scenarios to go.
pub async fn await_empty_cluster(ns: &Namespace) {
    let api = Api::<v1::Namespace>::all(ns.client.clone());
    eventually("earlier namespaces to go", SETTLING, async || {
        let all = api.list(&Default::default()).await.expect("the namespaces");
        let going = all.iter().filter(|it| it.metadata.deletion_timestamp.is_some()).count();
        if going == 0 { Ok(()) } else { Err(format!("{going} are terminating")) }
    })
    .await;
}

pub async fn enforcing_neighbour(ns: &Namespace) -> Namespace {
    let neighbour = ns.neighbour("enforced").await;
    neighbour.label("haproxy-preflight.dev/mode", Some("enforce")).await;
    neighbour
}
