//! A config that HAProxy refuses, or that lacks an input, leaves the runtime Secret as it is.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, side_by_side};
use serde_json::json;

async fn a_refusal_has_exit_code(ns: &Namespace, code: u8) {
    ns.wait_any(VALIDATION, &format!("be Invalid with exit code {code}"), |attempt| {
        attempt.outcome().0 == "Invalid" && attempt["status"]["exitCode"] == code
    })
    .await;
}

#[test]
fn a_broken_instance_is_refused_until_it_is_fixed() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        let good = ns.promoted("edge", "hello").await;

        ns.patch(FRONTEND, "web", default_backend("nowhere")).await;
        let words = "unable to find required default_backend: 'nowhere'";
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert!(gate.message().contains(words), "{}", gate.message());
        assert_ne!(gate["status"]["attemptedDigest"], gate["status"]["appliedDigest"]);
        assert_eq!(
            gate["status"]["findings"][0]["culprit"],
            json!({"kind": "Frontend", "name": "web"})
        );
        for (kind, name) in [(INSTANCE, "edge"), (FRONTEND, "web")] {
            let refused = ns.wait(kind, name, "have phase Error", |it| it.phase() == "Error").await;
            assert!(refused.text("/status/error").contains(words), "{refused:?}");
        }

        // A good change that is held up names the resource that holds it.
        ns.patch(BACKEND, "site", answering("goodbye")).await;
        ns.wait(BACKEND, "site", "name the culprit", |held| {
            held.phase() == "Error" && held.text("/status/error").contains("web")
        })
        .await;
        ns.assert_untouched(&good).await;

        ns.patch(FRONTEND, "web", default_backend("site")).await;
        ns.promoted("edge", "goodbye").await;
        for (kind, name) in [(INSTANCE, "edge"), (FRONTEND, "web"), (BACKEND, "site")] {
            ns.wait(kind, name, "lose its error", |it| {
                it.phase() != "Error" && it.text("/status/error").is_empty()
            })
            .await;
        }
    });
}

#[test]
fn a_broken_first_config_makes_no_secret() {
    side_by_side(async |ns| {
        // With `quiet`, HAProxy prints its errors only if the check asks for them.
        let quiet = format!("global\n  quiet\n{}", broken_config());
        ns.apply(gate(&quiet)).await;
        let refused = ns.stalled("edge", "InvalidConfig").await;
        assert!(refused.message().contains("unknown keyword 'no-such-keyword'"), "{refused:?}");
        assert_eq!(refused["status"]["findings"][0]["file"], "haproxy.cfg");
        assert_eq!(refused["status"]["findings"][0]["line"], quiet.lines().count());
        a_refusal_has_exit_code(ns, 1).await;

        ns.apply(gate("defaults\n  mode http\n")).await;
        let message = ns.stalled("edge", "InvalidConfig").await.message();
        assert!(message.contains("no listener"), "{message}");
        a_refusal_has_exit_code(ns, 2).await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn a_missing_certificate_is_awaited_and_a_renewed_one_is_promoted_with_no_edit() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        let good = ns.promoted("edge", "hello").await;

        let jobs = ns.record(JOB).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        let message = ns.stalled("edge", "SourceNotFound").await.message();
        assert!(message.contains("site-tls"), "{message}");
        ns.assert_untouched(&good).await;
        assert_eq!(jobs.created(), []);

        let certificate = Certificate::generate();
        ns.apply(certificate.secret()).await;
        let runtime = ns.promoted("edge", "site.crt").await;
        assert!(runtime.file("site.crt").contains(certificate.key.trim()));

        let (renewed, jobs) = (Certificate::generate(), ns.record(JOB).await);
        ns.apply(renewed.secret()).await;
        ns.wait(SECRET, runtime.name(), "hold the new certificate", |secret| {
            secret.file("site.crt").starts_with(renewed.chain.trim())
        })
        .await;
        assert_eq!(jobs.created().len(), 1);
    });
}
