//! The Pod that answers, and what one question leaves to the next.

use super::support::*;

fn script(lua: &str) -> Value {
    config_map("script", json!({"first.lua": lua}))
}

async fn with_script(ns: &Namespace) -> Object {
    ns.apply(script("")).await;
    let config = format!("global\n  lua-load {CONFIG_DIR}/first.lua\n{}", config("a"));
    let files = json!([{"name": "haproxy.cfg", "inline": config}, {"name": "first.lua", "configMap": {"name": "script"}}]);
    let env = json!([
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "token", "key": "value"}}},
        {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        {"name": "BOTH", "value": "$(TOKEN)@$(IP)"},
    ]);
    ns.apply(opaque_secret("token", json!({"value": "Zq81hunter2"}))).await;
    ns.apply(merged(gate_of_files(files), json!({"spec": {"check": {"env": env}}}))).await;
    standing_by(ns, IMAGE).await
}

#[test]
fn a_standby_needs_no_shell_is_restricted_and_promotes_nothing() {
    side_by_side(async |ns| {
        ns.label("pod-security.kubernetes.io/enforce", Some("restricted")).await;
        let pod = with_fragments(ns, BARE_IMAGE).await;
        assert!(pod["spec"]["containers"][0]["ports"].is_null());
        assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
        let spec = &ns.standby_jobs_have(&[BARE_IMAGE]).await[0]["spec"];
        assert_eq!([&spec["activeDeadlineSeconds"], &spec["ttlSecondsAfterFinished"]], [3600, 60]);

        let (jobs, secrets, checks) =
            (ns.record(JOB).await, ns.record(SECRET).await, ns.record(VALIDATION).await);
        dry_run(ns, &cfg("m-base", &broken_config())).await.refuses(&["no-such-keyword"]);
        dry_run(ns, &cfg("m-base", &config("next"))).await.says_nothing();
        assert_eq!([jobs.created().len(), secrets.created().len(), checks.created().len()], [0; 3]);
        apply(ns, &cfg("m-base", &config("next"))).await.says_nothing();
        ns.promoted("edge", "next").await;
        assert_eq!(jobs.created().len(), 1);

        ns.patch(GATE, "edge", json!({"spec": {"check": {"image": MISSING_IMAGE}}})).await;
        ns.standby_jobs_have(&[MISSING_IMAGE]).await;
        apply(ns, &cfg("m-base", &broken_config())).await.warns(&[NOT_CHECKED]);
        ns.delete(GATE, "edge").await;
        ns.standby_jobs_have(&[]).await;
    });
}

#[test]
fn a_question_has_a_checks_variables_and_nothing_of_the_one_before() {
    side_by_side(async |ns| {
        let pod = with_script(ns).await;
        assert!(!pod.to_string().contains("hunter2"));
        let variables = "assert(os.getenv('BOTH') == os.getenv('TOKEN') .. '@' .. os.getenv('IP'))\n\
            assert(#os.getenv('TOKEN') == 11 and os.getenv('IP'):find('[.:]'))";
        dry_run(ns, &script(variables)).await.says_nothing();
        let told = dry_run(ns, &script("error(os.getenv('TOKEN'))")).await;
        assert!(!told.0.errors.contains("hunter2"), "{told:?}");
        told.warns(&["first.lua"]);

        let litter = format!(
            "io.open('{CONFIG_DIR}/left', 'w'):close() io.open('/dev/shm/left', 'w'):close()\n\
             assert(os.execute('(while :; do : >{CONFIG_DIR}/left; done) >/dev/null 2>&1 &'))"
        );
        dry_run(ns, &script(&litter)).await.says_nothing();
        let search = format!(
            "os.execute('sleep 0.1') assert(not io.open('{CONFIG_DIR}/left') and not io.open('/dev/shm/left'))\n\
             assert(not io.open('/haproxy-preflight-helper/haproxy-preflight', 'a'))\n\
             for line in io.lines('/proc/net/tcp') do assert(not line:find(' 0A ')) end"
        );
        dry_run(ns, &script(&search)).await.says_nothing();
    });
}

#[test]
fn a_hung_question_does_not_block_the_next() {
    side_by_side(async |ns| {
        let pod = with_script(ns).await;
        let hanging =
            script(&format!("io.open('{CONFIG_DIR}/hangs', 'w'):close() os.execute('sleep 600')"));
        let next = async {
            let look = format!("exec {} -c check -- test -e {CONFIG_DIR}/hangs", pod.name());
            eventually("the question to hang", PATIENCE, async || {
                let Told(ran) = kubectl(ns, &look, &Value::Null).await;
                (ran.code == Some(0)).then_some(()).ok_or(ran.errors)
            })
            .await;
            dry_run(ns, &script("this is no Lua")).await.refuses(&["ConfigMap script"]);
        };
        let (hung, ()) = tokio::join!(dry_run(ns, &hanging), next);
        hung.warns(&[NOT_CHECKED, "kept another check waiting"]);
    });
}

#[test]
fn the_controller_may_exec_in_no_other_pod() {
    side_by_side(async |ns| {
        let container = json!({"name": "a", "image": IMAGE, "command": ["sleep", "60"]});
        let spec = json!({"containers": [container], "terminationGracePeriodSeconds": 0});
        ns.apply(
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "other"}, "spec": spec}),
        )
        .await;
        ns.wait(POD, "other", "run", |pod| pod.phase() == "Running").await;
        let words =
            format!("exec other --as=system:serviceaccount:{CONTROLLER}:{CONTROLLER} -- true");
        let Told(ran) = kubectl(ns, &words, &Value::Null).await;
        assert!(ran.errors.contains("may exec only in its standby Pods"), "{ran:?}");
    });
}
