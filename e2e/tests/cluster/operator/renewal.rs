//! A renewed certificate must reach the pods, although the operator watches no Secrets.

use std::time::Duration;

use super::support::*;

async fn holds(ns: &Namespace, certificate: &Certificate) -> Object {
    ns.in_service("site.crt", &certificate.chain).await;
    admitted(ns, "hello").await
}

/// Renews the certificate in `home` three times, the second time with a wrong key. Returns the
/// last certificate.
async fn renew(ns: &Namespace, home: &Namespace) -> Certificate {
    let renewed = Certificate::generate();
    home.apply(renewed.secret()).await;
    let good = holds(ns, &renewed).await;

    home.apply(Certificate { key: renewed.key, ..Certificate::generate() }.secret()).await;
    refused(ns, "site.crt").await;
    ns.assert_untouched(&good).await;

    let last = Certificate::generate();
    home.apply(last.secret()).await;
    holds(ns, &last).await;
    last
}

#[test]
fn a_renewal_reaches_the_pods_and_a_broken_one_does_not() {
    side_by_side(async |ns| {
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        enforce(ns).await;
        ns.wait(POD, FIRST_POD, "run", |pod| pod.phase() == "Running").await;

        let last = renew(ns, ns).await;
        let read = "kubectl -n $NS exec edge-haproxy-0 -- cat /usr/local/etc/haproxy/site.crt";
        // By itself, the kubelet takes a minute or more.
        eventually("the pod to have the certificate", Duration::from_secs(30), async || {
            let file = shell(read, &[("NS", &ns.name)]).await;
            if file.contains(last.chain.trim()) { Ok(()) } else { Err("another".to_owned()) }
        })
        .await;
    });
}

#[test]
fn a_renewal_arrives_from_a_namespace_that_we_may_not_read() {
    side_by_side(async |ns| {
        let vault = ns.neighbour("vault").await;
        vault.apply(Certificate::generate().secret()).await;
        example(ns, json!({})).await;
        ns.patch(FRONTEND, "web", serving_tls_from(&vault.name)).await;
        enforce(ns).await;
        ns.gate_is("edge", "RenderMatches", false, "SourceForbidden").await;

        renew(ns, &vault).await;
    });
}
