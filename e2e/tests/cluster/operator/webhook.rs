//! Who gets an answer from the webhook.

use axum::http::{Request, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::support::*;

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
