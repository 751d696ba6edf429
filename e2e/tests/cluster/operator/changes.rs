//! Good, bad and slow changes of the config.

use super::support::*;

/// Makes each check of the Instance run until it is released.
async fn load_waiting_script(ns: &Namespace) {
    // A certificate is the one way to put a file of any content into the Secret.
    let slow = json!({
        "additionalCertificates": [{"name": "slow", "value": WAITING_SCRIPT}],
        "additionalParameters": "lua-load /usr/local/etc/haproxy/slow.crt",
    });
    edit_instance(ns, global(slow)).await;
}

#[test]
fn a_bufsize_that_crashes_haproxy_is_refused_until_reverted() {
    side_by_side(async |ns| {
        gated(ns, json!({"rolloutOnConfigChange": true})).await;
        let (secret, set) =
            (ns.get(SECRET, RUNTIME_SECRET).await, ns.get(STATEFUL_SET, SET_NAME).await);

        edit_instance(ns, global(json!({"tune": {"bufsize": 32768}}))).await;
        refused(ns, "tune.bufsize").await;
        ns.assert_untouched(&secret).await;
        assert_eq!(ns.get(STATEFUL_SET, SET_NAME).await["spec"], set["spec"]);
        let table = shell("kubectl -n $NS get configgates", &[("NS", &ns.name)]).await;
        assert!(table.contains("InvalidConfig") && table.contains("tune.bufsize"), "{table}");

        edit_instance(ns, global(json!({"tune": null}))).await;
        assert_eq!(admitted(ns, "hello").await.version(), secret.version());
        active(ns, BACKEND, "site").await;
    });
}

#[test]
fn the_culprit_and_those_it_holds_back_show_it_until_the_fix() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        break_backend(ns).await;
        refused(ns, "Backend site").await;
        shows(ns, BACKEND, "site", BROKEN).await;
        assert_eq!(ns.get(FRONTEND, "web").await.phase(), "Active");

        let binds = json!([{"name": "web", "port": 8081}]);
        ns.patch(FRONTEND, "web", json!({"spec": {"binds": binds}})).await;
        shows(ns, FRONTEND, "web", "Backend site blocks").await;

        ns.patch(BACKEND, "site", json!({"spec": {"balance": {"algorithm": "leastconn"}}})).await;
        assert!(admitted(ns, "leastconn").await.file("haproxy.cfg").contains(":8081"));
        active(ns, BACKEND, "site").await;
        active(ns, FRONTEND, "web").await;
        assert!(ns.get(GATE, "edge").await.items("/status/findings").is_empty());

        // A culprit also loses its error when the Instance no longer selects it.
        ns.apply(selected(BACKEND, "extra", broken_balance())).await;
        shows(ns, BACKEND, "extra", BROKEN).await;
        ns.patch(BACKEND, "extra", json!({"metadata": {"labels": null}})).await;
        admitted(ns, "leastconn").await;
        ns.wait(BACKEND, "extra", "lose its error", |backend| backend.phase() != "Error").await;
    });
}

#[test]
fn a_slow_check_completes_without_the_operators_backoff() {
    side_by_side(async |ns| {
        let operator = gated(ns, json!({})).await;
        let jobs = ns.record(JOB).await;
        load_waiting_script(ns).await;
        shows(ns, INSTANCE, "edge", "being checked").await;
        ns.gate_is("edge", "Ready", false, "Checking").await;
        exhaust_backoff(ns, &operator).await;

        ns.release_checks().await;
        admitted(ns, "lua-load").await;
        assert_eq!(jobs.created().len(), 1);
    });
}

#[test]
fn the_operators_bytes_decide_where_ours_differ() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.gate_is("edge", "RenderMatches", true, "RenderMatches").await;

        // The operator drops the second line. We keep it, and HAProxy refuses it.
        let lines = "maxconn 77\nprofiling.tasks nonsense";
        edit_instance(ns, global(json!({"additionalParameters": lines}))).await;
        let secret = admitted(ns, "maxconn 77").await;
        let gate = ns.gate_is("edge", "RenderMatches", false, "RenderDiffers").await;
        assert!(gate.condition("RenderMatches").unwrap().text("/message").contains("haproxy.cfg"));

        break_backend(ns).await;
        let gate = refused(ns, BROKEN).await;
        assert!(!gate["status"]["findings"].to_string().contains("'profiling.tasks'"), "{gate:?}");
        shows(ns, BACKEND, "site", BROKEN).await;
        ns.assert_untouched(&secret).await;
        mend_backend(ns).await;
        admitted(ns, "maxconn 77").await;
    });
}

#[test]
fn a_hung_check_is_cancelled_when_a_fix_supersedes_it() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.nothing_left().await;
        load_waiting_script(ns).await;
        ns.check_is_running().await;
        shows(ns, INSTANCE, "edge", "being checked").await;

        let fix = json!({"additionalCertificates": null, "additionalParameters": "maxconn 77"});
        edit_instance(ns, global(fix)).await;
        admitted(ns, "maxconn 77").await;
        // The hung check is never released, so only a cancellation frees its slot.
        ns.nothing_left().await;
    });
}
