//! What a Secret can't hold is refused before any Job, with the cause.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;
use serde_json::json;

const MIB: usize = 1024 * 1024;

#[test]
fn a_bundle_may_fill_a_secret_to_the_last_byte() {
    side_by_side(async |ns| {
        let padding = |size| config_map("padding", json!({"big.map": "#".repeat(size)}));
        let room = MIB - config("full").len();
        let jobs = ns.record(JOB).await;
        ns.apply(padding(room + 1)).await;
        ns.apply(gate_of_files(json!([
            {"name": "haproxy.cfg", "inline": config("full")},
            {"name": "big.map", "configMap": {"name": "padding"}},
        ])))
        .await;
        let message = ns.stalled("edge", "BundleTooLarge").await.message();
        assert!(message.contains(&format!("the largest are big.map ({})", room + 1)), "{message}");
        assert_eq!(jobs.created(), []);

        ns.apply(padding(room)).await;
        assert_eq!(ns.promoted("edge", "full").await.file("big.map").len(), room);
    });
}

#[test]
fn a_file_name_that_leads_out_of_the_bundle_is_refused() {
    side_by_side(async |ns| {
        ns.apply(gate_of_files(json!([
            {"name": "haproxy.cfg", "inline": config("a")},
            {"name": "../certs/site.pem", "inline": ""},
        ])))
        .await;
        let message = ns.stalled("edge", "InvalidFileName").await.message();
        assert!(message.contains("../certs/site.pem"), "{message}");
    });
}

#[test]
fn a_gate_that_would_fill_the_memory_or_its_status_says_why_it_is_refused() {
    side_by_side(async |ns| {
        ns.apply(gate_with_doubling_env()).await;
        let message = ns.stalled("edge", "BundleTooLarge").await.message();
        assert!(message.contains("with V18, the variables expand"), "{message}");

        ns.apply(gate_of_files(json!([{"name": "x".repeat(400_000), "inline": ""}]))).await;
        let message = ns.stalled("edge", "InvalidFileName").await.message();
        assert!(message.len() < 5000 && message.contains("use up to 253"), "{message}");
    });
}

#[test]
fn a_flood_of_output_is_cut_and_is_no_pass() {
    side_by_side(async |ns| {
        // 6 MB is more than the controller reads, and too little for the kubelet to rotate the log.
        let flood = "for _ = 1, 600 do print(string.rep('x', 9999)) end\n";
        ns.apply(gate_with_lua(flood, &config("valid"))).await;
        let ended =
            ns.wait_any(VALIDATION, "have a verdict", |it| !it.outcome().0.is_empty()).await;
        ns.delete(GATE, "edge").await;
        assert_eq!(ended["status"]["exitCode"], 0, "HAProxy itself must accept the config");
        assert_eq!(ended.outcome(), ("Unchecked", "NoVerdict"));
        assert!(ended.message().contains("printed too much"), "{}", ended.message());
        assert!(ended["status"].to_string().len() < 100_000);
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn a_selector_that_catches_too_much_is_refused_before_all_is_read() {
    side_by_side(async |ns| {
        let labels = json!({"big": "yes"});
        for number in 0..20 {
            let map = config_map(&format!("map-{number}"), json!({"a": "#".repeat(900_000)}));
            ns.apply(merged(map, json!({"metadata": {"labels": labels}}))).await;
        }
        let file = json!({"name": "haproxy.cfg", "fragments": {"matchLabels": labels}});
        ns.apply(gate_of_files(json!([file]))).await;
        let message = ns.stalled("edge", "BundleTooLarge").await.message();
        assert!(message.contains("big=yes") && message.contains("16 MiB"), "{message}");
    });
}
