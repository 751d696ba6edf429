//! The webhook's certificate, and its wait for a verdict.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use crate::operator::support::*;

const HOST: &str = "haproxy-preflight.haproxy-preflight.svc";

/// This runs alone, since other tests' checks could slow this one past the webhook's hold.
#[test]
fn a_good_change_passes_with_no_error_in_between() {
    alone(async |ns, _| {
        let instances = ns.record(INSTANCE).await;
        gated(ns, json!({})).await;
        let jobs = ns.record(JOB).await;
        for answer in ["goodbye", "hello"] {
            ns.patch(BACKEND, "site", answering(answer)).await;
            admitted(ns, answer).await;
        }
        assert_eq!(jobs.created().len(), 1, "the way back needs no check");
        edit_instance(ns, json!({"image": OLD_IMAGE})).await;
        ns.wait(STATEFUL_SET, SET_NAME, "have the image", |set| {
            set.to_string().contains(OLD_IMAGE)
        })
        .await;

        let versions = instances.versions_up_to(&ns.get(INSTANCE, "edge").await).await;
        assert!(versions.iter().all(|it| it.phase() != "Error"), "{versions:?}");
    });
}

async fn trusted() -> String {
    let read = "kubectl get validatingwebhookconfiguration haproxy-preflight \
                -o 'jsonpath={.webhooks[0].clientConfig.caBundle}'";
    String::from_utf8(BASE64_STANDARD.decode(shell(read, &[]).await).unwrap()).unwrap()
}

/// Waits until the API server trusts `pem`, and gets an answer from the webhook.
async fn is_reached_with(ns: &Namespace, pem: &str) {
    eventually("the API server to reach the webhook", PATIENCE, async || {
        if !trusted().await.contains(pem) {
            return Err("the certificate is not published".to_owned());
        }
        let refusal = write_config(ns, &config("dry"), true).await.unwrap_err();
        if refusal.contains("a dry run starts no check") { Ok(()) } else { Err(refusal) }
    })
    .await;
}

#[test]
fn it_renews_its_certificate_and_takes_a_given_one() {
    alone(async |ns, cluster| {
        gated(ns, json!({})).await;
        let first = cluster.home.get(SECRET, IDENTITY).await.file("tls.crt");
        let (key, mut params) = (KeyPair::generate().unwrap(), certificate_for_host());
        params.not_after = (SystemTime::now() + Duration::from_secs(24 * 3600)).into();
        let ageing = params.self_signed(&key).unwrap().pem();
        let data = json!({"tls.crt": ageing, "ca.crt": ageing, "tls.key": key.serialize_pem()});
        cluster.home.patch(SECRET, IDENTITY, json!({"stringData": data})).await;
        let is_new = |secret: &Object| secret.file("tls.crt") != ageing;
        let renewed = cluster.home.wait(SECRET, IDENTITY, "be renewed", is_new).await;
        is_reached_with(ns, &renewed.file("tls.crt")).await;
        assert!(!trusted().await.contains(&first));

        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "a test CA");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let given = certificate_for_host().signed_by(&key, &issuer).unwrap().pem();
        let data =
            json!({"tls.crt": given, "ca.crt": issuer.pem(), "tls.key": key.serialize_pem()});
        cluster.home.apply(opaque_secret("webhook-tls", data)).await;
        shell(&documented("install.md", "From cert-manager"), &[]).await;
        cluster.run_controller_with(&["--webhook-cert-dir=/tls"]).await;
        is_reached_with(ns, &issuer.pem()).await;

        // With only that CA trusted, an answer shows that the given certificate is served.
        let bundle = json!({"caBundle": BASE64_STANDARD.encode(issuer.pem())});
        let hook = json!({"name": "secrets.haproxy-preflight.dev", "clientConfig": bundle});
        let patch = json!({"webhooks": [hook]}).to_string();
        let narrow =
            r#"kubectl patch validatingwebhookconfiguration haproxy-preflight -p "$PATCH""#;
        shell(narrow, &[("PATCH", &patch)]).await;
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        admitted(ns, "goodbye").await;
        assert_eq!(trusted().await, issuer.pem());
    });
}

fn certificate_for_host() -> CertificateParams {
    CertificateParams::new([HOST.to_owned()]).unwrap()
}
