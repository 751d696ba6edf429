//! Objects that many tests start from. The examples are among them, which keeps those true.

use std::env;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use serde_json::{Value, json};

use crate::Object;
use crate::kind::{INSTANCE, Kind};

/// The Instance `edge`, the Frontend `web` and the Backend `site`, which answers `hello`.
pub const INSTANCE_EXAMPLE: &str = include_str!("../../examples/instance.yaml");
/// The gate `edge`, in `Direct` mode, for that Instance.
pub const GATE_EXAMPLE: &str = include_str!("../../examples/gate.yaml");
/// The Deployment and Service `edge`, which serve that gate's Secret.
pub const WORKLOAD_EXAMPLE: &str = include_str!("../../examples/workload.yaml");
/// The gate `shop`, made from files.
pub const FILES_EXAMPLE: &str = include_str!("../../examples/files.yaml");

/// The runtime Secret of the gate or Instance `edge`.
pub const RUNTIME_SECRET: &str = "edge-haproxy-config";

pub const MODE_LABEL: &str = "haproxy-preflight.dev/mode";
pub const SETTLED_GENERATION: &str = "haproxy-preflight.dev/settled-generation";
pub const ON_APPLY_LABEL: &str = "haproxy-preflight.dev/on-apply";
pub const BYPASS_LABEL: &str = "haproxy-preflight.dev/bypass";

pub const IMAGE: &str = "haproxy:3.0";
pub const OLD_IMAGE: &str = "haproxy:2.6";
pub const NEW_IMAGE: &str = "haproxy:3.4";
/// HAProxy and its libraries, and not even a shell.
pub const BARE_IMAGE: &str = "haproxy-bare:3.0";
/// Nothing listens on that port of the node, so the pull fails at once.
pub const MISSING_IMAGE: &str = "localhost:1/haproxy:3.0";

/// The folder from which the official images read their config.
pub const CONFIG_DIR: &str = "/usr/local/etc/haproxy";

/// A sample that HAProxy has known since 2.9, so [`OLD_IMAGE`] refuses it.
pub const NEW_SAMPLE: &str = "%[accept_date]";
/// A line for a frontend that [`OLD_IMAGE`] doesn't know.
pub const NEW_KEYWORD: &str = "  guid web\n";

/// Lua that keeps `haproxy -c` from ending until the test calls `release_checks`.
pub const WAITING_SCRIPT: &str = r#"local released = [[
  while read -r key domain _; do test "$key" = search && break; done </etc/resolv.conf
  (nslookup "release.$domain" || getent hosts "release.$domain") >/dev/null 2>&1 && exit
  sleep 0.3
  exit 1
]]
for _ = 1, 600 do
  if os.execute(released) then return end
end
error('never released')
"#;

/// An image whose entrypoint reloads HAProxy when its config changes.
pub fn wrapper_image() -> String {
    env::var("E2E_WRAPPER_IMAGE").expect("e2e/run sets E2E_WRAPPER_IMAGE")
}

/// An image with no HAProxy in it.
pub fn empty_image() -> String {
    env::var("E2E_EMPTY_IMAGE").expect("e2e/run sets E2E_EMPTY_IMAGE")
}

/// A valid haproxy.cfg that gives this answer. Lines that are appended join its frontend.
pub fn config(answer: &str) -> String {
    format!(
        "defaults\n  mode http\n  timeout connect 5s\n  timeout client 30s\n  timeout server 30s\n\
         frontend web\n  bind :8080\n  \
         http-request return status 200 content-type text/plain string {answer}\n"
    )
}

/// A haproxy.cfg that HAProxy refuses, quoting `no-such-keyword`.
pub fn broken_config() -> String {
    config("broken") + "  no-such-keyword\n"
}

/// The gate `edge` with these entries in `source.files`.
pub fn gate_of_files(files: Value) -> Value {
    json!({
        "apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigGate",
        "metadata": {"name": "edge"},
        "spec": {"mode": "Direct", "source": {"files": files}, "check": {"image": IMAGE}},
    })
}

/// The gate `edge` with this haproxy.cfg.
pub fn gate(config: &str) -> Value {
    gate_of_files(json!([{"name": "haproxy.cfg", "inline": config}]))
}

/// The gate `edge` with a haproxy.cfg that is joined from each [`fragment`].
pub fn gate_of_fragments() -> Value {
    gate_of_files(json!([{"name": "haproxy.cfg", "fragments": {"matchLabels": {"proxy": "edge"}}}]))
}

pub fn fragment(name: &str, data: Value) -> Value {
    merged(config_map(name, data), json!({"metadata": {"labels": {"proxy": "edge"}}}))
}

/// A merge patch that suspends a gate, or lets it go on.
pub fn suspended(is_suspended: bool) -> Value {
    json!({"spec": {"suspend": is_suspended}})
}

/// A merge patch that makes a gate hold only the objects at fault.
pub fn isolating() -> Value {
    json!({"spec": {"onRefusal": "Isolate"}})
}

/// The gate `edge` with a haproxy.cfg that runs a Lua script before it reads `config`.
pub fn gate_with_lua(script: &str, config: &str) -> Value {
    let config = format!("global\n  lua-load /usr/local/etc/haproxy/first.lua\n{config}");
    gate_of_files(json!([
        {"name": "haproxy.cfg", "inline": config},
        {"name": "first.lua", "inline": script},
    ]))
}

/// The gate `edge` with 39 variables, each twice as long as the one before.
pub fn gate_with_doubling_env() -> Value {
    let doubling =
        |n| json!({"name": format!("V{n}"), "value": format!("$(V{})", n - 1).repeat(2)});
    let env: Vec<_> = (1..40).map(doubling).collect();
    merged(gate(&config("a")), json!({"spec": {"check": {"env": env}}}))
}

/// `gate`, checked with another image.
pub fn on_image(image: &str, mut gate: Value) -> Value {
    gate["spec"]["check"]["image"] = image.into();
    gate
}

/// `gate` under another name.
pub fn renamed(name: &str, mut gate: Value) -> Value {
    gate["metadata"]["name"] = name.into();
    gate
}

/// `gate`, which deletes its runtime Secret when it goes.
pub fn pruning(mut gate: Value) -> Value {
    gate["spec"]["target"]["prune"] = true.into();
    gate
}

/// The spec of a validation that checks what `gate` would.
pub fn validation_spec(gate: &Value) -> Value {
    json!({"source": gate["spec"]["source"], "check": gate["spec"]["check"]})
}

/// A merge patch that makes a gate check again.
pub fn check_requested() -> Value {
    json!({"metadata": {"annotations": {"haproxy-preflight.dev/requested-at": "now"}}})
}

/// A Backend's spec that HAProxy refuses: the CRD has no field for the name of the header.
pub fn broken_balance() -> Value {
    json!({"balance": {"algorithm": "hdr"}})
}

/// A merge patch that makes the Backend `site` give another answer.
pub fn answering(answer: &str) -> Value {
    json!({"spec": {"httpRequest": {"return": {"content": {"value": answer}}}}})
}

/// A merge patch that points the Frontend `web` at a backend.
pub fn default_backend(name: &str) -> Value {
    json!({"spec": {"defaultBackend": {"name": name}}})
}

/// A merge patch that makes the Frontend `web` serve the certificate in the Secret `site-tls`.
pub fn serving_tls() -> Value {
    let parts =
        ["tls.crt", "tls.key"].map(|key| json!({"secretKeyRef": {"name": "site-tls", "key": key}}));
    let ssl = json!({"enabled": true, "certificate": {"name": "site", "valueFrom": parts}});
    json!({"spec": {"binds": [{"name": "web", "port": 8443, "ssl": ssl}]}})
}

/// As [`serving_tls`], with the Secret in another namespace.
pub fn serving_tls_from(namespace: &str) -> Value {
    let parts = ["tls.crt", "tls.key"].map(|key| {
        json!({"secretKeyExternalRef": {"namespace": namespace, "name": "site-tls", "key": key}})
    });
    let mut patch = serving_tls();
    patch["spec"]["binds"][0]["ssl"]["certificate"]["valueFrom"] = json!(parts);
    patch
}

/// A throw-away certificate and its key, as PEM.
pub struct Certificate {
    pub chain: String,
    pub key: String,
}

impl Certificate {
    pub fn generate() -> Self {
        let made = rcgen::generate_simple_self_signed(["site.example.com".to_owned()]);
        let made = made.expect("a self-signed certificate");
        Self { chain: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    /// For these names, valid from and until so many seconds from now.
    pub fn valid(names: &[&str], from: i64, until: i64) -> Self {
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).expect("a clock after 1970").as_secs();
        let at = |offset| {
            date_time_ymd(1970, 1, 1) + Duration::from_secs(now.saturating_add_signed(offset))
        };
        let names = Vec::from_iter(names.iter().map(|name| name.to_string()));
        let mut params = CertificateParams::new(names).expect("host names");
        (params.not_before, params.not_after) = (at(from), at(until));
        let key = KeyPair::generate().expect("a key");
        Self {
            chain: params.self_signed(&key).expect("a certificate").pem(),
            key: key.serialize_pem(),
        }
    }

    /// The Secret `site-tls`.
    pub fn secret(&self) -> Value {
        json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "site-tls"},
            "type": "kubernetes.io/tls", "stringData": {"tls.crt": self.chain, "tls.key": self.key},
        })
    }
}

/// A Deployment of this pod spec.
pub fn deployment(name: &str, replicas: u32, pod: Value) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec =
        json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

/// A ConfigMap with this data.
pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

/// An opaque Secret with this text.
pub fn opaque_secret(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

/// A Secret with this haproxy.cfg that belongs to `instance`, as the operator would make it.
pub fn operators_secret(instance: &Object, config: &str) -> Value {
    let owner = json!({
        "apiVersion": INSTANCE.api_version, "kind": INSTANCE.name,
        "name": instance.name(), "uid": instance["metadata"]["uid"],
    });
    let mut secret = opaque_secret(RUNTIME_SECRET, json!({"haproxy.cfg": config}));
    secret["metadata"]["ownerReferences"] = json!([owner]);
    secret
}

/// A resource that the Instance `edge` selects.
pub fn selected(kind: Kind<'_>, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"proxy": "edge"}});
    json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec})
}

/// `object` with `changes` merged in.
pub fn merged(mut object: Value, changes: Value) -> Value {
    let (true, Value::Object(fields)) = (object.is_object(), &changes) else { return changes };
    for (key, value) in fields {
        object[key] = merged(object[key].take(), value.clone());
    }
    object
}
