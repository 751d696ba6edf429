//! A small input that would grow without bound is refused, with little memory.

use std::process::Command;

use serde_json::{Value, json};

use crate::check_support::{Ran, config, folder, haproxies, run};

/// Runs `check` with at most 256 MiB of data.
fn check_capped(name: &str, content: &str) -> Option<Ran> {
    let (haproxy, folder) = (haproxies().pop()?, folder(&[(name, content)]));
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path()).args(["-c", r#"ulimit -d 262144 && exec "$@""#, "sh"]);
    shell.args([env!("CARGO_BIN_EXE_haproxy-preflight"), "check", "-f", name, "--haproxy"]);
    Some(run(shell.arg(haproxy.program).env("TOKIO_WORKER_THREADS", "2")))
}

fn manifests(main: &str, file: Value, env: Vec<Value>) -> String {
    let files = json!([{"name": "haproxy.cfg", "inline": main}, file]);
    let spec = json!({"mode": "Direct", "source": {"files": files}, "check": {"env": env}});
    let (metadata, data) = (json!({"name": "edge"}), json!({"a": "x".repeat(900_000)}));
    json!([
        {"apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate", "metadata": metadata, "spec": spec},
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data},
    ])
    .to_string()
}

fn fragments_of_empty_keys() -> String {
    let (labels, names) = (json!({"a": "b"}), (0..2000).map(|n| format!("f{n}")));
    let file = |name| json!({"name": name, "fragments": {"matchLabels": labels}});
    let spec = json!({"mode": "Direct", "source": {"files": Vec::from_iter(names.map(file))}});
    let data = Value::from_iter((0..50_000).map(|n| (format!("k{n}"), "")));
    let metadata = json!({"name": "edge", "labels": labels});
    json!([
        {"apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate", "metadata": metadata, "spec": spec},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data},
    ])
    .to_string()
}

#[test]
fn what_would_fill_the_memory_is_refused_with_its_cause() {
    let (good, empty) = (config(""), json!({"name": "empty", "inline": ""}));
    let with_env = |env| manifests(&good, empty.clone(), env);
    let variable = |name: &str, value: String| json!({"name": name, "value": value});
    let from = |name: String, kind: &str| json!({"name": name, "valueFrom": {kind: {"name": "edge", "key": "a"}}});
    let doubling = (1..40).map(|n| variable(&format!("V{n}"), format!("$(V{})", n - 1).repeat(2)));
    let repeating = |kind| vec![from("A".into(), kind), variable("B", "$(A)".repeat(1000))];
    let lines: String =
        (1..40).map(|n| format!(" setenv V{n} \"${{V{0}}}${{V{0}}}\"\n", n - 1)).collect();
    let setenv = format!("global\n setenv V0 12345678\n{lines}{good}");
    let hidden = format!("global\n setenv V0 12345678\n.if 1\n{lines}.endif\n{good}");
    let uses = format!("{good}{}", " description \"$A\"\n".repeat(1000));
    let secret = vec![from("A".into(), "secretKeyRef")];
    let keys = json!({"name": "big", "secret": {"name": "edge", "keys": vec!["a"; 1000]}});
    let copies = (0..1000).map(|n| from(format!("V{n}"), "configMapKeyRef"));

    for (name, content, cause) in [
        ("a.json", with_env(doubling.collect()), "with V18, the variables expand to more"),
        ("a.json", with_env(repeating("configMapKeyRef")), "with B, the variables"),
        ("a.json", with_env(repeating("secretKeyRef")), "with B, the variables"),
        ("a.json", with_env(copies.collect()), "with V2, the variables"),
        ("a.json", manifests(&setenv, empty.clone(), vec![]), "the variables expand"),
        ("haproxy.cfg", setenv.clone(), "the variables expand"),
        ("haproxy.cfg", hidden, "the variables expand"),
        ("a.json", manifests(&uses, empty.clone(), secret), "with A, the config expands"),
        ("a.json", fragments_of_empty_keys(), "with f4, the files are joined from over"),
        ("a.yaml", format!("[{}1]", "1,".repeat(11_000_000)), "one object has more values"),
        ("a.json", manifests(&good, keys, vec![]), "the largest are big (900000000)"),
    ] {
        let Some(ran) = check_capped(name, &content) else { return };
        let is_refused = ran.code != 0 && ran.says(cause);
        assert!(is_refused, "not {cause:?}: {ran:#?}");
    }
}
