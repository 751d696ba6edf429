//! The webhook's own certificate, and who gets an answer.

use std::time::{Duration, SystemTime};

use axum::http::{Request, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use super::support::*;

const IDENTITY: &str = "haproxy-preflight-webhook";
const HOST: &str = "haproxy-preflight.haproxy-preflight.svc";

/// Posts to one replica, through the API server's proxy.
async fn post(ns: &Namespace, pod: &Object, path: &str, body: Vec<u8>) -> (StatusCode, String) {
    let url =
        format!("/api/v1/namespaces/{CONTROLLER}/pods/https:{}:9443/proxy/{path}", pod.name());
    let request = Request::post(url).body(body.into()).unwrap();
    let (head, body) = ns.client.send(request).await.unwrap().into_parts();
    (head.status, String::from_utf8_lossy(&body.collect_bytes().await.unwrap()).into_owned())
}

/// The review that the API server would send for a write of this config.
async fn review(ns: &Namespace, config: &str) -> Vec<u8> {
    let old = ns.get(SECRET, RUNTIME_SECRET).await;
    let mut new = (*old).clone();
    new["data"]["haproxy.cfg"] = BASE64_STANDARD.encode(config).into();
    let request = json!({
        "uid": "1", "name": RUNTIME_SECRET, "namespace": ns.name, "operation": "UPDATE", "userInfo": {},
        "kind": {"group": "", "version": "v1", "kind": "Secret"},
        "resource": {"group": "", "version": "v1", "resource": "secrets"},
        "object": new, "oldObject": *old, "dryRun": false,
    });
    let version = "admission.k8s.io/v1";
    json!({"apiVersion": version, "kind": "AdmissionReview", "request": request}).to_string().into()
}

#[test]
fn every_replica_answers_but_only_at_the_secret_url() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        let identity = ns.home().get(SECRET, IDENTITY).await;
        let path = format!("{}/secrets", identity.file("url-secret"));
        let pods = ns.home().list(POD).await;
        assert_eq!(pods.len(), 2);
        let validations = ns.record(VALIDATION).await;

        for pod in pods {
            let unseen = review(ns, &config("unseen")).await;
            for wrong in ["secrets", "wrong/secrets"] {
                let answer = post(ns, &pod, wrong, unseen.clone()).await;
                assert_eq!(answer, (StatusCode::NOT_FOUND, String::new()));
            }
            assert_eq!(post(ns, &pod, &path, b"{".into()).await.0, StatusCode::BAD_REQUEST);
            let oversized = vec![b' '; 8 * 1024 * 1024 + 1];
            assert_eq!(post(ns, &pod, &path, oversized).await.0, StatusCode::PAYLOAD_TOO_LARGE);

            // Each stages a candidate of its own, whether it leads or not.
            let bad = review(ns, &format!("{}# {}\n", broken_config(), pod.name())).await;
            eventually("the finding", PATIENCE, async || {
                let (_, answer) = post(ns, &pod, &path, bad.clone()).await;
                assert!(answer.contains(r#""allowed":false"#), "{answer}");
                if answer.contains("no-such-keyword") { Ok(()) } else { Err(answer) }
            })
            .await;
            assert_eq!(post(ns, &pod, "wrong/secrets", bad).await.1, "");
        }
        assert_eq!(validations.created().len(), 2);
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
        as_documented(ns, "From cert-manager").await;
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
