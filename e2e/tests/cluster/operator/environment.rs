//! The check has what the serving pod has. Each config here is valid only with its variable.

use super::support::*;

#[test]
fn the_wrapper_image_is_checked_with_the_env_file() {
    side_by_side(async |ns| {
        let env = json!({"ENV_FILE": "/usr/local/etc/haproxy/env"});
        example(ns, json!({"image": wrapper_image(), "replicas": 1, "env": env})).await;
        ns.apply(listen_with_variable(9000, "SAMPLE", "src")).await;
        set_header(ns, "%[${SAMPLE}]").await;
        enforce(ns).await;
        serves(ns, "hello").await;

        ns.patch(BACKEND, "site", answering("reloaded")).await;
        serves(ns, "reloaded").await;
        let secret = admitted(ns, "reloaded").await;

        ns.apply(listen_with_variable(9000, "SAMPLE", "hunter2")).await;
        let gate = refused(ns, "unknown fetch method").await;
        assert!(!gate.to_string().contains("hunter2"), "{gate:?}");
        ns.assert_untouched(&secret).await;
        assert_eq!(
            ns.get(POD, FIRST_POD).await["status"]["containerStatuses"][0]["restartCount"],
            0
        );
    });
}

#[test]
fn bind_address_comes_from_host_ips() {
    side_by_side(async |ns| {
        example(ns, json!({"network": {"hostIPs": {"node": "192.0.2.7"}}})).await;
        set_header(ns, "%[ipv4(${BIND_ADDRESS})]").await;
        let jobs = ns.record(JOB).await;
        enforce(ns).await;
        assert_eq!(jobs.created().len(), 1, "Secret and StatefulSet share one check");

        edit_instance(ns, json!({"network": {"hostIPs": null}})).await;
        refused(ns, "ipv4").await;
    });
}
