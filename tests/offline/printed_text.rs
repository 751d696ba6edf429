//! Users' text can steer neither a terminal nor a CI system, in any format.

use serde_json::{Value, json};

use crate::check_support::{config, folder, haproxies};

const TEXT: &str = "a\u{1b}[2J\u{1b}[8m\u{9b}2J\r\n::error::forged\n##[error]forged ##vso[task.x]";

fn gate(name: &str, file: &str, check: Value) -> String {
    let files = json!([{"name": file, "inline": config(" typo")}]);
    let spec = json!({"mode": "Direct", "source": {"files": files}, "check": check});
    let metadata = json!({"name": name});
    as_file(
        &json!({"apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate", "metadata": metadata, "spec": spec}),
    )
}

/// YAML allows no such control character unescaped.
fn as_file(object: &Value) -> String {
    object.to_string().replace('\u{9b}', r"\u009b")
}

#[test]
fn names_stay_text_on_both_streams() {
    let Some(haproxy) = haproxies().pop() else { return };
    let instance = json!({"apiVersion": "proxy.haproxy.com/v1alpha1", "kind": "Instance", "metadata": {"name": "edge"}, "spec": {"configuration": {"global": {TEXT: 1}}}});
    let odd_path = format!("{TEXT}.json");
    for (path, manifest) in [
        ("a.json", gate(TEXT, "haproxy.cfg", json!({}))),
        ("a.json", gate("edge", TEXT, json!({}))),
        ("a.json", as_file(&instance)),
        ("a.json", gate("edge", "haproxy.cfg", json!({"image": format!("{TEXT}:1.5")}))),
        (&odd_path, gate("edge", "haproxy.cfg", json!({}))),
        (&odd_path, "{".to_owned()),
    ] {
        let folder = folder(&[(path, &manifest)]);
        for format in ["text", "json", "yaml", "github", "sarif"] {
            let ran = haproxy.check(folder.path(), &["-o", format]);
            let all = format!("{}\n{}", ran.stdout, ran.stderr);
            let is_harmless = !all.contains(|c: char| c.is_control() && c != '\n')
                && !all.contains("##[")
                && !all.contains("##vso[")
                && all.lines().all(|line| !line.trim_start().starts_with("::error::forged"));
            assert!(
                is_harmless && (format != "text" || all.contains("forged") || all.contains("DNS")),
                "{format} of {manifest}: {ran:#?}"
            );
        }
    }
}

#[test]
fn a_program_reads_the_text_whole() {
    let Some(haproxy) = haproxies().pop() else { return };
    let mut gate: Value = serde_json::from_str(&gate("edge", "haproxy.cfg", json!({}))).unwrap();
    gate["metadata"]["namespace"] = json!(TEXT);
    let folder = folder(&[("a.json", as_file(&gate))]);
    for format in ["json", "yaml"] {
        let printed = haproxy.check(folder.path(), &["-o", format]).stdout;
        let document: Value = serde_saphyr::from_str(&printed).unwrap();
        assert_eq!(document["checks"][0]["subject"], format!("ConfigGate {TEXT}/edge"));
    }
}

#[test]
fn an_argument_stays_text_in_a_usage_error() {
    let Some(haproxy) = haproxies().pop() else { return };
    let ran = haproxy.check(folder(&[("a", "")]).path(), &["-o", TEXT]);
    let is_harmless = !ran.stderr.contains("\n::error") && !ran.stderr.contains("##[");
    assert!(ran.code == 2 && ran.stderr.contains("forged") && is_harmless, "{ran:#?}");
}
