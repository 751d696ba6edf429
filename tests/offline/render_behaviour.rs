//! What the golden cases don't show: refusals of our own, origins, and the operator's rarer paths.

use haproxy_preflight::api::{Culprit, Kind, Reason};
use haproxy_preflight::render::{self, Inputs};
use haproxy_preflight::source;
use serde_json::{Value, json};

use crate::render_support::{add_secret, file, object, refusal, rendered, with_backend};

fn server_with_ca(ca: Value) -> Value {
    let ssl = json!({"enabled": true, "caCertificate": ca});
    json!({"servers": [{"name": "a", "address": "a", "port": 1, "ssl": ssl}]})
}

fn secret_ref(name: &str) -> Value {
    json!({"secretKeyRef": {"name": name, "key": "k"}})
}

fn with_parameters(text: &str) -> Inputs {
    let mut inputs = with_backend(json!({}));
    inputs.instance.spec["configuration"]["global"] = json!({"additionalParameters": text});
    inputs
}

fn warnings(inputs: &Inputs) -> Vec<String> {
    rendered(inputs).warnings.iter().map(|warning| warning.message.clone()).collect()
}

#[test]
fn a_refusal_names_the_field() {
    let server = |field: &str, value| json!({"servers": [{"name": "a", "address": "a", "port": 1, field: value}]});
    let reply =
        json!({"status": 502, "content": {"type": "", "format": "errorfile", "value": "x"}});
    for (spec, expected) in [
        (json!({"retries": 3}), "spec.retries: unknown field"),
        (json!({"binds": []}), "spec.binds: unknown field"),
        (server("standby", json!(true)), "spec.servers[0].standby: unknown field"),
        (
            server("check", json!({"enabled": true, "port": 1})),
            "spec.servers[0].check.port: unknown field",
        ),
        (server("check", json!({})), "spec.servers[0].check.enabled: is required"),
        (server("port", json!("80")), "spec.servers[0].port: expected an integer, found string"),
        (server("weight", json!(257)), "spec.servers[0].weight: must be at most 256, not 257"),
        (server("initAddr", json!("last, libc")), "spec.servers[0].initAddr: must be one word"),
        (server("checkSNI", json!("a b")), "spec.servers[0].checkSNI: must not hold white space"),
        (
            server("resolvePrefer", json!("both")),
            "spec.servers[0].resolvePrefer: must be ipv4 or ipv6",
        ),
        (json!({"timeouts": {"server": "30"}}), "spec.timeouts.server: must be a duration"),
        (json!({"httpchk": {"uri": "/a b"}}), "spec.httpchk.uri: must not hold a space"),
        (
            json!({"httpRequest": {"return": reply}}),
            "spec.httpRequest.return.status: must be one of",
        ),
    ] {
        let error = refusal(&with_backend(spec)).to_string();
        assert!(error.starts_with(&format!("Backend app: {expected}")), "{error}");
    }
}

#[test]
fn a_gate_names_the_culprit_of_a_refusal_once() {
    let error = refusal(&with_backend(json!({"retries": 3})));
    assert_eq!(&source::Error::from(error.clone()).finding(), error.finding());
}

#[test]
fn a_refusal_does_not_quote_a_misplaced_key() {
    let error =
        refusal(&with_backend(server_with_ca(json!({"name": "ca", "valueFrom": "hunter2"}))));
    assert!(error.to_string().ends_with("valueFrom: expected a sequence, found string"), "{error}");
}

#[test]
fn an_unselected_broken_resource_does_no_harm() {
    let mut inputs = with_backend(json!({"nonsense": 1, "hostRegex": "^a$"}));
    inputs.instance.spec["configuration"]["selector"] = json!({"matchLabels": {"a": "b"}});
    inputs.frontends[0].metadata.labels = Some([("a".into(), "b".into())].into());
    let mapping = json!({"regexMapping": {"name": "hosts", "selector": {}}});
    inputs.frontends[0].spec["backendSwitching"] = json!([{"backend": mapping}]);
    assert_eq!(file(&inputs, "hosts.map"), "^a$ app");
    assert_eq!(render::selected(&inputs), [(Kind::Frontend, &inputs.frontends[0])]);
}

#[test]
fn references_survive_an_unknown_field_and_hold_only_possible_names() {
    let parts = [secret_ref("ca"), secret_ref(""), secret_ref("../../kube-system/secrets/x")];
    let mut spec = server_with_ca(json!({"name": "ca", "valueFrom": parts}));
    spec["nonsense"] = json!(1);
    let references = render::references(&with_backend(spec)).into_iter();
    let found: Vec<_> = references
        .map(|it| format!("{} {}/{} by {}", it.kind, it.namespace, it.name, it.by))
        .collect();
    assert_eq!(found, ["Secret default/ca by Backend app"]);
}

#[test]
fn nulls_are_absent_and_no_spec_has_no_defaults() {
    let config = |spec| file(&with_backend(spec), "haproxy.cfg");
    assert!(config(json!({"servers": null, "mode": null})).ends_with("backend app\n  mode http\n"));
    assert!(config(Value::Null).ends_with("\nbackend app\n"));
}

#[test]
fn a_status_above_509_is_dropped_with_a_warning() {
    let inputs =
        with_backend(json!({"httpRequest": {"deny": [{"enabled": true, "denyStatus": 510}]}}));
    assert!(file(&inputs, "haproxy.cfg").ends_with("  http-request deny\n"));
    assert_eq!(warnings(&inputs), ["spec.httpRequest.deny[0].denyStatus: has no effect above 509"]);
}

#[test]
fn text_is_data_to_the_templates() {
    let acl = json!({"name": "a", "criterion": "path", "values": ["{{name}}<&>{%x%}"]});
    assert!(
        file(&with_backend(json!({"acl": [acl]})), "haproxy.cfg")
            .contains("path {{name}}<&>{%x%}\n")
    );
}

#[test]
fn two_contents_for_one_file_name_both_resources() {
    let ca = |name, value| server_with_ca(json!({"name": name, "value": value}));
    let mut inputs = with_backend(ca("ca", "one"));
    inputs.backends.push(object("other", ca("ca.crt", "one")));
    assert_eq!(file(&inputs, "ca.crt"), "one");

    inputs.backends[1].spec = ca("ca.crt", "two");
    let error = refusal(&inputs);
    assert_eq!(error.reason(), Reason::FileConflict);
    assert_eq!(
        error.to_string(),
        "Backend other: spec.servers[0].ssl.caCertificate.name: \
         Backend app gives ca.crt other content, in spec.servers[0].ssl.caCertificate"
    );
}

#[test]
fn two_frontends_share_a_crt_list_only_if_they_declare_the_same() {
    let frontend = |name, filter| {
        let entry = json!({"certificate": {"name": "site", "value": ""}, "sniFilter": filter});
        let bind = json!({"name": "b", "port": 1, "sslCertificateList": {"name": "l", "elements": [entry]}});
        object(name, json!({"binds": [bind], "defaultBackend": {}}))
    };
    let mut inputs = with_backend(json!({}));
    inputs.frontends = vec![frontend("a", "x"), frontend("b", "x")];
    assert_eq!(file(&inputs, "l.map"), "/usr/local/etc/haproxy/site.crt  x \n".repeat(2));
    inputs.frontends[1] = frontend("b", "y");
    assert_eq!(refusal(&inputs).reason(), Reason::FileConflict);
}

#[test]
fn a_certificate_line_leads_to_its_line_in_the_secret() {
    let external = json!({"secretKeyExternalRef": {"namespace": "pki", "name": "key", "key": "k"}});
    let parts = [secret_ref("chain"), external];
    let mut inputs = with_backend(server_with_ca(json!({"name": "ca", "valueFrom": parts})));
    add_secret(&mut inputs, "default", "chain", "k", "\n\nA\nB\n");
    add_secret(&mut inputs, "pki", "key", "k", "C\n");
    assert_eq!(file(&inputs, "ca.crt"), "A\nB\nC");

    let map = rendered(&inputs).bundle.source_map;
    let origin = |line| map.origin("ca.crt", line).map(|it| (it.object, it.line)).unwrap();
    let secret = |name| Culprit::new(Kind::Secret, name).with_key("k");
    assert_eq!(origin(2), (secret("chain"), Some(4)));
    assert_eq!(origin(3), (Culprit { namespace: Some("pki".into()), ..secret("key") }, Some(1)));
}

#[test]
fn a_line_of_env_that_holds_a_secret_is_secret() {
    let listen = |name: &str, env: Value| {
        let rules = json!({"setHeader": [{"name": "H", "value": {"env": env}}]});
        object(name, json!({"binds": [], "httpRequest": rules}))
    };
    let mut inputs = with_backend(json!({}));
    inputs.listens = vec![
        listen("b", json!({"name": "B", "value": "plain"})),
        listen("a", json!({"name": "A", "valueFrom": secret_ref("token")})),
    ];
    add_secret(&mut inputs, "default", "token", "k", "hunter2");
    assert_eq!(file(&inputs, "env"), "A=hunter2/nB=plain");
    assert!(rendered(&inputs).bundle.source_map.origin("env", 1).unwrap().is_secret());
}

#[test]
fn references_cannot_fill_the_memory() {
    let parts = vec![secret_ref("big"); 10_000];
    let mut inputs = with_backend(server_with_ca(json!({"name": "ca", "valueFrom": parts})));
    add_secret(&mut inputs, "default", "big", "k", &"x".repeat(1_000_000));
    assert_eq!(refusal(&inputs).reason(), Reason::BundleTooLarge);
}

#[test]
fn global_parameters_take_the_operators_order_and_spelling() {
    let inputs = with_parameters(
        "tune.idletimer 2s # why\r\n\tlua-load b.lua\nlua-load a.lua\nmaxconn 1\nmaxconn 2\n\
         setenv A \"b # c\"\ntune.rcvbuf.client 2048K\nnbthread 0\ndaemon",
    );
    let expected = "\nglobal\n  setenv A \"b # c\"\n  daemon\n  maxconn 2\n  tune.idletimer 2000\n  \
        tune.rcvbuf.client 2m\n  lua-load b.lua\n  lua-load a.lua\n\n";
    let config = file(&inputs, "haproxy.cfg");
    assert!(config.starts_with(expected), "{config}");
    let [warning] = &warnings(&inputs)[..] else { panic!("{:?}", warnings(&inputs)) };
    assert!(warning.contains("may move, respell or drop what we keep of `daemon`, `lua-load`"));
}

#[test]
fn each_dropped_global_parameter_draws_a_warning() {
    let inputs = with_parameters("nonsense hunter2\nmaxconn many\nlisten x\nnbthread 2");
    assert!(file(&inputs, "haproxy.cfg").starts_with("\ndefaults"));
    let warnings = warnings(&inputs);
    let reasons: Vec<_> = warnings.iter().map(|it| it.split_once(": ").unwrap().1).collect();
    let expected = [
        "line 1 is dropped: the operator does not know \"nonsense\"",
        "line 2 is dropped: the operator can't read the value of `maxconn`",
        "line 3 is dropped: it belongs to another section",
        "line 4 is dropped: it belongs to another section",
    ];
    assert_eq!(reasons, expected);
}

#[test]
fn a_stats_socket_is_rewritten_as_the_operator_does() {
    for (options, expected, losses) in [
        ("gid 0 maxconn 0 uid 0", " uid 0", 2),
        ("maxconn 07 maxconn x process 1", " maxconn 7", 2),
        ("mode 600 expose-fd all", "", 1),
        ("level root nonsense", "", 1),
        ("mode 600 level", "", 1),
        ("level root level user", " level user", 0),
        ("nice 1 thread 1 ssl tcp-ut 2s crt a", " crt a tcp-ut 2000 ssl thread 1 nice 1", 0),
        ("no-tls-tickets", " no-tls-tickets tls-tickets", 0),
        ("quic-cc-algo bbr(1024k,5)", " quic-cc-algo bbr(1m,5)", 0),
    ] {
        let inputs = with_parameters(&format!("stats socket /s {options}"));
        let config = file(&inputs, "haproxy.cfg");
        assert!(config.contains(&format!("  stats socket /s{expected}\n")), "{options}: {config}");
        assert_eq!(warnings(&inputs).len(), losses, "{options}");
    }
}

#[test]
fn global_values_that_the_operator_rejects_are_refused() {
    for (start, good, bad, problem) in [
        ("stats socket /s level", "admin", "root", "line 1: `level` must be one of"),
        ("stats socket /s severity-output", "none", "x", "`severity-output` must be one of"),
        ("tune.http.maxhdr", "32767", "40000", "`tune.http.maxhdr` must be from 1 to 32767"),
        ("tune.buffers.reserve", "0", "1", "must be at least 2"),
        ("tune.idletimer", "65s", "66s", "must be from 0 to 65535"),
        ("tune.h2.header-table-size", "65535", "65536", "must be at most 65535"),
        ("tune.bufsize.small", "1k", "0", "must be at least 1"),
        ("ssl-server-verify", "none", "optional", "must be one of none, required"),
        ("chroot", "/a", "'/a b'", "must be one word"),
        ("lua-prepend-path /a", "cpath", "b", "`cpath` or nothing"),
        ("ocsp-update.mindelay 5\nocsp-update.maxdelay", "5", "4", "must not be below"),
    ] {
        rendered(&with_parameters(&format!("{start} {good}")));
        let error = refusal(&with_parameters(&format!("{start} {bad}"))).to_string();
        assert!(
            error.contains("global.additionalParameters") && error.contains(problem),
            "{error}"
        );
    }
    let mut replaced = with_parameters("tune.http.maxhdr 40000");
    replaced.instance.spec["configuration"]["global"]["tune"] = json!({});
    assert!(!file(&replaced, "haproxy.cfg").contains("maxhdr"));
}

#[test]
fn an_unknown_workload_field_draws_a_warning() {
    let mut inputs = with_backend(json!({}));
    let spec = &mut inputs.instance.spec;
    spec["network"] = json!({"a": 1, "route": {"b": 1}, "service": {"enabled": true, "c": 1}});
    spec["placement"] = json!({"d": 1, "nodeSelector": {"any": "label"}});
    spec["podDisruptionBudget"] = json!({"e": 1});
    let paths = [
        "network.a",
        "network.route.b",
        "network.service.c",
        "placement.d",
        "podDisruptionBudget.e",
    ];
    let expected =
        paths.map(|it| format!("spec.{it}: unknown field (misspelt, or from a newer operator)"));
    assert_eq!(warnings(&inputs), expected);
}

#[test]
fn the_last_defaults_line_names_the_section() {
    for (global, own, name, warned) in [
        ("", "defaults a\ndefaults b # c", "b", false),
        ("", "defaults", "unnamed_defaults_2", true),
        ("defaults a", "", "a", true),
        ("defaults a", "retries 3", "unnamed_defaults_1", true),
    ] {
        let mut inputs = with_parameters(global);
        inputs.instance.spec["configuration"]["defaults"] = json!({"additionalParameters": own});
        assert!(file(&inputs, "haproxy.cfg").starts_with(&format!("\ndefaults {name}\n")), "{own}");
        assert_eq!(!warnings(&inputs).is_empty(), warned, "{own}");
    }
}

#[test]
fn an_env_value_that_the_wrapper_would_cut_draws_a_warning() {
    let header =
        json!({"name": "a", "value": {"env": {"name": "A", "valueFrom": secret_ref("s")}}});
    let spec = json!({"binds": [{"name": "a", "port": 1}], "httpRequest": {"setHeader": [header]}});
    let mut inputs = with_backend(json!({}));
    inputs.listens.push(object("db", spec));
    add_secret(&mut inputs, "default", "s", "k", "hunter2/x");
    assert!(warnings(&inputs).is_empty());
    add_secret(&mut inputs, "default", "s", "k", "hunter2/nx");
    let expected = "spec.httpRequest.setHeader[0].value.env.valueFrom: \
        the variable holds `/n`, at which the reload wrapper cuts it";
    assert_eq!(warnings(&inputs), [expected]);
}

#[test]
fn the_fields_of_later_operators_come_in_client_natives_order() {
    let server =
        json!({"name": "a", "address": "a", "port": 1, "backup": true, "check": {"enabled": true}});
    let mut inputs = with_backend(json!({"servers": [server]}));
    inputs.instance.spec["configuration"]["defaults"] = json!({
        "retries": 3, "options": {"redispatch": true}, "logging": {"enabled": true}, "timeouts": {"client": "1s"},
    });
    inputs.instance.spec["initContainers"] = json!([{"name": "setup"}]);
    let config = file(&inputs, "haproxy.cfg");
    assert!(
        config.contains("  log global\n  option redispatch\n  timeout client 1000\n  retries 3\n"),
        "{config}"
    );
    assert!(config.contains("  server a a:1 backup check\n"), "{config}");
}
