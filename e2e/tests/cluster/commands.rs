//! `validate`, `status` and `audit`, through kubectl.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::program::{Ran, run, run_with_input, start};
use haproxy_preflight_e2e::{Namespace, side_by_side};
use serde_json::json;

/// HAProxy 3.0 knows this global keyword, and 2.6 does not.
const ONLY_NEW: &str = "tune.h2.fe.max-concurrent-streams 50";

async fn preflight(ns: &Namespace, words: &str) -> Ran {
    let ran = run(&format!("kubectl preflight -n {} {words}", ns.name)).await;
    assert!(!format!("{}{}", ran.out, ran.errors).contains('\x1b'), "colour in a pipe: {ran:?}");
    ran
}

#[test]
fn validate_answers_for_each_image_and_changes_nothing() {
    side_by_side(async |ns| {
        preflight(ns, "validate --instance edge").await.gave(2, &[]);
        ns.apply(INSTANCE_EXAMPLE).await;
        let global = json!({"additionalParameters": ONLY_NEW});
        let stored = ns
            .patch(INSTANCE, "edge", json!({"spec": {"configuration": {"global": global}}}))
            .await;

        let both = format!("validate --instance edge --image {OLD_IMAGE} --image {IMAGE} -o json");
        let checks = &preflight(ns, &both).await.gave(1, &[]).json()["checks"];
        assert_eq!([&checks[0]["checkedWith"], &checks[0]["verdict"]], [OLD_IMAGE, "Invalid"]);
        assert_eq!([&checks[1]["checkedWith"], &checks[1]["verdict"]], [IMAGE, "Valid"]);

        let changes = INSTANCE_EXAMPLE
            .replace("defaultBackend: {name: site}", "defaultBackend: {name: typo}");
        let line = format!("kubectl preflight validate --instance edge -f - -n {}", ns.name);
        run_with_input(&line, &changes).await.gave(1, &["typo", "Frontend web", "--> ", IMAGE]);
        preflight(ns, "validate --instance edge --without backend/site").await.gave(1, &["site"]);
        let unpullable = format!("validate --instance edge --image {MISSING_IMAGE}");
        preflight(ns, &unpullable).await.gave(3, &["ImagePullFailed"]);

        assert_eq!(ns.list(VALIDATION).await, []);
        assert_eq!(ns.get(INSTANCE, "edge").await, stored);
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn validate_cleans_up_on_ctrl_c_and_on_its_timeout() {
    side_by_side(async |ns| {
        // The gate is suspended. `validate` copies its volume, whose script keeps a check running.
        ns.apply(INSTANCE_EXAMPLE).await;
        let global = json!({"additionalParameters": "lua-load /etc/hold/hold.lua"});
        ns.patch(INSTANCE, "edge", json!({"spec": {"configuration": {"global": global}}})).await;
        ns.apply(config_map("hold", json!({"hold.lua": WAITING_SCRIPT}))).await;
        ns.apply(format!("{GATE_EXAMPLE}  suspend: true\n")).await;
        let pod = json!({
            "volumes": [{"name": "hold", "configMap": {"name": "hold"}}],
            "volumeMounts": [{"name": "hold", "mountPath": "/etc/hold"}],
        });
        ns.patch(GATE, "edge", json!({"spec": {"check": {"pod": pod}}})).await;

        let child =
            start(&format!("haproxy-preflight validate --instance edge -n {}", ns.name), "").await;
        ns.check_is_running().await;
        run(&format!("kill -INT {}", child.id().unwrap())).await.gave(0, &[]);
        assert_eq!(Ran::of(child).await.gave(3, &[]).errors, "error: interrupted\n");
        assert_eq!(ns.list(VALIDATION).await, []);

        preflight(ns, "validate --instance edge --timeout 1s")
            .await
            .gave(3, &["no verdict within 1s"]);
        assert_eq!(ns.list(VALIDATION).await, []);
    });
}

#[test]
fn status_says_why_a_change_is_not_live_and_shows_no_secret() {
    side_by_side(async |ns| {
        let files = json!([
            {"name": "haproxy.cfg", "configMap": {"name": "main"}},
            {"name": "hosts.map", "secret": {"name": "hosts"}},
            {"name": "note.txt", "inline": "public\n"},
        ]);
        let inputs = async |config: String, word: &str| {
            let config = format!("userlist staff\n  user ann insecure-password {word}\n{config}");
            ns.apply(config_map("main", json!({"haproxy.cfg": config}))).await;
            ns.apply(opaque_secret("hosts", json!({"hosts.map": format!("host {word}\n")}))).await;
        };
        inputs(config("good"), "walnut").await;
        ns.apply(gate_of_files(files)).await;
        let secret = ns.promoted("edge", "good").await;
        preflight(ns, "status")
            .await
            .gave(0, &["Live", "no difference", "checked with haproxy:3.0"]);
        preflight(ns, "status typo").await.gave(2, &[]);

        inputs(broken_config(), "peanut").await;
        ns.stalled("edge", "InvalidConfig").await;
        let held = [
            "Refused",
            "Held:",
            "Culprit:  ConfigMap main",
            "+  no-such-keyword",
            "+<redacted>",
            "History",
        ];
        let screen = preflight(ns, "status edge").await.gave(1, &held);
        assert!(screen.out.lines().count() <= 40, "{}", screen.out);
        let document = preflight(ns, "status edge -o json").await.gave(1, &[]);
        assert!(document.json()["gates"][0]["heldSince"].is_string());
        run("kubectl preflight status -A").await.gave(1, &[&ns.name]);

        // After an edit by hand, the source map calls this file public.
        ns.patch(SECRET, secret.name(), json!({"stringData": {"note.txt": "walnut"}})).await;
        let edited =
            preflight(ns, "status edge -o yaml").await.gave(1, &["is not as this gate wrote it"]);
        for ran in [screen, document, edited] {
            assert!(
                !["walnut", "peanut"].iter().any(|word| format!("{ran:?}").contains(word)),
                "{ran:?}"
            );
        }
    });
}

#[test]
fn audit_checks_what_a_gate_runs_and_not_what_it_holds() {
    side_by_side(async |ns| {
        preflight(ns, "audit").await.gave(2, &[]);
        // Without the gate's variable, this config is invalid on any image.
        let config = format!("global\n  {ONLY_NEW}\n{}  bind \":${{PORT}}\"\n", config("good"));
        let mut first = gate(&config);
        first["spec"]["check"]["env"] = json!([{"name": "PORT", "value": "8081"}]);
        ns.apply(&first).await;
        let secret = ns.promoted("edge", "good").await;
        ns.apply(on_image(OLD_IMAGE, first)).await;
        ns.stalled("edge", "InvalidConfig").await;

        preflight(ns, "audit")
            .await
            .gave(0, &["ConfigGate/edge   haproxy:3.0   Valid", "1 valid, 0 invalid"]);
        let other = preflight(ns, &format!("audit --image {OLD_IMAGE} -o json")).await;
        let finding =
            &other.gave(1, &["max-concurrent-streams"]).json()["checks"][0]["findings"][0];
        assert_eq!(
            (&finding["culprit"]["kind"], &finding["line"]),
            (&json!("ConfigGate"), &json!(2))
        );
        ns.assert_untouched(&secret).await;
        assert!(ns.list(VALIDATION).await.iter().all(|it| it["spec"]["running"].is_null()));
    });
}

#[test]
fn audit_and_status_beside_the_operator() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(opaque_secret("api", json!({"token": "walnut"}))).await;
        // The operator's pod gets variables from the Instance, its init container and a Secret.
        let network = json!({"hostIPs": {"node": "127.0.0.1"}});
        ns.patch(
            INSTANCE,
            "edge",
            json!({"spec": {"env": {"INNER": "127.0.0.2"}, "network": network}}),
        )
        .await;
        let token = json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}});
        let listen = json!({
            "binds": [
                {"name": "outer", "address": "${BIND_ADDRESS}", "port": 8081},
                {"name": "inner", "address": "${INNER}", "port": 8081},
            ],
            "httpRequest": {"setHeader": [{"name": "X-Token", "value": {"env": token}}]},
        });
        ns.apply(selected(LISTEN, "api", listen)).await;
        let _operator = ns.start_operator().await;
        ns.wait(INSTANCE, "edge", "run", |instance| instance.phase() == "Running").await;
        preflight(ns, "audit").await.gave(0, &["Instance/edge   haproxy:3.0   Valid"]);

        // With no gate to stop it, a typo reaches the Secret.
        ns.patch(FRONTEND, "web", default_backend("typo")).await;
        ns.wait(SECRET, RUNTIME_SECRET, "hold the typo", |it| {
            it.file("haproxy.cfg").contains("typo")
        })
        .await;
        preflight(ns, "audit").await.gave(1, &["Invalid", "Frontend web", "typo"]);

        ns.patch(FRONTEND, "web", default_backend("site")).await;
        ns.wait(SECRET, RUNTIME_SECRET, "lose the typo", |it| {
            !it.file("haproxy.cfg").contains("typo")
        })
        .await;
        ns.label(MODE_LABEL, Some("enforce")).await;
        ns.gate_is("edge", "Ready", true, "Admitted").await;
        ns.patch(FRONTEND, "web", default_backend("typo")).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.patch(SECRET, "api", json!({"stringData": {"token": "peanut"}})).await;
        preflight(ns, "audit").await.gave(0, &["ConfigGate/edge   haproxy:3.0   Valid", "1 valid"]);
        ns.stalled("edge", "InvalidConfig").await;
        let screen = preflight(ns, "status edge").await;
        for shown in ["-  default_backend site", "+  default_backend typo", "+++ fresh/env"] {
            assert!(screen.out.contains(shown), "{}", screen.out);
        }
        assert!(!screen.out.contains("walnut") && !screen.out.contains("peanut"), "{}", screen.out);
    });
}
