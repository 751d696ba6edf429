//! Saves the objects of a namespace to a file, and restores them in another namespace.

use std::fs;

use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object};
use k8s_openapi::jiff::Timestamp;
use kube::api::Patch;
use serde_json::{Value, json};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/exclusive/upgrade");
/// Pods are left out: the restored Job starts its own.
const KINDS: [Kind; 9] =
    [INSTANCE, FRONTEND, BACKEND, CONFIG_MAP, GATE, VALIDATION, SECRET, JOB, STATEFUL_SET];
/// The API server derives these labels from a Job's UID.
const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

pub async fn save(ns: &Namespace, file: &str) {
    let mut objects = Vec::new();
    for kind in KINDS {
        for object in ns.list(kind).await.iter().filter(|it| it.name() != "kube-root-ca.crt") {
            let mut object = (**object).clone();
            object["apiVersion"] = kind.api_version.into();
            object["kind"] = kind.name.into();
            remove(&mut object["metadata"], &["namespace", "resourceVersion"]);
            objects.push(object);
        }
    }
    let text = serde_json::to_string_pretty(&objects).expect("JSON") + "\n";
    fs::write(format!("{FOLDER}/{file}"), text).expect("a recording");
}

/// The objects name each other's UIDs, so all are created first, and linked in a second step.
pub async fn restore(ns: &Namespace, recording: &str) {
    let mut with_new_uids = recording.to_owned();
    for object in parse(recording) {
        let bare = serde_json::from_value(without_links(&object)).expect("an object");
        let created = ns.api(kind_of(&object)).create(&Default::default(), &bare).await;
        let uid = created.expect("a restored object").metadata.uid.expect("a UID");
        with_new_uids = with_new_uids.replace(object.text("/metadata/uid"), &uid);
    }
    for object in parse(&with_new_uids) {
        let (kind, metadata) = (kind_of(&object), &object["metadata"]);
        let links = json!({
            "annotations": metadata["annotations"], "ownerReferences": metadata["ownerReferences"],
        });
        ns.patch(kind, object.name(), json!({"metadata": links})).await;
        // Kubernetes writes the status of its own kinds.
        if kind.api_version.contains("haproxy") && object["status"].is_object() {
            let patch = Patch::Merge(json!({"status": restored_status(&object)}));
            let patched =
                ns.api(kind).patch_status(object.name(), &Default::default(), &patch).await;
            patched.expect("a restored status");
        }
    }
}

fn parse(recording: &str) -> Vec<Object> {
    let objects: Vec<kube::api::DynamicObject> = serde_json::from_str(recording).expect("a list");
    objects.into_iter().map(Object::from).collect()
}

fn kind_of(object: &Object) -> Kind<'_> {
    Kind::new(object.text("/apiVersion"), object.text("/kind"))
}

fn without_links(recorded: &Object) -> Value {
    let mut object = (**recorded).clone();
    remove(&mut object, &["status"]);
    remove(&mut object["metadata"], &["uid", "ownerReferences", "generation", "creationTimestamp"]);
    if object["kind"] == JOB.name {
        remove(&mut object["spec"], &["selector"]);
        remove(&mut object["spec"]["template"]["metadata"]["labels"], &UID_LABELS);
    }
    object
}

/// A restored object has generation 1, and a running check must not be past its timeout.
fn restored_status(recorded: &Object) -> Value {
    let mut status = recorded["status"].clone();
    let reset_generation = |holder: &mut Value| {
        if let Some(generation) = holder.get_mut("observedGeneration") {
            *generation = 1.into();
        }
    };
    reset_generation(&mut status);
    let conditions = status.get_mut("conditions").and_then(Value::as_array_mut);
    conditions.into_iter().flatten().for_each(reset_generation);
    if status["startTime"].is_string() && status["verdict"].is_null() {
        status["startTime"] = format!("{:.0}", Timestamp::now()).into();
    }
    status
}

fn remove(object: &mut Value, keys: &[&str]) {
    object.as_object_mut().expect("a JSON object").retain(|key, _| !keys.contains(&key.as_str()));
}
