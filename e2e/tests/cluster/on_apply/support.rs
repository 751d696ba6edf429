//! Applies objects with kubectl, which shows the warnings.

pub use haproxy_preflight_e2e::fixtures::*;
pub use haproxy_preflight_e2e::kind::*;
pub use haproxy_preflight_e2e::program::{Ran, run, run_with_input};
pub use haproxy_preflight_e2e::*;
pub use serde_json::{Value, json};

pub const FORCE: &str = "haproxy-preflight.dev/force";
pub const NOT_CHECKED: &str = "not checked at apply";

/// What kubectl was told about one write.
#[derive(Debug)]
pub struct Told(pub Ran);

impl Told {
    #[track_caller]
    pub fn refuses(self, texts: &[&str]) {
        let refusal = self.0.errors.split_once("denied the request").map(|it| it.1);
        let says = |it: &str| texts.iter().chain(&[FORCE]).all(|text| it.contains(text));
        assert!(
            self.0.code == Some(1) && refusal.is_some_and(says),
            "no refusal of {texts:?}: {self:?}"
        );
    }

    #[track_caller]
    pub fn warns(self, texts: &[&str]) {
        let says = texts.iter().all(|text| self.0.errors.contains(text));
        assert!(self.0.code == Some(0) && says, "no warning of {texts:?}: {self:?}");
    }

    #[track_caller]
    pub fn says_nothing(self) {
        assert!(self.0.code == Some(0) && self.0.errors.is_empty(), "{self:?}");
    }

    /// It was checked, and got at most warnings.
    #[track_caller]
    pub fn admits(self) {
        assert!(self.0.code == Some(0) && !self.0.errors.contains(NOT_CHECKED), "{self:?}");
    }
}

pub async fn kubectl(ns: &Namespace, words: &str, input: &Value) -> Told {
    let input = if input.is_null() { String::new() } else { input.to_string() };
    Told(run_with_input(&format!("kubectl -n {} {words}", ns.name), &input).await)
}

/// This uses the field manager of `Namespace::apply`, so a field that is left out is removed.
const APPLY: &str = "apply --server-side --field-manager=e2e --force-conflicts -f -";

pub async fn apply(ns: &Namespace, object: &Value) -> Told {
    kubectl(ns, APPLY, object).await
}

pub async fn dry_run(ns: &Namespace, object: &Value) -> Told {
    kubectl(ns, &format!("{APPLY} --dry-run=server"), object).await
}

pub fn forced(value: &str, object: Value) -> Value {
    merged(object, json!({"metadata": {"annotations": {FORCE: value}}}))
}

pub fn cfg(name: &str, text: &str) -> Value {
    fragment(name, json!({"cfg": text}))
}

/// The gate `edge` on fragments, of which `m-base` is one, under `refuse`.
pub async fn with_fragments(ns: &Namespace, image: &str) -> Object {
    ns.apply(cfg("m-base", &config("base"))).await;
    ns.apply(on_image(image, gate_of_fragments())).await;
    standing_by(ns, image).await
}

/// The example Instance, without pods, behind a `Direct` gate.
pub async fn with_instance(ns: &Namespace) {
    ns.apply(INSTANCE_EXAMPLE.replace("replicas: 1", "replicas: 0")).await;
    ns.apply(GATE_EXAMPLE).await;
    standing_by(ns, IMAGE).await;
}

/// Sets `refuse`, and waits until the standby is ready and the gate has its verdict.
pub async fn standing_by(ns: &Namespace, image: &str) -> Object {
    let pod = ns.on_apply("refuse", image).await;
    let has_settled = |gate: &Object| gate.is_true("Ready") || gate.condition("Stalled").is_some();
    ns.wait(GATE, "edge", "settle", has_settled).await;
    ns.nothing_left().await;
    pod
}

/// The Guard `edge` on the Deployment `lb`.
pub const GUARD: &str = include_str!("../../../../examples/guard.yaml");

/// The Deployment `lb`, which reads each of these ConfigMaps' `haproxy.cfg` with a `-f` of its own.
pub fn workload(image: &str, config_maps: &[&str]) -> Value {
    let path = |name| format!("/etc/haproxy/{name}.cfg");
    let mounts = config_maps
        .iter()
        .map(|it| json!({"name": it, "mountPath": path(it), "subPath": "haproxy.cfg"}));
    let volumes = config_maps.iter().map(|it| json!({"name": it, "configMap": {"name": it}}));
    let flags = config_maps.iter().flat_map(|it| ["-f".to_owned(), path(it)]);
    let command = Vec::from_iter(["haproxy".to_owned(), "-db".to_owned()].into_iter().chain(flags));
    let container = json!({"name": "lb", "image": image, "command": command, "volumeMounts": Vec::from_iter(mounts)});
    deployment("lb", 0, json!({"containers": [container], "volumes": Vec::from_iter(volumes)}))
}

pub fn haproxy_cfg(name: &str, text: &str) -> Value {
    config_map(name, json!({"haproxy.cfg": text}))
}

/// The example's Frontend, with these fields.
pub fn frontend(changes: Value) -> Value {
    let spec =
        json!({"binds": [{"name": "web", "port": 8080}], "defaultBackend": {"name": "site"}});
    merged(selected(FRONTEND, "web", spec), changes)
}
