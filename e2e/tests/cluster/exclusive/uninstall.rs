//! Uninstalling, as the docs say.

use crate::operator::support::*;

#[test]
fn uninstalling_leaves_the_operator_working_and_every_secret_in_place() {
    alone(async |ns, cluster| {
        let operator = gated(ns, json!({})).await;
        let direct = ns.neighbour("direct").await;
        direct.apply(pruning(gate(&config("direct")))).await;
        let kept = direct.promoted("edge", "direct").await;
        let uid = ns.get(SECRET, RUNTIME_SECRET).await["metadata"]["uid"].clone();
        break_backend(ns).await;
        shows(ns, BACKEND, "site", BROKEN).await;
        exhaust_backoff(ns, &operator).await;

        let uninstalled = async {
            shell(&documented("install.md", "Uninstall"), &[]).await;
            let all =
                "kubectl get crd,namespace,clusterrole,validatingwebhookconfiguration -o name";
            let left = shell(all, &[]).await;
            assert!(!left.contains("haproxy-preflight"), "{left}");
            direct.assert_untouched(&kept).await;
            written(ns, BROKEN).await;
            active(ns, BACKEND, "site").await;
            ns.patch(BACKEND, "site", answering("alone")).await;
            assert_eq!(written(ns, "alone").await["metadata"]["uid"], uid);
        };
        with_clean_up(uninstalled, cluster.install("manifests", cluster.controller_image())).await;
    });
}
