//! A check has what the serving pod has, so it refuses nothing that would run.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;
use serde_json::{Value, json};

/// A workload that never runs HAProxy, because the gate needs only its template.
fn workload(kind: &str, container: Value, pod: Value) -> Value {
    let container = merged(json!({"name": "haproxy", "image": IMAGE}), container);
    let labels = json!({"app": "proxy"});
    let template = json!({"metadata": {"labels": labels}, "spec": merged(json!({"containers": [container]}), pod)});
    let idle = match kind {
        "DaemonSet" => {
            json!({"template": {"spec": {"initContainers": [{"name": "never", "image": MISSING_IMAGE}]}}})
        }
        _ => json!({"replicas": 0}),
    };
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "proxy"},
        "spec": merged(json!({"selector": {"matchLabels": labels}, "template": template}), idle),
    })
}

fn mirroring(kind: &str, mut gate: Value) -> Value {
    gate["spec"]["check"] = json!({"workload": {"kind": kind, "name": "proxy"}});
    gate
}

#[test]
fn env_volumes_and_user_come_from_the_workload_and_are_watched() {
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        side_by_side(async |ns| {
            let certificate = Certificate::generate();
            ns.apply(opaque_secret(
                "tls",
                json!({"site.pem": certificate.chain.clone() + &certificate.key}),
            ))
            .await;
            ns.apply(opaque_secret("ports", json!({"PORT": "8443"}))).await;
            ns.apply(config_map("hosts", json!({"host": "127.0.0.1"}))).await;
            let container = json!({
                "envFrom": [{"prefix": "TLS_", "secretRef": {"name": "ports"}}],
                "env": [
                    {"name": "HOST", "valueFrom": {"configMapKeyRef": {"name": "hosts", "key": "host"}}},
                    {"name": "ADDRESS", "value": "$(HOST):$(TLS_PORT)"},
                ],
                "volumeMounts": [
                    {"name": "config", "mountPath": "/usr/local/etc/haproxy"},
                    {"name": "tls", "mountPath": "/etc/tls"},
                ],
            });
            let pod = json!({
                "securityContext": {"runAsUser": 1234, "fsGroup": 4321},
                "volumes": [
                    {"name": "config", "secret": {"secretName": RUNTIME_SECRET}},
                    {"name": "tls", "secret": {"secretName": "tls", "defaultMode": 0o440}},
                ],
            });
            ns.apply(workload(kind, container, pod)).await;
            let jobs = ns.record(JOB).await;
            let needy = config("needy") + "  bind \"${ADDRESS}\" ssl crt /etc/tls/site.pem\n";
            ns.apply(mirroring(kind, gate(&needy))).await;
            let good = ns.promoted("edge", "needy").await;
            let template = &jobs.created()[0]["spec"]["template"];
            assert_eq!(template["spec"]["securityContext"]["runAsUser"], 1234);
            assert!(template["metadata"]["labels"]["app"].is_null());

            ns.apply(opaque_secret("tls", json!({"site.pem": certificate.chain}))).await;
            assert!(ns.stalled("edge", "InvalidConfig").await.message().contains("site.pem"));
            ns.assert_untouched(&good).await;
        });
    }
}

#[test]
fn peers_get_the_pods_name_and_a_program_its_master() {
    side_by_side(async |ns| {
        ns.apply(workload("StatefulSet", json!({}), json!({}))).await;
        let peers = "global\n  zero-warning\npeers mesh\n  peer proxy-0 127.0.0.1:1024\n";
        let table = "backend table\n  stick-table type ip size 1k peers mesh\n";
        let program = "program idle\n  command /bin/sleep 1000\n";
        ns.apply(mirroring(
            "StatefulSet",
            gate(&[peers, &config("meshed"), table, program].concat()),
        ))
        .await;
        ns.promoted("edge", "meshed").await;
    });
}

#[test]
fn a_name_that_does_not_resolve_yet_passes_once_it_does() {
    side_by_side(async |ns| {
        let gate = gate(&(config("named") + "backend api\n  server one release:80\n"));
        ns.apply(merged(gate, json!({"spec": {"retryInterval": "2s"}}))).await;
        let waiting = ns.gate_is("edge", "Ready", false, "NameNotResolved").await;
        assert!(waiting.message().contains("release") && waiting.condition("Stalled").is_none());
        ns.release_checks().await;
        ns.promoted("edge", "named").await;
    });
}

#[test]
fn a_trial_start_catches_what_only_a_start_shows() {
    side_by_side(async |ns| {
        let socket =
            format!("global\n  stats socket /run/haproxy/admin.sock\n{}", config("started"));
        let trial = |pod| {
            merged(gate(&socket), json!({"spec": {"check": {"trialStart": true, "pod": pod}}}))
        };
        ns.apply(trial(json!({}))).await;
        assert!(
            ns.stalled("edge", "InvalidConfig").await.message().contains("/run/haproxy/admin.sock")
        );

        ns.apply(trial(json!({
            "volumes": [{"name": "run", "emptyDir": {}}],
            "volumeMounts": [{"name": "run", "mountPath": "/run/haproxy"}],
        })))
        .await;
        ns.promoted("edge", "started").await;
    });
}

#[test]
fn a_projected_config_directory_has_the_candidate_beside_its_other_sources() {
    side_by_side(async |ns| {
        ns.apply(config_map(
            "maps",
            json!({"hosts.lst": "example.com\n", "haproxy.cfg": config("decoy")}),
        ))
        .await;
        // Of two sources for one file, the kubelet takes the last.
        let sources =
            json!([{"configMap": {"name": "maps"}}, {"secret": {"name": RUNTIME_SECRET}}]);
        let container = json!({
            "workingDir": "/usr/local/etc/haproxy",
            "volumeMounts": [{"name": "all", "mountPath": "/usr/local/etc/haproxy/"}],
        });
        ns.apply(workload(
            "Deployment",
            container,
            json!({"volumes": [{"name": "all", "projected": {"sources": sources}}]}),
        ))
        .await;
        let relative = config("relative") + "  acl known hdr(host) -f hosts.lst\n";
        ns.apply(mirroring("Deployment", gate(&relative))).await;
        ns.promoted("edge", "relative").await;
        ns.apply(mirroring("Deployment", gate(&broken_config()))).await;
        assert!(ns.stalled("edge", "InvalidConfig").await.message().contains("no-such-keyword"));
    });
}

#[test]
fn a_workload_that_moves_to_an_image_which_refuses_what_runs_is_degraded() {
    side_by_side(async |ns| {
        ns.apply(workload("Deployment", json!({}), json!({}))).await;
        let only_new = format!("global\n  ocsp-update.mode off\n{}", config("new"));
        ns.apply(mirroring("Deployment", gate(&only_new))).await;
        ns.promoted("edge", "new").await;
        ns.apply(workload("Deployment", json!({"image": OLD_IMAGE}), json!({}))).await;
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
    });
}
