use futures::FutureExt;
use serde_json::{Value, from_value, json};

use super::*;
use crate::api::{ConfigGate, Kind};
use crate::candidate::Candidate;
use crate::check::{CheckHistory, Staging};
use crate::source::manifests::{self, Repository};
use crate::source::{Overrides, Request, Serving, Snapshot, setting};

/// The gate's candidate, and the one that a validation rebuilds from what the gate has staged.
fn candidates(gate: &ConfigGate, pod: &Value) -> (Candidate, Candidate) {
    let objects = json!([
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "edge"}, "spec": {"template": {"spec": pod}}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "more"}, "data": {"a.map": "other"}},
    ]);
    let manifests = manifests::read(&["-".into()], objects.to_string().as_bytes()).unwrap();
    let (source, overrides) =
        (Repository::new(&manifests, "default", &|_| None), Overrides::default());
    let request = Request { runtime_secret: Some("runtime"), ..Request::of_gate(gate) };
    let both = |view: View| {
        let (first, _) = request.build(view)?;
        let staged =
            setting::build(view, &Staging::of(&first).check, &Serving::default(), first.bundle())?;
        Ok((first.clone(), Candidate::new(first.bundle().clone(), staged)))
    };
    Snapshot::new("default", false)
        .fetch_for(&source, &overrides, both)
        .now_or_never()
        .unwrap()
        .unwrap()
}

fn gate() -> ConfigGate {
    let files = json!([{"name": "haproxy.cfg", "inline": ""}, {"name": "a.map", "inline": ""}]);
    let check = json!({"workload": {"kind": "Deployment", "name": "edge"}});
    ConfigGate::new(
        "edge",
        from_value(json!({"mode": "Direct", "source": {"files": files}, "check": check})).unwrap(),
    )
}

/// A pod that mounts the whole runtime Secret at the default path, with one value replaced.
fn pod(pointer: &str, value: Value) -> Value {
    let mounts = json!([{"name": "config", "mountPath": CONFIG_DIR, "subPath": null}]);
    let secret = json!({"secretName": "runtime", "defaultMode": 420, "items": null});
    let mut pod = json!({
        "containers": [{"name": "haproxy", "image": "haproxy:3.0", "args": null, "volumeMounts": mounts}],
        "volumes": [{"name": "config", "secret": secret}],
        "hostNetwork": null, "securityContext": null, "dnsConfig": null,
    });
    *pod.pointer_mut(pointer).unwrap() = value;
    pod
}

fn projected(first: &str) -> Value {
    let mut sources =
        [json!({"configMap": {"name": "more"}}), json!({"secret": {"name": "runtime"}})];
    sources.sort_by_key(|source| source.get(first).is_none());
    json!({"name": "config", "projected": {"sources": sources}})
}

#[test]
fn a_gate_keeps_its_released_digest_unless_mirroring_changes_what_is_checked() {
    let (args, items) = ("/containers/0/args", "/volumes/0/secret/items");
    let item = |key| json!({"key": key, "path": key});
    let file = json!({"name": "config", "mountPath": format!("{CONFIG_DIR}/haproxy.cfg"), "subPath": "haproxy.cfg"});
    for (pointer, value, keeps_it) in [
        (args, json!(null), true),
        (args, json!(["-W", "-db", "-dW", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]), true),
        (items, json!([item("haproxy.cfg"), item("a.map")]), true),
        ("/volumes/0", projected("configMap"), true),
        ("/volumes/0/secret/secretName", json!("unrelated"), true),
        ("/securityContext", json!({"runAsNonRoot": true, "runAsUser": 7}), true),
        ("/dnsConfig", json!({"searches": ["a", "b"]}), true),
        (args, json!(["-dr"]), false),
        (args, json!(["-f", CONFIG_DIR]), false),
        (args, json!(["haproxy", "-C", CONFIG_DIR, "--", CONFIG_DIR]), false),
        (items, json!([item("haproxy.cfg")]), false),
        ("/volumes/0", projected("secret"), false),
        ("/volumes/0/secret/defaultMode", json!(0o400), false),
        ("/containers/0/volumeMounts/0", file, false),
        ("/containers/0/volumeMounts/0/mountPath", json!("/etc/haproxy"), false),
        ("/hostNetwork", json!(true), false),
        ("/securityContext", json!({"runAsNonRoot": true}), false),
        ("/dnsConfig", json!({"searches": ["b", "a"]}), false),
    ] {
        let (mut gate, pod) = (gate(), pod(pointer, value));
        let (candidate, rebuilt) = candidates(&gate, &pod);
        assert_eq!(rebuilt.digest(), candidate.digest(), "{pod}");
        assert_eq!(*candidate.digest() == candidate.released_digest(), keeps_it, "{pod}");

        let bypass = json!({"digest": candidate.released_digest().as_str(), "until": "2100-01-01T00:00:00Z", "reason": "a"});
        gate.spec.bypass = from_value(bypass).unwrap();
        let history = CheckHistory::of(&gate, Default::default(), [&candidate], Default::default());
        assert!(history.passed(&candidate).is_some(), "{pod}");
    }
}

#[test]
fn an_instances_init_containers_are_reported() {
    let instance =
        json!({"metadata": {"name": "edge"}, "spec": {"initContainers": [{"name": "setup"}]}});
    let instance =
        crate::source::OperatorResource::new(Kind::Instance, from_value(instance).unwrap());
    assert!(Serving::of_instance(&instance).unwrap().caveats[0].contains("init container setup"));
}
