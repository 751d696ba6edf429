use serde_json::{Value as Json, from_value, json};

use super::*;
use crate::candidate::EnvValue;

fn read(mut container: Json) -> String {
    container["name"] = json!("haproxy");
    let env = [("DIR", EnvValue::literal("/etc/lb")), ("HIDDEN", EnvValue::Secret("/x".into()))];
    let env = Environment::given(&env.map(|(name, value)| (name.to_owned(), value)).into());
    match CommandLine::of(&from_value(container).unwrap(), &env) {
        Ok(line) => [line.config_files, line.flags].concat().join(" "),
        Err(_) => "unknown".to_owned(),
    }
}

#[test]
fn the_config_files_are_those_that_haproxy_would_read() {
    let script =
        |text: &str| json!({"command": ["/bin/sh", "-ec"], "args": [text, "sh", "-f", "/z"]});
    for (container, expected) in [
        (json!({}), "/usr/local/etc/haproxy/haproxy.cfg"),
        (json!({"image": "docker.io/bitnami/haproxy:3"}), "/bitnami/haproxy/conf/haproxy.cfg"),
        (json!({"args": ["-f", "/b", "-dr", "-f", "/a/"]}), "/b /a -dr"),
        (json!({"args": ["haproxy", "-p", "-f", "--", "/a", "/b"]}), "/a /b"),
        (
            json!({"args": ["-f", "$(DIR)/a", "-f", "/$$(DIR)", "-f", "/$(NO)"]}),
            "/etc/lb/a /$(DIR) /$(NO)",
        ),
        (json!({"args": ["-f", "a", "-C", "lb"], "workingDir": "/etc"}), "/etc/lb/a"),
        (json!({"args": ["-f", "a", "-L", "$(HIDDEN)"]}), "a"),
        (
            json!({"image": "ghcr.io/snorwin/haproxy", "args": ["-f", "/a"]}),
            "/usr/local/etc/haproxy/haproxy.cfg /a",
        ),
        (json!({"command": ["tini", "--", "/docker-entrypoint.sh", "haproxy", "-f", "/a"]}), "/a"),
        (
            script("exec haproxy -W -f \"${DIR}/a b\" \\\n -f $DIR/c \"$@\""),
            "/etc/lb/a b /etc/lb/c /z",
        ),
        (
            script("haproxy -c -f /a && cd /b; exec /usr/sbin/haproxy -f ${NO:-c} -L one"),
            "/b/c -L one",
        ),
        (script("cp /a /usr/local/etc/haproxy; haproxy -f /b"), "/b"),
        (script("haproxy -f /a & sleep 1; haproxy -v"), "/a"),
        (script("haproxy -f /a || haproxy -f /b"), "unknown"),
        (script("if [ -n \"$DIR\" ]; then exec haproxy -f /a; fi\nexec haproxy -f /b"), "unknown"),
        (script("set -- -f /a; exec haproxy \"$@\""), "unknown"),
        (script("export PORT=80; exec haproxy -f /a"), "unknown"),
        (
            json!({"command": ["/s/entrypoint.sh"], "volumeMounts": [{"name": "s", "mountPath": "/s"}]}),
            "unknown",
        ),
        (script("haproxy -f `ls`"), "unknown"),
        (script("haproxy -f /etc/*.cfg"), "unknown"),
        (script("haproxy -f /a $MORE"), "unknown"),
        (json!({"args": ["-f", "$(HIDDEN)"]}), "unknown"),
        (json!({"command": ["/start.sh"]}), "unknown"),
    ] {
        assert_eq!(read(container.clone()), expected, "{container}");
    }
}

#[test]
fn a_container_runs_haproxy_by_its_command_or_its_image() {
    for (image, command, expected) in [
        ("haproxy", None, true),
        ("registry.example:5000/haproxytech/haproxy-alpine:3.2@sha256:0", None, true),
        ("example/proxy", Some(["/usr/sbin/haproxy"]), true),
        ("prom/haproxy-exporter:1", None, false),
        ("haproxy/other", None, false),
    ] {
        let container = from_value(json!({"name": "a", "image": image, "command": command}));
        assert_eq!(runs_haproxy(&container.unwrap()), expected, "{image}");
    }
}

#[test]
fn what_would_expand_without_bound_is_refused_first() {
    let env = Environment::given(&[("V".into(), EnvValue::literal(&"x".repeat(500_000)))].into());
    let many = vec!["x".repeat(1000); 1000];
    for command in [
        vec!["haproxy".to_owned(), "$(V)".repeat(4000)],
        vec!["sh".into(), "-c".into(), "$V ${V}".repeat(2000)],
        [vec!["sh".into(), "-c".into(), r#"echo "$@";"#.repeat(4000)], many].concat(),
    ] {
        let container = Container { command: Some(command), ..Container::default() };
        assert_eq!(CommandLine::of(&container, &env), Err(TOO_LONG));
    }
    assert!(expand_path("$(V)", &env).is_err_and(|cause| cause.contains("more than a path")));
}
