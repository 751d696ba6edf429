//! Mode `Guard`, the other ways to check a workload, and a Service that goes away.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::program::run;
use haproxy_preflight_e2e::side_by_side;
use serde_json::json;

#[test]
fn a_guard_follows_a_charts_config_map_and_writes_nothing() {
    side_by_side(async |ns| {
        // As in haproxytech's chart, one file is mounted, and the image's own stay beside it.
        let mount =
            json!({"name": "config", "mountPath": "/etc/haproxy/haproxy.cfg", "subPath": "lb.cfg"});
        let command = ["haproxy", "-db", "-f", "/etc/haproxy/haproxy.cfg"];
        let container =
            json!({"name": "lb", "image": NEW_IMAGE, "command": command, "volumeMounts": [mount]});
        let volumes = json!([{"name": "config", "configMap": {"name": "lb"}}]);
        ns.apply(deployment("lb", 0, json!({"containers": [container], "volumes": volumes}))).await;
        let good = config("ok") + "  errorfile 503 /etc/haproxy/errors/503.http\n";
        ns.apply(config_map("lb", json!({"lb.cfg": broken_config()}))).await;
        run(&format!("haproxy-preflight audit -n {} --workloads", ns.name))
            .await
            .gave(1, &["Deployment/lb", "no-such-keyword"]);

        let source = json!({"workload": {"kind": "Deployment", "name": "lb"}});
        let metadata = json!({"name": "lb"});
        ns.apply(json!({"apiVersion": GATE.api_version, "kind": GATE.name, "metadata": metadata, "spec": {"mode": "Guard", "source": source}})).await;
        let gate = ns.gate_is("lb", "Degraded", true, "RestartUnsafe").await;
        assert!(gate.message().starts_with("ConfigMap lb: lb.cfg:9: "), "{}", gate.message());

        ns.apply(config_map("lb", json!({"lb.cfg": good}))).await;
        assert!(ns.gate_is("lb", "Ready", true, "Valid").await.condition("Degraded").is_none());
        assert_eq!(ns.validate("by-hand", json!({"source": source})).await.outcome().0, "Valid");
        run(&format!("haproxy-preflight audit -n {} --workloads", ns.name))
            .await
            .gave(0, &["ConfigGate/lb", "1 valid"]);
        run(&format!("haproxy-preflight status -n {}", ns.name)).await.gave(0, &["Guard"]);

        ns.delete(CONFIG_MAP, "lb").await;
        assert!(ns.stalled("lb", "SourceNotFound").await.is("Degraded", true, "RestartUnsafe"));
        ns.nothing_left().await;
        assert!(ns.list(SECRET).await.is_empty());
    });
}

#[test]
fn without_a_workload_the_gate_names_its_path_and_its_configs() {
    side_by_side(async |ns| {
        let main = config("ok") + "  default_backend more\n";
        let more = "backend more\n  acl bad src -f /etc/lb/deny.lst\n";
        let files = [("main.cfg", &*main), ("more.cfg", more), ("deny.lst", "192.0.2.1\n")];
        let gate =
            gate_of_files(json!(files.map(|(name, text)| json!({"name": name, "inline": text}))));
        let check = json!({"mountPath": "/etc/lb", "configFiles": ["main.cfg", "more.cfg"]});
        ns.apply(merged(gate, json!({"spec": {"check": check}}))).await;
        ns.gate_is("edge", "Ready", true, "Promoted").await;
        ns.patch(GATE, "edge", json!({"spec": {"check": {"mountPath": "/etc/other"}}})).await;
        let message = ns.stalled("edge", "InvalidConfig").await.message();
        assert!(
            message.contains("more.cfg:2") && message.contains("at /etc/other/deny.lst"),
            "{message}"
        );
    });
}

#[test]
fn a_deleted_service_makes_a_restart_unsafe_and_stops_a_rollback() {
    side_by_side(async |ns| {
        let spec = json!({"ports": [{"port": 80}]});
        ns.apply(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "api"}, "spec": spec})).await;
        let naming = gate(&(config("naming") + "backend api\n  server one api:80\n"));
        ns.apply(&naming).await;
        ns.promoted("edge", "naming").await;

        ns.delete(Kind::new("v1", "Service"), "api").await;
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
        ns.apply(gate(&config("plain"))).await;
        let plain = ns.promoted("edge", "plain").await;
        ns.apply(&naming).await;
        ns.gate_is("edge", "Ready", false, "NameNotResolved").await;
        ns.assert_untouched(&plain).await;
        ns.delete(GATE, "edge").await;
    });
}

#[test]
fn an_acme_section_passes_if_the_pod_can_write_its_key() {
    side_by_side(async |ns| {
        let acme =
            "global\n  expose-experimental-directives\nacme a\n  directory https://127.0.0.1:1/\n";
        ns.apply(config_map("lb", json!({"haproxy.cfg": acme.to_owned() + &config("ok")}))).await;
        for (name, is_read_only, verdict) in
            [("writable", false, "Valid"), ("read-only", true, "Invalid")]
        {
            let container = json!({
                "name": "lb", "image": NEW_IMAGE, "workingDir": "/tmp",
                "securityContext": {"readOnlyRootFilesystem": is_read_only},
                "volumeMounts": [{"name": "config", "mountPath": "/usr/local/etc/haproxy"}],
            });
            let volumes = json!([{"name": "config", "configMap": {"name": "lb"}}]);
            ns.apply(deployment(name, 0, json!({"containers": [container], "volumes": volumes})))
                .await;
            let source = json!({"workload": {"kind": "Deployment", "name": name}});
            let ended = ns.validate(name, json!({"source": source})).await;
            assert_eq!(ended.outcome().0, verdict, "{}", ended.message());
        }
    });
}
