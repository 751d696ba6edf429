//! `check`, as a user runs it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::certificate_support::{LONG_LIVED, site};
use crate::check_support::{can_start, config, folder, haproxies, preflight, run};

const INSTANCE: &str = "\
apiVersion: proxy.haproxy.com/v1alpha1
kind: Instance
metadata: {name: edge}
spec:
  image: haproxy:1.8
  configuration:
    global: {}
    defaults: {}
    selector: {matchLabels: {proxy: edge}}
---
apiVersion: config.haproxy.com/v1alpha1
kind: Frontend
metadata: {name: web, labels: {proxy: edge}}
spec:
  binds:
    - name: https
      port: 8443
      ssl:
        enabled: true
        certificate:
          name: site
          valueFrom:
            - secretKeyRef: {name: site-tls, key: tls.crt}
            - secretKeyRef: {name: site-tls, key: tls.key}
  defaultBackend: {name: api}
";

const BACKEND: &str = "\
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata: {name: api, labels: {proxy: edge}}
spec:
  servers:
    - name: one
      address: 10.0.0.1
      port: 80
    - name: two
      address: 10.0.0.2
      port: 80
";

const GATE: &str = r#"apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata: {name: edge}
spec:
  mode: Direct
  source:
    files:
      - {name: haproxy.cfg, fragments: {matchLabels: {proxy: edge}}}
  check:
    workload: {kind: Deployment, name: edge}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: base, labels: {proxy: edge}}
data:
  a.cfg: |
    defaults
      timeout connect 5s
      timeout client 5s
  b.cfg: |
    frontend web
      bind ":${PORT}" ssl crt /tls/tls.crt
      maxconn 10
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge}
spec:
  selector: {}
  template:
    spec:
      containers:
        - name: haproxy
          image: haproxy:3.0
          env: [{name: PORT, value: "8443"}]
          volumeMounts: [{name: tls, mountPath: /tls}]
      volumes: [{name: tls, secret: {secretName: tls}}]
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {tls.crt: "ENC[AES256_GCM,data:x]"}
sops: {version: "3"}
"#;

#[test]
fn a_gate_is_checked_as_its_workload_would_run() {
    let broken = GATE.replace("maxconn", "maxcon");
    for haproxy in haproxies() {
        let ran = |text: &str, args| haproxy.check(folder(&[("gate.yaml", text)]).path(), args);
        let passed = ran(GATE, &["--stub-secrets", "--strict"]);
        assert!(
            passed.code == 0 && passed.stdout.contains("Valid: ConfigGate default/edge"),
            "{passed:?}"
        );
        assert!(ran(GATE, &[]).stderr.contains("lack Secret tls, or hold it encrypted"));

        let finding = &ran(&broken, &["--stub-secrets", "-o", "json"]).json()["findings"][0];
        assert_eq!((&finding["file"], &finding["line"]), (&json!("b.cfg"), &json!(3)));
        assert_eq!(finding["source"], json!({"path": "./gate.yaml", "line": 23}));

        let twice = ran(&format!("{GATE}---\n{broken}"), &["--stub-secrets"]);
        assert!(twice.code == 2 && twice.stderr.contains("also defined"), "{twice:?}");
    }
}

#[test]
fn a_file_that_is_projected_beside_the_config_is_found() {
    let sources = "[{secret: {name: edge-haproxy-config}}, {secret: {name: tls, items: [{key: tls.crt, path: tls.crt}]}}]";
    let gate = GATE
        .replace(" /tls", " /usr/local/etc/haproxy")
        .replace("secret: {secretName: tls}", &format!("projected: {{sources: {sources}}}"));
    for haproxy in haproxies() {
        let ran = haproxy.check(folder(&[("gate.yaml", &gate)]).path(), &["--stub-secrets"]);
        assert_eq!(ran.code, 0, "{ran:?}");
    }
}

#[test]
fn findings_look_like_a_compilers() {
    let files = folder(&[("haproxy.cfg", config("  mode htp"))]);
    for haproxy in haproxies() {
        let ran = haproxy.check(files.path(), &[]);
        let expected = "\
error: unknown proxy mode 'htp'.
 --> ./haproxy.cfg:8:3
  |
8 |   mode htp
  |   ^^^^^^^^
  |
  = note: in frontend web

Invalid: ./haproxy.cfg (1 error), checked with HAProxy ";
        assert!(ran.stdout.starts_with(expected), "{}", ran.stdout);
        assert_eq!((ran.code, ran.stderr.as_str()), (1, ""));
    }
}

#[test]
fn each_format_has_the_place_and_the_exit_code() {
    let files =
        folder(&[("edge proxy/haproxy.cfg", config(" mode htp")), (".git/HEAD", String::new())]);
    for haproxy in haproxies() {
        let ran = |format| {
            let ran = haproxy.check(&files.path().join("edge proxy"), &["-o", format]);
            assert_eq!(ran.code, 1);
            ran
        };
        let document = ran("json").json();
        assert_eq!(document["verdict"], "Invalid");
        assert_eq!(document["checks"][0]["message"], "haproxy.cfg:8: unknown proxy mode 'htp'.");
        assert_eq!(document["findings"][0]["source"], json!({"path": "./haproxy.cfg", "line": 8}));
        assert_eq!(
            serde_saphyr::from_str::<serde_json::Value>(&ran("yaml").stdout).unwrap(),
            document
        );
        assert!(ran("github").stdout.starts_with("::error file=edge proxy/haproxy.cfg,line=8,"));
        let place = json!({"artifactLocation": {"uri": "edge%20proxy/haproxy.cfg"}, "region": {"startLine": 8}});
        assert_eq!(
            ran("sarif").json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
            place
        );
    }
}

#[test]
fn paths_of_the_pod_work_and_nothing_is_left() {
    let (cert, key) = site(LONG_LIVED, None);
    let text = config(" bind :8443 ssl crt-list \"${LIST}\"\n errorfile 503 @/errors/503.http");
    let files = folder(&[
        ("haproxy.cfg", &*text),
        ("sites.list", "/usr/local/etc/haproxy/certs/site.pem\n"),
        ("certs/site.pem", &cert),
        ("certs/site.pem.key", &key),
        ("errors/503.http", "HTTP/1.1 503 No\r\nContent-Length: 23\r\n\r\n/usr/local/etc/haproxy/"),
    ]);
    let scratch = tempfile::tempdir().unwrap();
    for haproxy in haproxies() {
        let mut command = preflight(files.path());
        command
            .args(["-f", "haproxy.cfg", "--strict", "--env", "LIST", "--haproxy"])
            .arg(&haproxy.program);
        let ran = run(command
            .env("LIST", "/usr/local/etc/haproxy/sites.list")
            .env("TMPDIR", scratch.path()));
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    }
}

#[test]
fn only_given_variables_reach_the_config() {
    let files =
        folder(&[("haproxy.cfg", config(".if defined(CARGO_PKG_NAME)\n.alert seen\n.endif"))]);
    for haproxy in haproxies() {
        assert_eq!(haproxy.check(files.path(), &[]).code, 0);
        assert_eq!(haproxy.check(files.path(), &["--env=CARGO_PKG_NAME=x"]).code, 1);
    }
}

#[test]
fn manifests_need_their_secrets_or_stubs() {
    let files = folder(&[("edge.yaml", INSTANCE), ("api.yaml", BACKEND)]);
    for haproxy in haproxies() {
        let ran = haproxy.check(files.path(), &[]);
        assert!(
            ran.code == 1
                && ran.stdout.contains("site-tls")
                && ran.stderr.contains("--stub-secrets"),
            "{ran:?}"
        );
        let ran = haproxy.check(files.path(), &["--stub-secrets", "--strict"]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert!(ran.stderr.contains("stubs stand in for Secret site-tls"), "{ran:?}");
        assert!(ran.stderr.contains("the target is haproxy:1.8"), "{ran:?}");
    }
}

#[test]
fn a_rendered_line_leads_back_to_its_field() {
    let files =
        folder(&[("edge.yaml", INSTANCE), ("api.yaml", &BACKEND.replace("0.0.2", "0.0.256"))]);
    for haproxy in haproxies() {
        let finding =
            &haproxy.check(files.path(), &["--stub-secrets", "-o", "json"]).json()["findings"][0];
        assert_eq!(finding["culprit"], json!({"kind": "Backend", "name": "api"}));
        assert_eq!(finding["source"], json!({"path": "./api.yaml", "line": 10}));
    }
}

#[test]
fn wrong_input_is_2_and_no_verdict_is_3() {
    let endless = config("global\n lua-load @/a.lua");
    let files = folder(&[
        ("a/haproxy.cfg", &*endless),
        ("a/a.lua", "while true do end"),
        ("b/x.yaml", "a: ["),
        ("c/notes", ""),
    ]);
    for haproxy in haproxies() {
        let program = haproxy.program.to_str().unwrap();
        for (args, code, says) in [
            (&["-f", "gone"][..], 2, "gone: No such file"),
            (&["-f", "b"], 2, "b/x.yaml:1"),
            (&["-f", "c"], 2, "nothing to check"),
            (&["-f", "a", "--env", "a b=otter"], 2, "--env takes"),
            (&["-f", "a", "--timeout=-1s"], 2, "expected a duration"),
            (&["-f", "a", "--haproxy", "./gone"], 3, "./gone is not a program"),
            (&["-f", "a", "--haproxy", program, "--timeout", "200ms"], 3, "CheckTimedOut"),
        ] {
            let ran = run(preflight(files.path()).args(args));
            assert!(ran.code == code && ran.says(says) && !ran.says("otter"), "{args:?}: {ran:?}");
        }
    }
}

#[test]
fn a_trial_start_leaves_the_socket_of_a_running_haproxy_alone() {
    let run_dir = tempfile::tempdir().unwrap();
    let socket = run_dir.path().join("admin.sock");
    let _running = UnixListener::bind(&socket).unwrap();
    let files =
        folder(&[("haproxy.cfg", config(&format!("global\n stats socket {}", socket.display())))]);
    for haproxy in haproxies().iter().filter(|_| can_start()) {
        let ran = haproxy.check(files.path(), &["--trial-start"]);
        assert!(
            ran.code == 3 && ran.stdout.contains("would replace") && socket.exists(),
            "{ran:?}"
        );
    }
}

/// Logs its arguments, and answers `run` and `pull` as told.
fn fake_engine(folder: &Path, script: &str) -> String {
    let path = folder.join("engine");
    let log = format!("echo \"$*\" >>{}/log", folder.display());
    fs::write(&path, format!("#!/bin/sh\n{log}\ncase $1 in\n{script}\nesac\n")).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

#[test]
fn an_engines_trouble_is_no_verdict() {
    for (script, code, says, last_call) in [
        ("run) echo Configuration file is valid;;", 0, "checked with haproxy:3.0", "run"),
        (
            "image|pull) echo manifest unknown >&2; exit 1;;",
            3,
            "ImagePullFailed: can't pull the image: manifest unknown",
            "pull",
        ),
        ("run) echo haproxy: not found >&2; exit 127;;", 3, "HAProxyNotFound", "run"),
        ("run) exec sleep 60;;", 3, "CheckTimedOut", "rm --force haproxy-preflight-"),
    ] {
        let files = folder(&[("a/haproxy.cfg", config(""))]);
        let timeout = if script.contains("sleep") { "2s" } else { "1m" };
        let engine = fake_engine(files.path(), script);
        let args = [
            "-f",
            "a",
            "--image=haproxy:3.0",
            "--env=A=otter",
            "--timeout",
            timeout,
            "--engine",
            &engine,
        ];
        let ran = run(preflight(files.path()).args(args));
        assert!(ran.code == code && ran.stdout.contains(says), "{ran:?}");
        let log = fs::read_to_string(files.path().join("log")).unwrap();
        assert!(
            log.lines().last().unwrap().starts_with(last_call) && !log.contains("otter"),
            "{log}"
        );
    }
}

/// Like `preflight`, with SIGHUP handled as `handling` says and not as the tests have inherited it.
fn with_hangup(handling: &str, folder: &Path) -> Command {
    let (inner, mut command) = (preflight(folder), Command::new("env"));
    command.current_dir(folder).arg(format!("--{handling}-signal=HUP"));
    command.arg(inner.get_program()).args(inner.get_args());
    command
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let files = folder(&[("a/haproxy.cfg", config(""))]);
    let engine =
        fake_engine(files.path(), "run) kill -HUP $PPID; echo Configuration file is valid;;");
    let ran = run(with_hangup("ignore", files.path()).args(["-f", "a", "--engine", &engine]));
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_signal_leaves_no_container_and_no_copy_of_the_files() {
    for signal in ["INT", "TERM", "HUP"] {
        let (files, scratch) =
            (folder(&[("a/haproxy.cfg", config(""))]), tempfile::tempdir().unwrap());
        let engine =
            fake_engine(files.path(), &format!("run) kill -{signal} $PPID; exec sleep 60;;"));
        let mut command = with_hangup("default", files.path());
        let ran = run(command.args(["-f", "a", "--engine", &engine]).env("TMPDIR", scratch.path()));
        assert_eq!((ran.code, ran.stderr.as_str()), (3, "error: interrupted\n"), "{signal}");
        assert!(fs::read_to_string(files.path().join("log")).unwrap().contains("rm --force"));
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    }
}

#[test]
fn a_variable_of_the_manifests_does_not_reach_the_engine_itself() {
    for (variable, code) in [
        (r#"name: NOTE, value: "a\nb""#, 0),
        (r#"name: DOCKER_CONFIG, value: "a\nb""#, 3),
        (r#"name: "A\nB", value: a"#, 3),
    ] {
        let gate = GATE.replace("env: [", &format!("env: [{{{variable}}}, "));
        let files = folder(&[("gate.yaml", gate)]);
        let engine = fake_engine(files.path(), "run) echo Configuration file is valid;;");
        let args = ["-f", "gate.yaml", "--stub-secrets", "--engine", &engine];
        let ran = run(preflight(files.path()).args(args));
        let is_refused = ran.stdout.contains("ContainerConfigError");
        assert!(ran.code == code && is_refused == (code == 3), "{variable}: {ran:?}");
    }
}
