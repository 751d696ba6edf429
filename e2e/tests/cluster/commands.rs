//! `validate`, `status` and `audit`, through kubectl.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::program::{Ran, run, run_with_input, start};
use haproxy_preflight_e2e::side_by_side;
use serde_json::json;

/// HAProxy 3.0 knows this global keyword, and 2.6 does not.
const ONLY_NEW: &str = "tune.h2.fe.max-concurrent-streams 50";

#[test]
fn validate_answers_for_each_image_and_changes_nothing() {
    side_by_side(async |ns| {
        ns.preflight("validate --instance edge").await.failed_for("Instance edge does not exist");
        ns.apply(INSTANCE_EXAMPLE).await;
        let global = json!({"additionalParameters": ONLY_NEW});
        let stored = ns
            .patch(INSTANCE, "edge", json!({"spec": {"configuration": {"global": global}}}))
            .await;

        let both = format!("validate --instance edge --image {OLD_IMAGE} --image {IMAGE} -o json");
        let checks = &ns.preflight(&both).await.gave(1, &[]).json()["checks"];
        assert_eq!([&checks[0]["checkedWith"], &checks[0]["verdict"]], [OLD_IMAGE, "Invalid"]);
        assert_eq!([&checks[1]["checkedWith"], &checks[1]["verdict"]], [IMAGE, "Valid"]);

        let changes = INSTANCE_EXAMPLE
            .replace("defaultBackend: {name: site}", "defaultBackend: {name: typo}");
        let line = format!("kubectl preflight validate --instance edge -f - -n {}", ns.name);
        run_with_input(&line, &changes).await.gave(1, &["typo", "Frontend web", "--> ", IMAGE]);
        ns.preflight("validate --instance edge --without backend/site").await.gave(1, &["site"]);
        let unpullable = format!("validate --instance edge --image {MISSING_IMAGE}");
        ns.preflight(&unpullable).await.gave(3, &["ImagePullFailed"]);

        assert_eq!(ns.list(VALIDATION).await, []);
        assert_eq!(ns.get(INSTANCE, "edge").await, stored);
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn validate_takes_config_maps_and_secrets_and_tells_an_old_fault_from_a_new_one() {
    side_by_side(async |ns| {
        let files = json!([
            {"name": "haproxy.cfg", "fragments": {"matchLabels": {"proxy": "edge"}}},
            {"name": "site.pem", "secret": {"name": "site-tls", "keys": ["tls.crt", "tls.key"]}},
        ]);
        let tls = "  bind :8443 ssl crt /usr/local/etc/haproxy/site.pem\n";
        ns.apply(fragment("base", json!({"cfg": config("base") + tls}))).await;
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(merged(gate_of_files(files), suspended(true))).await;
        let line = format!("kubectl preflight validate --gate edge -f - -n {}", ns.name);
        let validate = async |objects| run_with_input(&line, &format!("{objects}")).await;
        let (secrets, validations) = (ns.record(SECRET).await, ns.record(VALIDATION).await);

        let renewed = Certificate::generate();
        let unrelated = opaque_secret("database", json!({"password": "walnut"}));
        let passed = validate(json!([renewed.secret(), unrelated])).await.gave(0, &["Valid"]);
        assert!(passed.errors.contains("Secret database is left out"), "{passed:?}");
        let mismatched = Certificate { key: Certificate::generate().key, ..renewed };
        validate(mismatched.secret()).await.gave(1, &["Secret site-tls"]);

        ns.apply(fragment("old", json!({"cfg": "backend old\n  old-typo\n"}))).await;
        let new = fragment("new", json!({"cfg": "backend new\n  new-typo\n"}));
        let refused = validate(new).await.gave(1, &["old-typo", "new-typo"]);
        let marked = Vec::from_iter(refused.out.lines().filter(|it| it.contains("already there")));
        assert!(marked.len() == 1 && marked[0].contains("old-typo"), "{}", refused.out);

        assert!(secrets.versions().iter().all(|it| it.file("password").is_empty()));
        assert!(!format!("{:?}", validations.versions()).contains("PRIVATE KEY"));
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

        ns.preflight("validate --instance edge --timeout 1s")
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
        ns.preflight("status")
            .await
            .gave(0, &["Ready", "Revision: 1", "no difference", "checked with haproxy:3.0"]);
        ns.preflight("status typo").await.failed_for("no ConfigGate named typo");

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
        let screen = ns.preflight("status edge").await.gave(1, &held);
        assert!(screen.out.lines().count() <= 40, "{}", screen.out);
        let document = ns.preflight("status edge -o json").await.gave(1, &[]);
        assert!(document.json()["gates"][0]["heldSince"].is_string());
        run("kubectl preflight status -A").await.gave(1, &[&ns.name]);

        // After an edit by hand, the source map calls this file public. With no revision, it stays.
        ns.patch(GATE, "edge", json!({"spec": {"revisionLimit": 0}})).await;
        ns.wait(GATE, "edge", "have no revision", |it| it.items("/status/revisions").is_empty())
            .await;
        ns.patch(SECRET, secret.name(), json!({"stringData": {"note.txt": "walnut"}})).await;
        let edited =
            ns.preflight("status edge -o yaml").await.gave(1, &["is not as this gate wrote it"]);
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
        ns.preflight("audit").await.failed_for("no ConfigGate or Instance in namespace");
        // Without the gate's variable, this config is invalid on any image.
        let config = format!("global\n  {ONLY_NEW}\n{}  bind \":${{PORT}}\"\n", config("good"));
        let mut first = gate(&config);
        first["spec"]["check"]["env"] = json!([{"name": "PORT", "value": "8081"}]);
        ns.apply(&first).await;
        let secret = ns.promoted("edge", "good").await;
        ns.apply(on_image(OLD_IMAGE, first)).await;
        ns.stalled("edge", "InvalidConfig").await;

        ns.preflight("audit")
            .await
            .gave(0, &["ConfigGate/edge   haproxy:3.0   Valid", "1 valid, 0 invalid"]);
        let other = ns.preflight(&format!("audit --image {OLD_IMAGE} -o json")).await;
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
        ns.preflight("audit").await.gave(0, &["Instance/edge   haproxy:3.0   Valid"]);

        // With no gate to stop it, a typo reaches the Secret.
        ns.patch(FRONTEND, "web", default_backend("typo")).await;
        ns.in_service("haproxy.cfg", "typo").await;
        ns.preflight("audit").await.gave(1, &["Invalid", "Frontend web", "typo"]);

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
        ns.preflight("audit").await.gave(0, &["ConfigGate/edge   haproxy:3.0   Valid", "1 valid"]);
        ns.stalled("edge", "InvalidConfig").await;
        let screen = ns.preflight("status edge").await;
        for shown in ["-  default_backend site", "+  default_backend typo", "+++ fresh/env"] {
            assert!(screen.out.contains(shown), "{}", screen.out);
        }
        assert!(!screen.out.contains("walnut") && !screen.out.contains("peanut"), "{}", screen.out);
    });
}
