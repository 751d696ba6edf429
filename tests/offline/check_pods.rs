//! `check` on workloads: their command line and mounts, with a gate and without one.

use std::fs::File;

use serde_json::{Value, json};

use crate::check_support::{Haproxy, Ran, config, folder, haproxies, preflight, run};

fn deployment(container: Value, volumes: Value) -> Value {
    let mut pod = json!({"containers": [container], "volumes": volumes});
    pod["containers"][0]["name"] = "proxy".into();
    pod["containers"][0]["image"] = "haproxy:3.0".into();
    let spec = json!({"template": {"spec": pod}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "edge"}, "spec": spec})
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn gate(main: &str) -> Value {
    let files = json!([{"name": "haproxy.cfg", "inline": main}, {"name": "deny.lst", "inline": "192.0.2.1\n"}]);
    let check = json!({"workload": {"kind": "Deployment", "name": "edge"}, "strict": true});
    let spec = json!({"mode": "Direct", "source": {"files": files}, "check": check});
    let metadata = json!({"name": "edge"});
    json!({"apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate", "metadata": metadata, "spec": spec})
}

fn check(haproxy: &Haproxy, objects: &[Value]) -> Ran {
    haproxy.check(folder(&[("all.json", json!(objects).to_string())]).path(), &[])
}

#[track_caller]
fn assert_gave(ran: &Ran, code: i32, text: &str) {
    assert!(ran.code == code && ran.says(text), "not {code} with {text:?}: {ran:#?}");
}

#[test]
fn a_gate_is_checked_with_the_command_line_and_the_mounts_of_its_workload() {
    let whole = json!({"secretName": "edge-haproxy-config"});
    let only = |key| json!({"secretName": "edge-haproxy-config", "items": [{"key": key, "path": "haproxy.cfg"}]});
    let denying = |folder| config(&format!(" http-request deny if {{ src -f {folder}/deny.lst }}"));
    let (lb, main) = ("/etc/lb", ["-f", "/etc/lb/haproxy.cfg", "-f", "/etc/teams"]);
    for haproxy in haproxies() {
        for (main_config, secret, teams, code, text) in [
            (denying(lb), &whole, "", 0, "Valid"),
            (config(" default_backend shop"), &whole, "backend shop\n", 0, "Valid"),
            (
                denying("/usr/local/etc/haproxy"),
                &whole,
                "",
                1,
                "The pod has deny.lst at /etc/lb/deny.lst",
            ),
            (denying(lb), &only("haproxy.cfg"), "", 1, "the pod doesn't mount it"),
            (config(""), &only("other.cfg"), "", 1, "mounts the key other.cfg"),
            (config(""), &whole, "backend shop\n balance typo\n", 1, "ConfigMap teams"),
            (config(""), &whole, "frontend shop\n bind :8080\n", 1, "8080"),
            (
                config(""),
                &json!({"secretName": "other"}),
                "",
                0,
                "does not mount Secret edge-haproxy-config",
            ),
        ] {
            let mounts = json!([{"name": "config", "mountPath": lb}, {"name": "teams", "mountPath": "/etc/teams"}]);
            let volumes = json!([{"name": "config", "secret": secret}, {"name": "teams", "configMap": {"name": "teams"}}]);
            let objects = [
                gate(&main_config),
                deployment(json!({"args": main, "volumeMounts": mounts}), volumes),
                config_map("teams", json!({"shop.cfg": teams, "README": "not a config"})),
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "other"}}),
            ];
            assert_gave(&check(&haproxy, &objects), code, text);
        }
    }
}

#[test]
fn a_password_in_any_of_the_pods_files_stays_hidden() {
    let users = "userlist staff\n user ann insecure-password otter4711 'unclosed\n";
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "users"}, "stringData": {"users": users}});
    for haproxy in haproxies() {
        for source in
            [json!({"secret": {"name": "users"}}), json!({"configMap": {"name": "users"}})]
        {
            let sources = json!([{"configMap": {"name": "main"}}, source]);
            let container = json!({"args": ["-C", "/lb", "--", "main", "users"], "volumeMounts": [{"name": "all", "mountPath": "/lb"}]});
            let objects = [
                deployment(container, json!([{"name": "all", "projected": {"sources": sources}}])),
                config_map("main", json!({"main": config("")})),
                config_map("users", json!({"users": users})),
                secret.clone(),
            ];
            let ran = check(&haproxy, &objects);
            assert_gave(&ran, 1, "unmatched quote");
            assert!(!format!("{ran:?}").contains("otter"), "{ran:#?}");
        }
    }
}

#[test]
fn a_charts_output_on_standard_input_needs_no_gate_and_gives_the_line() {
    let mount = json!({"name": "config", "mountPath": "/usr/local/etc/haproxy/haproxy.cfg", "subPath": "lb.cfg"});
    let workload = deployment(
        json!({"volumeMounts": [mount]}),
        json!([{"name": "config", "configMap": {"name": "lb"}}]),
    );
    let text = config(" default_backend absent").replace('\n', "\n    ");
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: lb}\ndata:\n  lb.cfg: |";
    let chart = folder(&[("out", format!("{head}\n    {text}\n---\n{workload}\n"))]);
    for haproxy in haproxies() {
        let mut command = preflight(chart.path());
        command.args(["-f", "-", "--haproxy"]).arg(&haproxy.program);
        assert_gave(
            &run(command.stdin(File::open(chart.path().join("out")).unwrap())),
            1,
            "<stdin>:13",
        );
    }
}

#[test]
fn a_config_that_an_init_container_writes_is_only_a_warning_beside_a_checked_one() {
    let mounts = json!([{"name": "data", "mountPath": "/usr/local/etc/haproxy"}]);
    let mut workload =
        deployment(json!({"volumeMounts": mounts}), json!([{"name": "data", "emptyDir": {}}]));
    workload["spec"]["template"]["spec"]["initContainers"] =
        json!([{"name": "setup", "volumeMounts": mounts}]);
    let mut other = gate(&config(""));
    other["spec"]["check"] = json!({});
    for haproxy in haproxies() {
        let cause = "the init container setup may write /usr/local/etc/haproxy/haproxy.cfg";
        assert_gave(&check(&haproxy, std::slice::from_ref(&workload)), 3, cause);
        assert_gave(&check(&haproxy, &[workload.clone(), other.clone()]), 0, cause);
    }
}

#[test]
fn a_folder_is_checked_as_haproxy_would_be_started_on_it() {
    let files = folder(&[
        ("lb/main", config(" default_backend shop\n acl bad src -f /etc/lb/lists/deny")),
        ("lb/lists/deny", "192.0.2.1\n".into()),
        ("lb/shop.cfg", "backend shop\n".into()),
        ("parts/1.cfg", config("")),
        ("parts/2.cfg", "backend a\n balance typo\n".into()),
        ("elsewhere/more/other.cfg", "backend c\n typo\n".into()),
        ("plain/haproxy.cfg", config("")),
        ("plain/more/other.cfg", "backend b\n".into()),
    ]);
    for haproxy in haproxies() {
        for (args, code, text) in [
            ("-f lb --mount-path /etc/lb --config main --config shop.cfg", 0, "Valid"),
            ("-f lb --mount-path /etc/lb --config main", 1, "lb/shop.cfg is not checked"),
            ("-f lb/main --mount-path /etc/lb", 1, "lb/main:8"),
            ("-f parts", 1, "parts/2.cfg:2"),
            ("-f plain", 0, "plain/more/other.cfg is not checked"),
            ("-f plain/haproxy.cfg -f plain/more", 0, "plain/haproxy.cfg + plain/more"),
            ("-f plain/haproxy.cfg -f plain/more/other.cfg", 1, "no listener"),
            (
                "-f plain/haproxy.cfg -f elsewhere/more -f plain/more",
                1,
                "elsewhere/more/other.cfg:2",
            ),
            ("-f lb --config absent.cfg", 2, "absent.cfg: No such file"),
            ("-f lb -f parts --config main", 2, "give that folder alone"),
        ] {
            let mut command = preflight(files.path());
            assert_gave(
                &run(command.args(args.split(' ')).arg("--haproxy").arg(&haproxy.program)),
                code,
                text,
            );
        }
    }
}

#[test]
fn what_cannot_be_mirrored_never_makes_a_gates_own_files_go_unchecked() {
    let script = |text: &str| json!({"command": ["sh", "-c", text]});
    let fallback = "checked at /usr/local/etc/haproxy, and not as Deployment edge has them";
    for haproxy in haproxies() {
        for container in [
            script(
                "envsubst </lb/haproxy.cfg >/run/h/a.cfg; exec haproxy -f /run/h/a.cfg -f /lb/deny.lst",
            ),
            script(
                "echo 'backend z' >/run/h/z.cfg; exec haproxy -f /lb/haproxy.cfg -f /run/h/z.cfg",
            ),
            json!({"command": ["/start"]}),
            json!({"image": "example.invalid/own:1"}),
        ] {
            let mut workload = deployment(
                container.clone(),
                json!([
                    {"name": "config", "secret": {"secretName": "edge-haproxy-config"}}, {"name": "run", "emptyDir": {}},
                ]),
            );
            let own = &mut workload["spec"]["template"]["spec"]["containers"][0];
            own["volumeMounts"] = json!([{"name": "config", "mountPath": "/lb"}, {"name": "run", "mountPath": "/run/h"}]);
            own["image"] = container.get("image").unwrap_or(&own["image"]).clone();
            assert_gave(&check(&haproxy, &[gate(&config("")), workload.clone()]), 0, fallback);
            assert_gave(&check(&haproxy, &[gate(&config(" bogus")), workload]), 1, "bogus");
        }
    }
}

#[test]
fn a_discovered_workload_is_refused_only_if_its_pod_would_not_start() {
    let file =
        |field: &str, key| json!({"name": "config", "mountPath": "/lb/haproxy.cfg", field: key});
    let (whole, data) = (
        json!({"name": "config", "mountPath": "/lb"}),
        json!({"name": "data", "mountPath": "/data"}),
    );
    let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": "a"}});
    let (scratch, secret) = (
        json!({"name": "data", "emptyDir": {}}),
        json!({"name": "data", "secret": {"secretName": "absent"}}),
    );
    for haproxy in haproxies() {
        for (mount, volume, configs, code, text) in [
            (file("subPathExpr", "$(KEY)"), &scratch, "/lb/haproxy.cfg", 1, "bogus"),
            (file("subPath", "typo"), &scratch, "/lb/haproxy.cfg", 1, "subPath typo"),
            (whole.clone(), &scratch, "/lb/good /data/absent.cfg", 1, "/data/absent.cfg"),
            (whole.clone(), &claim, "/lb/tls", 3, "only the cluster has"),
            (whole.clone(), &secret, "/data/haproxy.cfg", 3, "no stub can stand in"),
        ] {
            let args: Vec<_> = ["--"].into_iter().chain(configs.split(' ')).collect();
            let container = json!({"args": args, "env": [{"name": "KEY", "value": "bad"}], "volumeMounts": [mount, data]});
            let files = json!({"good": config(""), "bad": config(" bogus"), "tls": config(" bind :8443 ssl crt /data/a.pem")});
            let objects = json!([
                deployment(
                    container,
                    json!([{"name": "config", "configMap": {"name": "lb"}}, volume])
                ),
                config_map("lb", files),
            ]);
            let manifests = folder(&[("all.json", objects.to_string())]);
            assert_gave(&haproxy.check(manifests.path(), &["--stub-secrets"]), code, text);
        }
    }
}

#[test]
fn no_haproxy_among_the_manifests_is_passed_over_in_silence() {
    let mut other = gate(&config(""));
    other["spec"]["check"] = json!({});
    let pod = json!({"containers": [{"name": "a", "image": "haproxy"}]});
    for haproxy in haproxies() {
        for (object, text) in [
            (
                deployment(json!({"env": [{"name": "PORT", "value": 80}]}), json!([])),
                "no verdict for Deployment",
            ),
            (
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "lb"}, "spec": pod}),
                "Pod lb is not checked",
            ),
        ] {
            assert_gave(&check(&haproxy, &[other.clone(), object]), 0, text);
        }
    }
}
