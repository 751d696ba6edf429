//! The tools that people write with, and the writes that are never refused.

use std::fs;

use super::support::*;

#[test]
fn the_label_decides_between_nothing_a_warning_and_a_refusal() {
    side_by_side(async |ns| {
        with_fragments(ns, IMAGE).await;
        let broken = cfg("m-base", &broken_config());
        apply(ns, &broken)
            .await
            .refuses(&["gate edge: ConfigMap m-base: cfg:9: ", "no-such-keyword"]);
        assert_eq!(ns.get(CONFIG_MAP, "m-base").await["data"]["cfg"], config("base"));
        apply(ns, &config_map("unrelated", json!({"cfg": broken_config()}))).await.says_nothing();

        for (label, value, warning) in [
            (ON_APPLY_LABEL, Some("warn"), "no-such-keyword"),
            (BYPASS_LABEL, Some("x"), ""),
            (ON_APPLY_LABEL, None, ""),
        ] {
            ns.label(BYPASS_LABEL, None).await;
            ns.label(label, value).await;
            eventually("the API server to see the label", PATIENCE, async || {
                let Told(ran) = dry_run(ns, &broken).await;
                let is_as_expected =
                    ran.errors.contains(warning) && ran.errors.is_empty() == warning.is_empty();
                (ran.code == Some(0) && is_as_expected).then_some(()).ok_or(ran.errors)
            })
            .await;
        }
        ns.standby_jobs_have(&[]).await;
    });
}

#[test]
fn helm_upgrade_with_a_typo_fails_and_leaves_the_config_map() {
    side_by_side(async |ns| {
        let chart = tempfile::tempdir().unwrap();
        fs::create_dir(chart.path().join("templates")).unwrap();
        let write =
            |name: &str, it: Value| fs::write(chart.path().join(name), it.to_string()).unwrap();
        write("Chart.yaml", json!({"apiVersion": "v2", "name": "lb", "version": "1.0.0"}));
        write("templates/workload.yaml", workload(IMAGE, &["lb"]));
        let upgrade = async |config: String| {
            write("templates/config.yaml", haproxy_cfg("lb", &config));
            Told(
                run(&format!(
                    "helm -n {} upgrade --install lb {}",
                    ns.name,
                    chart.path().display()
                ))
                .await,
            )
        };
        upgrade(config("first")).await.admits();
        ns.apply(GUARD).await;
        standing_by(ns, IMAGE).await;
        upgrade(broken_config())
            .await
            .refuses(&["ConfigMap lb: haproxy.cfg:9: ", "no-such-keyword"]);
        assert_eq!(ns.get(CONFIG_MAP, "lb").await["data"]["haproxy.cfg"], config("first"));
        upgrade(config("second")).await.admits();
    });
}

#[test]
fn an_image_that_cannot_read_the_config_is_refused_unless_it_is_forced() {
    side_by_side(async |ns| {
        let new_config = haproxy_cfg("lb", &(config("a") + NEW_KEYWORD));
        ns.apply(&new_config).await;
        ns.apply(workload(IMAGE, &["lb"])).await;
        ns.apply(GUARD).await;
        standing_by(ns, IMAGE).await;

        let older = workload(OLD_IMAGE, &["lb"]);
        let jobs = ns.record(JOB).await;
        dry_run(ns, &forced("dry", older.clone()))
            .await
            .warns(&[NOT_CHECKED, "a dry run starts none"]);
        assert!(jobs.created().is_empty());
        assert!(ns.list(EVENT).await.iter().all(|event| event["reason"] != "Forced"));

        // On a busy node, the first write may give up before the new image's Pod runs.
        let set_image = format!("set image deployment/lb lb={OLD_IMAGE}");
        let first = kubectl(ns, &set_image, &Value::Null).await;
        if first.0.errors.contains("it took over") {
            ns.apply(forced("back", workload(IMAGE, &["lb"]))).await;
            ns.standby(OLD_IMAGE).await;
        }
        kubectl(ns, &set_image, &Value::Null).await.refuses(&["'guid'", "HAProxy 2.6"]);

        apply(ns, &forced("downgrade", older)).await.warns(&["'guid'"]);
        let event = ns.event_about("Deployment", "lb", "Forced").await;
        assert!(event.text("/message").contains("haproxy-preflight.dev/force"), "{event:?}");
        ns.gate_is("edge", "Degraded", true, "RestartUnsafe").await;
        for words in [
            "scale deployment/lb --replicas=0",
            "rollout restart deployment/lb",
            "label deployment/lb a=b",
        ] {
            kubectl(ns, words, &Value::Null).await.says_nothing();
        }
        ns.standby(OLD_IMAGE).await;
        apply(ns, &haproxy_cfg("lb", &config("a"))).await.says_nothing();
        ns.standby_jobs_have(&[OLD_IMAGE]).await;

        // Each value forces one write.
        apply(ns, &forced("1", new_config)).await.warns(&["'guid'"]);
        apply(ns, &forced("1", haproxy_cfg("lb", &broken_config())))
            .await
            .refuses(&["no-such-keyword"]);
    });
}

#[test]
fn a_team_gets_a_real_check_beside_the_operator() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE.replace("replicas: 1", "replicas: 0")).await;
        ns.label(MODE_LABEL, Some("enforce")).await;
        let _operator = ns.start_operator().await;
        standing_by(ns, IMAGE).await;
        for words in [
            "create role team --verb=get,create,patch --resource=backends.config.haproxy.com",
            "create rolebinding team --role=team --user=team",
        ] {
            kubectl(ns, words, &Value::Null).await.says_nothing();
        }
        let as_team = async |object: Value| {
            kubectl(ns, "apply --server-side --dry-run=server --as=team -f -", &object).await
        };
        as_team(selected(BACKEND, "shop", broken_balance()))
            .await
            .refuses(&["Backend shop", "balance"]);
        as_team(selected(BACKEND, "shop", json!({}))).await.says_nothing();
        let unselected = json!({"metadata": {"labels": {"proxy": "other"}}});
        as_team(merged(selected(BACKEND, "shop", broken_balance()), unselected))
            .await
            .says_nothing();

        let parameters = json!({"spec": {"configuration": {"global": {"additionalParameters": "maxconn 5\nssl-default-bind-options no-such-option"}}}});
        kubectl(ns, "patch instance edge --type=merge --patch-file=/dev/stdin", &parameters)
            .await
            .refuses(&["Instance edge"]);
        let listen = json!({"binds": [{"name": "a", "port": 81}]});
        dry_run(ns, &selected(LISTEN, "in", merged(listen, broken_balance())))
            .await
            .refuses(&["Listen in"]);
        let resolver = json!({"nameservers": [{"name": "a", "address": "192.0.2.1", "port": 53}], "timeouts": {"retry": "9999h"}});
        dry_run(ns, &selected(RESOLVER, "dns", resolver)).await.refuses(&["Resolver dns"]);

        kubectl(ns, "patch backend site --type=merge --patch-file=/dev/stdin", &answering("again"))
            .await
            .says_nothing();
        ns.in_service("haproxy.cfg", "again").await;
    });
}

#[test]
fn finalizers_and_our_own_writes_are_never_refused() {
    side_by_side(async |ns| {
        // The first gate's Secret is a fragment that the second, older HAProxy can't read.
        ns.apply(haproxy_cfg("lb", &config("a"))).await;
        ns.apply(gate_of_files(json!([{"name": "haproxy.cfg", "configMap": {"name": "lb"}}])))
            .await;
        let chained =
            gate_of_files(json!([{"name": "haproxy.cfg", "secret": {"name": RUNTIME_SECRET}}]));
        ns.apply(renamed("older", on_image(OLD_IMAGE, chained))).await;
        standing_by(ns, OLD_IMAGE).await;
        ns.standby(IMAGE).await;
        let held = json!({"metadata": {"finalizers": ["example.com/held"]}});
        apply(ns, &merged(haproxy_cfg("lb", &(config("a") + NEW_KEYWORD)), held))
            .await
            .says_nothing();
        ns.promoted("edge", "guid").await;

        kubectl(ns, "delete configmap lb --wait=false", &Value::Null)
            .await
            .warns(&["ConfigMap lb", "does not exist"]);
        apply(ns, &haproxy_cfg("lb", &broken_config())).await.admits();
        ns.gone(CONFIG_MAP, "lb").await;
    });
}

#[test]
fn a_stateful_set_and_a_daemon_set_get_a_verdict_too() {
    side_by_side(async |ns| {
        let verdicts_on = async |kind: &str| {
            let ns = &ns.neighbour(&kind[..1].to_lowercase()).await;
            let reading = |config_maps: &[&str]| {
                // The mounts stay the same, so one standby serves for every command line.
                let mut object = merged(workload(IMAGE, &["lb", "typo"]), json!({"kind": kind}));
                let command = "/spec/template/spec/containers/0/command";
                let reading_only = workload(IMAGE, config_maps).pointer(command).cloned();
                *object.pointer_mut(command).expect("a command") = reading_only.expect("a command");
                if kind == "DaemonSet" {
                    object["spec"].as_object_mut().expect("a spec").remove("replicas");
                }
                object
            };
            ns.apply(haproxy_cfg("lb", &config("a"))).await;
            ns.apply(haproxy_cfg("typo", "backend b\n  no-such-keyword\n")).await;
            ns.apply(reading(&["lb"])).await;
            ns.apply(GUARD.replace("Deployment", kind)).await;
            standing_by(ns, IMAGE).await;
            apply(ns, &haproxy_cfg("lb", &broken_config())).await.refuses(&["no-such-keyword"]);
            dry_run(ns, &reading(&["lb", "typo"])).await.warns(&["no-such-keyword"]);
        };
        tokio::join!(verdicts_on("StatefulSet"), verdicts_on("DaemonSet"));
    });
}
