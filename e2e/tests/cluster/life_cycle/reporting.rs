//! Conditions, status writes and Events.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;

#[test]
fn each_transition_is_one_write_and_one_event() {
    side_by_side(async |ns| {
        let gates = ns.record(GATE).await;
        // The gate is reconciled every second, which must cause no write.
        let restless = |config: &str| merged(gate(config), json!({"spec": {"interval": "1s"}}));
        ns.apply(restless(&config("good"))).await;
        ns.promoted("edge", "good").await;
        ns.apply(restless(&broken_config())).await;
        let stalled = ns.stalled("edge", "InvalidConfig").await;
        ns.event_about("ConfigGate", "edge", "InvalidConfig").await;
        ns.nothing_left().await;
        assert_eq!(ns.get(GATE, "edge").await.version(), stalled.version());

        let states = gates.versions_up_to(&stalled).await.into_iter().map(|gate| {
            let conditions = gate.items("/status/conditions").into_iter();
            let conditions =
                conditions.map(|c| format!("{}={}", c.text("/type"), c.text("/status")));
            format!(
                "{} {}",
                gate["status"]["observedGeneration"],
                conditions.collect::<Vec<_>>().join(" ")
            )
        });
        let checking = "Ready=False Reconciling=True";
        let expected = format!(
            "-1 |1 {checking}|1 Ready=True|1 Ready=True|2 {checking}|2 Ready=False Stalled=True"
        );
        assert_eq!(states.collect::<Vec<_>>().join("|"), expected);

        let mut events = ns.list(EVENT).await;
        events.retain(|event| event["involvedObject"]["kind"] == "ConfigGate");
        let reasons: Vec<_> = events.iter().map(|event| event.text("/reason")).collect();
        assert_eq!(reasons, ["Checking", "Promoted", "Checking", "InvalidConfig"]);
        let validation = ns.get(VALIDATION, stalled.text("/status/history/0/validation")).await;
        assert!(events[3].text("/message").contains(validation.text("/status/checkId")));
    });
}

#[test]
fn a_held_change_is_urgent_when_the_certificate_in_service_nears_its_end() {
    side_by_side(async |ns| {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut params = rcgen::CertificateParams::new(["site.example.com".to_owned()]).unwrap();
        params.not_after =
            std::time::SystemTime::from(Timestamp::now() + SignedDuration::from_hours(48)).into();
        let ending = Certificate {
            chain: params.self_signed(&key).unwrap().pem(),
            key: key.serialize_pem(),
        };
        ns.apply(ending.secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", "site.crt").await;
        let ready = ns.get(GATE, "edge").await;
        assert_eq!(ready["status"]["findings"][0]["severity"], "Warning");
        assert_eq!(ready.condition("CertificateExpiring"), None);

        ns.apply(Certificate { key: ending.key, ..Certificate::generate() }.secret()).await;
        let held = ns.gate_is("edge", "CertificateExpiring", true, "CertificateExpiring").await;
        ns.event_about("ConfigGate", "edge", "CertificateExpiring").await;
        assert_eq!(held["status"]["findings"][0]["culprit"]["name"], "site-tls");
        ns.event_about("Secret", "site-tls", "InvalidConfig").await;

        ns.apply(Certificate::generate().secret()).await;
        let renewed = ns.gate_is("edge", "Ready", true, "Promoted").await;
        assert_eq!(renewed.condition("CertificateExpiring"), None);
    });
}
