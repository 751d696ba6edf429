//! Planted secrets, which HAProxy echoes, appear nowhere.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Replica, with_replicas};
use serde_json::json;

#[test]
fn nothing_secret_is_said_at_any_log_level() {
    with_replicas(async |ns| {
        let replica = Replica::tracing(ns).await;
        let key = Certificate::generate().key;
        let planted = json!({
            "address": "Walrus5521:Ferret8810",
            "haproxy.cfg": config("a") + "  Gecko3307 Ibis9172\n",
            "office.lst": "Lemur6643\n",
            "key": key,
        });
        ns.apply(opaque_secret("planted", planted)).await;
        let from_secret = |name: &str, key: &str| json!({"name": name, "secret": {"name": "planted", "keys": [key]}});
        let inline = |more: &str| json!({"name": "haproxy.cfg", "inline": config("a") + more});
        let env = json!([{"name": "API", "valueFrom": {"secretKeyRef": {"name": "planted", "key": "address"}}}]);
        let jobs = ns.record(JOB).await;
        let gates = [
            ("variable", json!([inline("backend api\n  server one \"${API}\"\n")])),
            ("config", json!([from_secret("haproxy.cfg", "haproxy.cfg")])),
            (
                "pattern",
                json!([
                    inline("  acl a src -f /usr/local/etc/haproxy/a.lst\n"),
                    from_secret("a.lst", "office.lst")
                ]),
            ),
            ("pasted", json!([inline(&key)])),
            ("password", json!([inline("  stats auth admin:Otter'Newt4418\n")])),
        ];
        for (name, files) in &gates {
            let changes = json!({"metadata": {"name": name}, "spec": {"check": {"env": env}}});
            ns.apply(merged(gate_of_files(files.clone()), changes)).await;
        }
        for (name, _) in &gates {
            ns.stalled(name, "InvalidConfig").await;
            ns.event_about("ConfigGate", name, "InvalidConfig").await;
        }
        ns.nothing_left().await;
        let mut said =
            ns.statuses_and_events().await + &replica.log() + &format!("{:?}", jobs.created());
        said.extend(ns.list(VALIDATION).await.iter().map(|validation| validation.to_string()));
        said += &replica.metrics().await;

        for expected in ["server api/one", "staged a candidate", "haproxy_preflight_checks_total"] {
            assert!(said.contains(expected), "{expected} is missing, so this proves nothing");
        }
        let words = ["Walrus5521", "Ferret8810", "Gecko3307", "Ibis9172", "Lemur6643", "Newt4418"];
        for secret in words.into_iter().chain(key.lines().filter(|line| !line.starts_with('-'))) {
            assert_eq!(said.lines().find(|line| line.contains(secret)), None, "{secret}");
        }
    });
}

#[test]
fn a_value_that_the_kubelet_or_the_runtime_quotes_is_not_repeated() {
    with_replicas(async |ns| {
        let replica = Replica::tracing(ns).await;
        let planted = json!({"nul": "Heron7731\u{0}Mole", "path": "/Stoat2204/Vole"});
        ns.apply(opaque_secret("planted", planted)).await;
        let env = |key| json!([{"name": "V", "valueFrom": {"secretKeyRef": {"name": "planted", "key": key}}}]);
        let pod = json!({
            "volumes": [{"name": "scratch", "emptyDir": {}}],
            "volumeMounts": [{"name": "scratch", "mountPath": "/scratch", "subPathExpr": "$(V)"}],
        });
        for (name, pod) in [("nul", json!({})), ("path", pod)] {
            let check = json!({"env": env(name), "pod": pod});
            ns.apply(merged(renamed(name, gate(&config("a"))), json!({"spec": {"check": check}})))
                .await;
            ns.event_about("ConfigGate", name, "ContainerConfigError").await;
        }
        let mut said = replica.log();
        for kind in [GATE, VALIDATION, EVENT] {
            let ours = ns.list(kind).await.into_iter().filter(|it| it["source"]["host"].is_null());
            said.extend(ours.map(|object| object.to_string() + "\n"));
        }
        for secret in ["Heron7731", "Mole", "Stoat2204", "Vole"] {
            assert_eq!(said.lines().find(|line| line.contains(secret)), None, "{secret}");
        }
        for name in ["nul", "path"] {
            ns.delete(GATE, name).await;
        }
    });
}
