//! Host names and Secrets that only the cluster has.

use serde_json::{Value, json};

use crate::check_support::{config, folder, haproxies};

const LOG: &str = "log logs.team.svc.cluster.invalid:514 local0";
const SERVER: &str = "backend a\n server s shop.team.svc.cluster.invalid:80";

fn codes(report: &Value) -> String {
    let all = report["findings"].as_array().unwrap().iter();
    Vec::from_iter(all.map(|it| it["code"].as_str().unwrap_or("haproxy"))).join(" ")
}

#[test]
fn an_unresolved_name_hides_no_fault_and_no_lint() {
    for haproxy in haproxies() {
        for (rules, flags, exit, expected) in [
            (LOG.to_owned(), "", 3, "unresolved-name"),
            (format!("{LOG}\ndefault_backend shpo"), "", 1, "haproxy unresolved-name"),
            (format!("bind :8080\n{SERVER}"), "", 3, "unresolved-name duplicate-bind"),
            (format!("bind :8080\n{SERVER}"), "--strict", 1, "duplicate-bind unresolved-name"),
            (
                format!("{LOG}\n{SERVER} check addr probe.invalid"),
                "--stub-names --strict",
                0,
                "stubbed-names",
            ),
            (
                "log \"${LOGS}:514\" local0".into(),
                "--stub-names -e LOGS=logs.invalid",
                0,
                "stubbed-names",
            ),
            (format!("{LOG}\ndefault_backend shpo"), "--stub-names", 1, "haproxy stubbed-names"),
        ] {
            let flags = Vec::from_iter(flags.split_whitespace().chain(["-o", "json"]));
            let ran = haproxy.check(folder(&[("haproxy.cfg", config(&rules))]).path(), &flags);
            assert_eq!(
                (ran.code, codes(&ran.json()).as_str()),
                (exit, expected),
                "{}: {ran:#?}",
                haproxy.branch
            );
        }
    }
}

fn gate(config: &str, pod: Value) -> Value {
    let source = json!({"files": [{"name": "haproxy.cfg", "inline": config}]});
    let spec = json!({"mode": "Direct", "source": source, "check": {"pod": pod}});
    json!({"apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate", "metadata": {"name": "edge", "namespace": "team"}, "spec": spec})
}

#[test]
fn a_name_that_matches_no_service_of_the_manifests_is_pointed_out() {
    let Some(haproxy) = haproxies().pop() else { return };
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "shop", "namespace": "team"}});
    for (host, is_unknown) in [
        ("shop", false),
        ("shop.team.svc", false),
        ("example.invalid", false),
        ("shpo", true),
        ("shpo.team", true),
        ("shop.other.svc.cluster.local", true),
    ] {
        let gate = gate(&config(&format!("backend a\n server s {host}:80")), json!({}));
        let ran = haproxy.check(
            folder(&[("a.json", json!([gate, service]).to_string())]).path(),
            &["--stub-names", "-o", "json"],
        );
        assert_eq!(
            (ran.code, codes(&ran.json()).contains("unknown-service")),
            (0, is_unknown),
            "{ran:#?}"
        );
        assert!(ran.stdout.contains(&format!("must resolve in the cluster: {host}")), "{ran:#?}");
    }
}

#[test]
fn a_stub_stands_in_for_every_kind_of_file_in_a_mounted_secret() {
    let rules = "bind :8443 ssl crt /s/site.pem ca-file /s/clients crl-file /s/revoked verify optional tls-ticket-keys /s/tickets\n\
        bind :8444 ssl crt /one/tls-combined.pem\n errorfile 503 /s/sorry\n\
        http-request deny if { src -f /s/blocked } || { path,map(/s/routes) -m found }\n\
        http-request set-var(txn.ok) http_auth_bearer,jwt_verify(ES256,/s/public)\n\
        http-request return status 200 content-type text/plain file /s/page";
    let config = format!("global\n ssl-dh-param-file /s/dh\n{}", config(rules));
    let pod = json!({
        "volumes": [{"name": "s", "secret": {"secretName": "absent"}}],
        "volumeMounts": [{"name": "s", "mountPath": "/s"}, {"name": "s", "mountPath": "/one/tls-combined.pem", "subPath": "all"}],
    });
    for haproxy in haproxies() {
        let ran = haproxy.check(
            folder(&[("a.json", gate(&config, pod.clone()).to_string())]).path(),
            &["--stub-secrets", "--strict"],
        );
        assert_eq!(ran.code, 0, "{}: {ran:#?}", haproxy.branch);
    }
}
