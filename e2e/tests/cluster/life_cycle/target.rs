//! Who owns the runtime Secret, and when it is deleted.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Object, side_by_side};
use serde_json::{Value, json};

/// A gate whose config answers with its name.
fn with_target(name: &str, target: Value) -> Value {
    merged(renamed(name, gate(&config(name))), json!({"spec": {"target": target}}))
}

#[test]
fn an_edited_or_deleted_secret_is_repaired_with_no_job() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("good"))).await;
        let good = ns.promoted("edge", "good").await;
        let is_restored = |secret: &Object| secret["data"] == good["data"];

        let edit =
            json!({"metadata": {"labels": null}, "stringData": {"haproxy.cfg": "", "x": ""}});
        ns.patch(SECRET, RUNTIME_SECRET, edit).await;
        ns.wait(SECRET, RUNTIME_SECRET, "be restored", is_restored).await;
        ns.event_about("ConfigGate", "edge", "Repaired").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        ns.wait(SECRET, RUNTIME_SECRET, "be restored", is_restored).await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);

        ns.apply(gate(&broken_config())).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        ns.wait(SECRET, RUNTIME_SECRET, "be restored from its revision", is_restored).await;

        ns.apply(merged(gate(&broken_config()), json!({"spec": {"revisionLimit": 0}}))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        let gate_now = ns.gate_is("edge", "Degraded", true, "CannotRepair").await;
        assert!(gate_now.message().contains("can't be repaired"), "{}", gate_now.message());
        ns.apply(gate(&config("good"))).await;
        ns.promoted("edge", "good").await;
        assert_eq!(ns.get(GATE, "edge").await.condition("Degraded"), None);
    });
}

#[test]
fn without_prune_the_secret_outlives_a_rename_and_the_gate() {
    side_by_side(async |ns| {
        ns.apply(with_target("edge", json!({}))).await;
        let first = ns.promoted("edge", "string edge").await;
        assert!(first["metadata"]["ownerReferences"].is_null() && first["immutable"].is_null());
        ns.apply(with_target("edge", json!({"secretName": "renamed"}))).await;
        let gate = ns.gate_is("edge", "Ready", true, "Promoted").await;
        assert_eq!(gate["status"]["inventory"][0]["name"], "renamed");
        assert!(gate["metadata"]["finalizers"].is_null());

        let renamed = ns.get(SECRET, "renamed").await;
        let validation = ns.list(VALIDATION).await.remove(0);
        ns.delete(GATE, "edge").await;
        ns.gone(VALIDATION, validation.name()).await;
        ns.assert_untouched(&first).await;
        ns.assert_untouched(&renamed).await;
    });
}

#[test]
fn with_prune_it_goes_but_only_after_the_new_one_is_written() {
    side_by_side(async |ns| {
        ns.apply(with_target("edge", json!({"prune": true}))).await;
        let first = ns.promoted("edge", "string edge").await;
        let target = json!({"prune": true, "secretName": "renamed"});
        ns.apply(merged(gate(&broken_config()), json!({"spec": {"target": target}}))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&first).await;

        ns.apply(with_target("edge", target)).await;
        ns.gone(SECRET, RUNTIME_SECRET).await;
        ns.get(SECRET, "renamed").await;
        ns.delete(GATE, "edge").await;
        ns.gone(GATE, "edge").await;
        assert_eq!(ns.find(SECRET, "renamed").await, None);
    });
}

#[test]
fn a_secret_has_one_writer() {
    side_by_side(async |ns| {
        ns.apply(opaque_secret(RUNTIME_SECRET, json!({"theirs": "kept"}))).await;
        let theirs = ns.get(SECRET, RUNTIME_SECRET).await;
        ns.apply(with_target("edge", json!({}))).await;
        assert!(ns.stalled("edge", "TargetConflict").await.message().contains("target.adopt"));
        ns.assert_untouched(&theirs).await;
        ns.apply(with_target("edge", json!({"adopt": true}))).await;
        let ours = ns.promoted("edge", "string edge").await;
        assert_eq!(ours.file("theirs"), "");

        ns.apply(with_target("a", json!({"adopt": true, "secretName": RUNTIME_SECRET}))).await;
        assert!(
            ns.stalled("a", "TargetConflict").await.message().contains("older ConfigGate edge")
        );
        ns.assert_untouched(&ours).await;
        ns.delete(GATE, "edge").await;
        ns.gate_is("a", "Ready", true, "Promoted").await;

        ns.apply(INSTANCE_EXAMPLE).await;
        let takeover = operators_secret(&ns.get(INSTANCE, "edge").await, "x");
        let taken = ns.patch(SECRET, RUNTIME_SECRET, takeover).await;
        assert!(ns.stalled("a", "TargetConflict").await.message().contains("Instance edge"));
        ns.assert_untouched(&taken).await;
    });
}

#[test]
fn gates_with_alike_or_long_names_keep_apart() {
    side_by_side(async |ns| {
        let names =
            ["a".to_owned(), "a-haproxy".to_owned(), "l".repeat(252) + "1", "l".repeat(252) + "2"];
        let answer = |name: &str| config(&format!("{}-{}", name.len(), &name[name.len() - 1..]));
        for name in &names {
            ns.apply(pruning(renamed(name, gate(&answer(name))))).await;
        }
        let mut secrets = Vec::new();
        for name in &names {
            let gate = ns.gate_is(name, "Ready", true, "Promoted").await;
            let secret = ns.get(SECRET, gate.text("/status/inventory/0/name")).await;
            assert_eq!(secret.file("haproxy.cfg"), answer(name));
            ns.event_about("ConfigGate", name, "Promoted").await;
            secrets.push(secret);
        }
        for index in [0, 2] {
            ns.delete(GATE, &names[index]).await;
            ns.gone(SECRET, secrets[index].name()).await;
            ns.assert_untouched(&secrets[index + 1]).await;
        }
    });
}

#[test]
fn a_gate_never_overwrites_its_own_input() {
    side_by_side(async |ns| {
        let keys = json!({"haproxy.cfg": config("own"), "precious": "kept"});
        ns.apply(opaque_secret(RUNTIME_SECRET, keys)).await;
        let file = |name| json!({"name": name, "secret": {"name": RUNTIME_SECRET}});
        let adopting =
            |files| merged(gate_of_files(files), json!({"spec": {"target": {"adopt": true}}}));
        ns.apply(adopting(json!([file("haproxy.cfg")]))).await;
        let message = ns.stalled("edge", "TargetConflict").await.message();
        assert!(message.contains("is also an input of this gate"), "{message}");

        ns.apply(adopting(json!([file("haproxy.cfg"), file("precious")]))).await;
        assert_eq!(ns.promoted("edge", "own").await.file("precious"), "kept");
    });
}

#[test]
fn gates_in_a_circle_and_an_instance_that_refers_to_the_target_overwrite_nothing() {
    side_by_side(async |ns| {
        for name in ["a", "b"] {
            ns.apply(opaque_secret(name, json!({"haproxy.cfg": config(name), "x": "kept"}))).await;
        }
        let certificate = Certificate::generate();
        ns.apply(certificate.secret()).await;
        let before = ns.list(SECRET).await;
        let adopting = |name| json!({"spec": {"target": {"adopt": true, "secretName": name}}});
        let reading = |name, input| {
            let files = json!([{"name": "haproxy.cfg", "secret": {"name": input}}]);
            merged(renamed(name, gate_of_files(files)), adopting(name))
        };
        ns.apply(merged(reading("a", "b"), suspended(true))).await;
        ns.apply(reading("b", "a")).await;
        ns.apply(reading("a", "b")).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        let mut of_instance = merged(gate(""), adopting("site-tls"));
        of_instance["spec"]["source"] = json!({"instance": {"name": "edge"}});
        ns.apply(of_instance).await;

        for name in ["a", "b", "edge"] {
            let message = ns.stalled(name, "TargetConflict").await.message();
            assert!(message.contains("is also an input of this gate"), "{message}");
        }
        for secret in &before {
            ns.assert_untouched(secret).await;
        }
    });
}

#[test]
fn a_former_target_that_has_become_an_input_is_not_pruned() {
    side_by_side(async |ns| {
        ns.apply(pruning(gate(&config("first")))).await;
        let former = ns.promoted("edge", "first").await;
        let files = json!([{"name": "haproxy.cfg", "secret": {"name": RUNTIME_SECRET}}]);
        let spec = json!({"source": {"files": files}, "target": {"secretName": "next"}});
        ns.patch(GATE, "edge", json!({"spec": spec})).await;
        ns.gate_is("edge", "Ready", true, "Promoted").await;
        assert_eq!(ns.get(SECRET, "next").await.file("haproxy.cfg"), config("first"));
        ns.delete(GATE, "edge").await;
        ns.gone(SECRET, "next").await;
        ns.assert_untouched(&former).await;
    });
}

#[test]
fn a_promotion_drops_no_key_that_a_variable_reads() {
    side_by_side(async |ns| {
        ns.apply(opaque_secret(RUNTIME_SECRET, json!({"token": "kept"}))).await;
        let before = ns.get(SECRET, RUNTIME_SECRET).await;
        let source = json!({"secretKeyRef": {"name": RUNTIME_SECRET, "key": "token"}});
        let check = json!({"env": [{"name": "TOKEN", "valueFrom": source}]});
        let spec = json!({"target": {"adopt": true}, "check": check});
        ns.apply(merged(gate(&config("new")), json!({"spec": spec}))).await;
        let message = ns.stalled("edge", "TargetConflict").await.message();
        assert!(message.contains("has the key token that check.env reads"), "{message}");
        ns.assert_untouched(&before).await;
    });
}
