//! One config from the ConfigMaps of several teams.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Object, side_by_side};
use serde_json::json;

#[test]
fn fragments_come_and_go_and_the_last_wipes_nothing() {
    side_by_side(async |ns| {
        ns.apply(fragment("20-team", json!({"b": "backend b", "a": "backend a"}))).await;
        ns.apply(fragment("10-base", json!({"cfg": config("base")}))).await;
        ns.apply(gate_of_fragments()).await;
        let joined = ns.promoted("edge", "backend b").await;
        assert_eq!(joined.file("haproxy.cfg"), config("base") + "backend a\nbackend b\n");

        ns.patch(CONFIG_MAP, "20-team", json!({"metadata": {"labels": null}})).await;
        let is_base = |secret: &Object| secret.file("haproxy.cfg") == config("base");
        let base = ns.wait(SECRET, joined.name(), "lose the team's part", is_base).await;

        ns.delete(CONFIG_MAP, "10-base").await;
        let message = ns.stalled("edge", "NothingSelected").await.message();
        assert!(message.contains("proxy=edge"), "{message}");
        ns.assert_untouched(&base).await;
    });
}

#[test]
fn a_fault_names_its_fragment_and_line_even_after_a_rename() {
    side_by_side(async |ns| {
        ns.apply(fragment("10-base", json!({"cfg": config("base")}))).await;
        let faulty = json!({"api.cfg": "backend api\n  balanse first\n"});
        ns.apply(fragment("20-team", faulty.clone())).await;
        ns.apply(gate_of_fragments()).await;
        let finding = &ns.stalled("edge", "InvalidConfig").await["status"]["findings"][0];
        assert_eq!(
            finding["culprit"],
            json!({"kind": "ConfigMap", "name": "20-team", "key": "api.cfg"})
        );
        assert_eq!((&finding["file"], &finding["line"]), (&json!("api.cfg"), &json!(2)));
        let event = ns.event_about("ConfigMap", "20-team", "InvalidConfig").await;
        assert!(event.text("/message").contains("api.cfg:2"), "{event:?}");

        // The joined bytes are the same as before, so the gate may reuse their verdict.
        ns.delete(CONFIG_MAP, "20-team").await;
        ns.promoted("edge", "base").await;
        ns.apply(fragment("30-renamed", faulty)).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(gate["status"]["findings"][0]["culprit"]["name"], "30-renamed");
        assert!(!gate.message().contains("20-team"), "{}", gate.message());
    });
}

#[test]
fn a_lost_or_doubled_file_keeps_what_runs() {
    side_by_side(async |ns| {
        let from_map = json!({"name": "haproxy.cfg", "configMap": {"name": "base"}});
        ns.apply(config_map("base", json!({"haproxy.cfg": config("good")}))).await;
        ns.apply(gate_of_files(json!([from_map]))).await;
        let good = ns.promoted("edge", "good").await;

        ns.delete(CONFIG_MAP, "base").await;
        assert!(ns.stalled("edge", "SourceNotFound").await.message().contains("ConfigMap base"));
        ns.apply(gate_of_files(json!([from_map, {"name": "haproxy.cfg", "inline": ""}]))).await;
        let message = ns.stalled("edge", "FileConflict").await.message();
        assert!(
            message.contains("files[0] (ConfigMap base) and source.files[1] (inline)"),
            "{message}"
        );
        ns.assert_untouched(&good).await;
    });
}
