//! Manifests as people keep them, and as they break them.

use std::os::unix::fs::symlink;
use std::{fs, io};

use haproxy_preflight::source::manifests::{self, limits};
use serde_json::{Value, json};

use crate::render_support::{BACKEND, BASE, SECRET, file, read, refusal};

fn plain() -> String {
    format!("{BASE}{BACKEND}{SECRET}stringData:\n  ca.crt: |\n    one\n    two\n")
}

fn files(text: impl AsRef<[u8]>) -> [String; 2] {
    let inputs = read(text).unwrap().inputs(None).unwrap();
    ["haproxy.cfg", "ca.crt"].map(|name| file(&inputs, name))
}

fn error(text: impl AsRef<[u8]>) -> String {
    read(text).and_then(|it| it.inputs(None)).unwrap_err().to_string()
}

#[test]
fn every_spelling_gives_the_same_files() {
    let plain = plain();
    let objects: Vec<Value> =
        read(&plain).unwrap().documents().iter().map(|it| it.json.clone()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let secrets = json!({"apiVersion": "v1", "kind": "SecretList", "items": [
        {"metadata": {"name": "ca"}, "data": {"ca.crt": "b25lCnR3bw=="}},
    ]});
    let dumped = "metadata:\n  name: app\n  namespace: default\n  creationTimestamp: 2026-01-02T03:04:05Z\n  \
        resourceVersion: \"7\"\n  labels:\nstatus: {phase: Active}";
    let unrelated = "---\n# nothing\n---\n...\nreplicas: 3\n---\n- {op: remove, path: /a}\n---\n\
        {apiVersion: gateway.envoyproxy.io/v1alpha1, kind: Backend, metadata: {name: app, labels: {a: b, a: c}}}\n\
        ---\n{apiVersion: v1, kind: Secret, metadata: {name: sops}, data: {a: 'ENC[AES256]'}}\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{plain}").encode_utf16().flat_map(unit).collect()
    };
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("BOMs", format!("\u{feff}{}", plain.replace("---\n", "---\n\u{feff}")).into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("YAML 1.1", plain.replace("true", "Yes").replace("443", "0x1_BB").into()),
        (
            "tags",
            plain
                .replace("443", "!!int '443'")
                .replace("name: a\n", "name: !!binary YQ==\n")
                .into(),
        ),
        (
            "merge keys",
            plain.replace("port: 443", "<<: [&p {port: 443, name: a}, {port: 1}, *p]").into(),
        ),
        ("a comment on the separator", format!("---\n{plain}").replace("---\n", "---# Source: a\n").into()),
        ("a List of null", format!("{plain}---\n{{apiVersion: config.haproxy.com/v1alpha1, kind: BackendList, items: null}}").into()),
        ("spare bits in base64", format!("{BASE}{BACKEND}{SECRET}data: {{ca.crt: b25lCnR3bx==}}\n").into()),
        ("a dump", plain.replace("metadata: {name: app}", dumped).into()),
        ("unrelated objects", format!("{plain}{unrelated}").into()),
        ("everything twice", format!("{plain}---\n{plain}").into()),
        ("a YAML List", serde_saphyr::to_string(&list).unwrap().into()),
        ("a JSON List", format!("{list:#}").replace("  ", "\t").into()),
        ("a JSON array", json!(objects).to_string().into()),
        ("a JSON stream", objects.iter().map(|it| format!("{it:#}\n")).collect::<String>().into()),
        ("a typed List", format!("{BASE}{BACKEND}---\n{secrets}").into()),
        (
            "wrapped base64",
            format!("{BASE}{BACKEND}{SECRET}data:\n  ca.crt: |\n    b25lCn\n    R3bw==\n").into(),
        ),
        ("stringData over data", format!("{plain}data: {{ca.crt: b2xk}}\n").into()),
    ];
    let expected = files(&plain);
    assert_eq!(expected[1], "one\ntwo");
    for (name, text) in forms {
        println!("{name}");
        assert_eq!(files(text), expected, "{name}");
    }
}

#[test]
fn a_broken_file_gets_its_line_and_cause_and_no_value() {
    let secret = |data: &str| format!("{BASE}{BACKEND}{SECRET}{data}");
    let backend = |from, to| format!("{BASE}{}", BACKEND.replace(from, to));
    for (text, expected) in [
        (secret("data:\n  ca.crt: hunter2!\n"), "30: a value in data is not base64"),
        (secret("stringData:\n  ca.crt: 20262026\n"), "30: a value in stringData is not a string"),
        (
            format!("{BASE}---\nkind: Secret\napiVersion: config.haproxy.com/v1\n  hunter2\n"),
            "14: kind: the operator has",
        ),
        (secret("stringData: hunter2\n"), "29: stringData: must be a map"),
        (secret("stringData:\n  ca.crt: \"hunter2\n"), "30: invalid YAML"),
        (secret("stringData:\n  ca.crt: *hunter2\n"), "30: invalid YAML"),
        (secret("stringData:\n  ca.crt: a\0hunter2\n"), "30: the text holds a NUL"),
        (
            backend("---\n", ""),
            "14: this key is given twice, with different values; is a `---` missing?",
        ),
        (backend("port: 443", "port: 443\n    port: 80"), "22: this key is given twice"),
        (backend("kind: Backend", "kind: Backends"), "15: kind: the operator has Instance in"),
        (backend("v1alpha1", "v1"), "15: kind: the operator has Instance in"),
        (backend("kind: Backend\n", ""), "14: kind: is required"),
        (backend("{name: app}", "{name: app, label: {a: b}}"), "16: metadata.label: unknown field"),
        (
            backend("---\n", "---# a\n").replace("app}\nspec", "app, namepsace: b}\nspec"),
            "16: metadata.namepsace: unknown field",
        ),
        (backend("spec:", "sepc:"), "17: sepc: unknown field"),
        (backend("{name: app}", "{}"), "16: metadata.name: is required"),
        (
            backend("{name: app}", "{name: app, labels: {a: no}}"),
            "16: metadata.labels.a: expected a string",
        ),
        (
            backend("443", "{{ .Values.port }}"),
            "21: a key is a map or a sequence; is this an unrendered",
        ),
        (
            format!("{BASE}{BACKEND}{}", BACKEND.replace("443", "80")),
            "26: Backend app is also defined, with other content, at <stdin>:14",
        ),
        ("{}\n{\"apiVersion\": \"v1\",\n\"metadata\": {}}".into(), "2: kind: is required"),
        ("the chart is not found".into(), "1: expected a Kubernetes object"),
        ("{\"a\": 1\n\"b\": \"hunter2\"}".into(), "2: invalid JSON: expected `,` or `}`"),
        ("```yaml\na: b\n```".into(), "1: invalid YAML: a value that starts with `"),
        ("a: &a [*a]".into(), "1: an alias refers to a value that holds it"),
    ] {
        let error = error(text);
        assert!(error.starts_with(&format!("<stdin>:{expected}")), "{error}, not {expected}");
        assert!(!error.contains("hunter2") && !error.contains("2026"), "{error}");
    }
    assert!(error(b"a: b\nc: \xe9\n").starts_with("<stdin>:2: the text is not UTF-8"));
}

#[test]
fn merges_and_keys_apply_in_written_order() {
    for (spec, expected) in [
        ("{mode: tcp, <<: {mode: http}}", json!("http")),
        ("{<<: {mode: http}, mode: tcp}", json!("tcp")),
        ("{mode: a, <<: {mode: http}, mode: tcp}", json!("tcp")),
        ("{<<: {mode: tcp}, <<: {mode: http}}", json!("http")),
        ("{mode: a, <<: [{mode: tcp}, {mode: http}]}", json!("tcp")),
        ("{mode: tcp, <<: {other: http}}", json!("tcp")),
        ("{mode: ._1}", json!("._1")),
        ("{mode: .2_5}", json!(0.25)),
    ] {
        let manifests = read(format!("apiVersion: v1\nkind: Other\nspec: {spec}\n")).unwrap();
        assert_eq!(manifests.documents()[0].json["spec"]["mode"], expected, "{spec}");
    }
}

#[test]
fn each_limit_refuses_with_its_cause() {
    let nested = |levels| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    assert!(read(nested(limits::DEPTH)).is_ok());
    assert!(error(nested(limits::DEPTH + 1)).contains("deeper than the limit"));
    assert!(error("[".repeat(100_000)).contains("deeper than the limit"));

    let chain = |width: usize, length| -> String {
        let level = |n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(width));
        "k0: &k0 x\n".to_owned() + &(1..length).map(level).collect::<String>()
    };
    assert!(error(chain(1, 200)).contains("deeper than the limit"));
    assert!(error(chain(10, 30)).contains("aliases expand to more than the limit"));

    let endless = manifests::read(&["-".into()], io::repeat(b' ')).unwrap_err();
    assert_eq!(endless.to_string(), "<stdin>: the input is larger than the limit of 128 MiB");
}

#[test]
fn an_instance_is_chosen_by_name_and_sees_its_own_namespace() {
    let elsewhere =
        BASE.replace("}\nspec", ", namespace: b}\nspec").replace("port: 80", "port: 81");
    let manifests = read(format!("{BASE}---\n{elsewhere}")).unwrap();
    assert!(file(&manifests.inputs(Some("b/edge")).unwrap(), "haproxy.cfg").contains("bind :81"));
    let error = |name| manifests.inputs(name).unwrap_err().to_string();
    assert!(error(None).ends_with("choose one with --instance: b/edge, default/edge"));
    assert_eq!(error(Some("edge")), error(None));
    assert!(error(Some("core")).ends_with("no Instance core, only b/edge, default/edge"));
}

#[test]
fn a_key_has_its_line() {
    let manifests = read(plain()).unwrap();
    let line = |document: usize, path| manifests.documents()[document].location_of(path).line;
    assert_eq!(line(2, ""), 14);
    assert_eq!(line(2, "spec.servers[0].ssl.enabled"), 23);
    assert_eq!(line(2, "spec.servers[0].absent"), 19);
    assert_eq!(line(3, "stringData.ca.crt"), 30);
}

#[test]
fn a_folder_is_read_once_and_in_depth_without_its_hidden_and_foreign_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    for (name, text) in
        [("a.YML", BASE), ("b/c.yaml", BACKEND), (".git/d.yaml", "["), ("e.md", "[")]
    {
        fs::create_dir_all(path(name).parent().unwrap()).unwrap();
        fs::write(path(name), text).unwrap();
    }
    symlink("..", path("b/loop")).unwrap();
    let manifests = manifests::read(&[path(""), path("a.YML")], io::empty()).unwrap();
    let names: Vec<_> = manifests.documents().iter().map(|it| it.name()).collect();
    assert_eq!(names, ["edge", "web", "app"]);

    let error = manifests::read(&[path("absent.yaml")], io::empty()).unwrap_err();
    assert!(error.to_string().contains("absent.yaml: No such file"), "{error}");
}

#[test]
fn thousands_of_documents_keep_their_files_their_lines_and_their_first_error() {
    let backend = |number| BACKEND.replace("name: app", &format!("name: app-{number:04}"));
    let many: String = (0..2000).map(backend).collect();
    let text = format!("{BASE}{many}{SECRET}stringData: {{ca.crt: one}}\n");
    let [config, ca] = files(&text);
    assert_eq!((config.matches("\nbackend app-").count(), &*ca), (2000, "one"));

    let mut manifests = read(text.replace("5}\nspec:", "5}\nspec:\n  nonsense: 1")).unwrap();
    let error = refusal(&manifests.take_inputs(None).unwrap());
    assert_eq!(error.culprit().unwrap().name, "app-0005");
    assert_eq!(manifests.locate("default", error.finding()).unwrap().line, 12 + 5 * 12 + 6);
}
