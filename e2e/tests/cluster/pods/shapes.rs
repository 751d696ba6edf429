//! Draws workloads of many shapes, really starts each one's pod, and compares that with our verdict.

use fastrand::Rng;
use futures::{StreamExt, stream};
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, setting, side_by_side};
use serde_json::{Value, json};

const AT_ONCE: usize = 4;

struct Shape {
    name: String,
    /// The keys of the config's Secret.
    files: Value,
    /// The keys of a ConfigMap beside it.
    team: Value,
    /// It mounts the Secret `SECRET_NAME`.
    pod: Value,
    is_guarded: bool,
    /// Debian's image has an haproxy.cfg of its own in /etc/haproxy, which passes `-c` and can't
    /// start without root. HAProxy reads it if that folder is its `-f`.
    needs_trial_start: bool,
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn draw(number: u64, rng: &mut Rng) -> Shape {
    let name = format!("shape-{number}");
    let folder = pick(rng, &[CONFIG_DIR, "/etc/haproxy", "/srv/lb/conf"]);
    let line = |rng: &mut Rng, wrong: &'static str| if rng.u8(..8) == 0 { wrong } else { "" };
    let list = pick(rng, &[folder, folder, folder, folder, CONFIG_DIR]);
    let main = config("ok")
        + &pick(rng, &[String::new(), format!("  acl bad src -f {list}/deny.lst\n")])
        + pick(rng, &["", "", "  default_backend more\n"])
        + line(rng, "  no-such-keyword\n");
    let more = format!("backend more\n  mode http\n{}", line(rng, "  balance typo\n"));
    let team =
        format!("backend {}\n{}", pick(rng, &["team", "team", "more"]), line(rng, "  typo\n"));

    let keys = pick(
        rng,
        &[
            &["haproxy.cfg", "more.cfg", "deny.lst"][..],
            &["haproxy.cfg", "more.cfg"],
            &["haproxy.cfg"],
        ],
    );
    let main_name = pick(rng, &["haproxy.cfg", "haproxy.cfg", "main.conf"]);
    let path_of = |key: &'static str| if key == "haproxy.cfg" { main_name } else { key };
    let items: Vec<_> = keys.iter().map(|key| json!({"key": key, "path": path_of(key)})).collect();
    let mode = pick(rng, &[0o644, 0o644, 0o644, 0o440, 0o400]);
    let mut mounts = vec![json!({"name": "config", "mountPath": folder})];
    let mut volume =
        json!({"name": "config", "secret": {"secretName": "SECRET_NAME", "defaultMode": mode}});
    let mut configs = vec![main_name];
    match rng.u8(..4) {
        0 => configs = vec!["haproxy.cfg"],
        1 => volume["secret"]["items"] = json!(items),
        2 => {
            let mount = |key| json!({"name": "config", "mountPath": format!("{folder}/{}", path_of(key)), "subPath": key});
            mounts = keys.iter().copied().map(mount).collect();
        }
        _ => {
            let sources = json!([{"secret": {"name": "SECRET_NAME", "items": items}}, {"configMap": {"name": name}}]);
            volume =
                json!({"name": "config", "projected": {"sources": sources, "defaultMode": mode}});
        }
    }
    mounts.push(json!({"name": "scratch", "mountPath": "/run/lb"}));
    mounts.push(json!({"name": "team", "mountPath": "/etc/teams"}));
    configs.extend(pick(
        rng,
        &[&[][..], &["more.cfg"], &["more.cfg"], &["/etc/teams"], &["more.cfg", "/etc/teams"]],
    ));
    configs.extend(pick(
        rng,
        &[None, None, None, None, None, Some("/run/lb"), Some("/run/lb/absent.cfg")],
    ));
    if rng.u8(..8) == 0 {
        configs = vec!["."];
    }

    let needs_trial_start = configs == ["."] && folder == "/etc/haproxy";

    let mut container = json!({
        "name": "haproxy", "image": pick(rng, &[OLD_IMAGE, IMAGE, NEW_IMAGE]), "imagePullPolicy": "IfNotPresent",
        "env": [{"name": "DIR", "value": folder}], "volumeMounts": mounts,
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
    });
    // With no command, the image's own starts HAProxy on the default path.
    if folder != CONFIG_DIR || rng.bool() {
        container[pick(rng, &["command", "args"])] = command(rng, folder, &configs);
    }
    let users = [
        json!({}),
        json!({"runAsUser": 1001, "runAsNonRoot": true}),
        json!({"runAsUser": 0}),
        // The kubelet can't tell that the image's user, which is a name, is not root.
        json!({"runAsNonRoot": true}),
        json!({"runAsUser": 99, "fsGroup": 99}),
    ];
    let pod = json!({
        "containers": [container], "securityContext": pick(rng, &users), "terminationGracePeriodSeconds": 0,
        "volumes": [volume, {"name": "scratch", "emptyDir": {}}, {"name": "team", "configMap": {"name": name}}],
    });
    let files = json!({"haproxy.cfg": main, "more.cfg": more, "deny.lst": "192.0.2.1\n"});
    Shape {
        name,
        files,
        team: json!({"team.cfg": team}),
        pod,
        is_guarded: rng.bool(),
        needs_trial_start,
    }
}

fn command(rng: &mut Rng, folder: &str, configs: &[&str]) -> Value {
    let paths = |folder: &str, flag: &str| {
        let path = |it: &&str| {
            if it.starts_with('/') {
                format!("{flag} {it}")
            } else {
                format!("{flag} {folder}{it}")
            }
        };
        configs.iter().map(path).collect::<Vec<_>>().join(" ")
    };
    let line = match rng.u8(..5) {
        0 => paths(&format!("{folder}/"), "-f"),
        1 => paths("$(DIR)/", "-f"),
        2 => format!("-- {}", paths(&format!("{folder}/"), "")),
        3 => format!("-C {folder} {}", paths("", "-f")),
        _ => return json!(["sh", "-c", format!("exec haproxy -db {}", paths("${DIR}/", "-f"))]),
    };
    json!(Vec::from_iter(format!("haproxy -db {line}").split_whitespace()))
}

impl Shape {
    fn pod(&self, secret: &str) -> Value {
        serde_json::from_str(&self.pod.to_string().replace("SECRET_NAME", secret)).expect("a pod")
    }

    async fn starts(&self, ns: &Namespace) -> bool {
        let spec = merged(self.pod(&self.name), json!({"restartPolicy": "Never"}));
        ns.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name}, "spec": spec})).await;
        let is_ready = |pod: &Object| pod.is_true("Ready");
        let is_refused = |pod: &Object| {
            pod.text("/status/containerStatuses/0/state/waiting/reason")
                == "CreateContainerConfigError"
        };
        let pod = ns
            .wait(POD, &self.name, "serve or fail", |it| {
                is_ready(it) || it.phase() == "Failed" || is_refused(it)
            })
            .await;
        ns.delete(POD, &self.name).await;
        is_ready(&pod)
    }

    async fn gate(&self, ns: &Namespace) -> Object {
        let name = &self.name;
        let workload = json!({"kind": "Deployment", "name": name});
        let files = self.files.as_object().into_iter().flatten();
        let files: Vec<_> =
            files.map(|(name, text)| json!({"name": name, "inline": text})).collect();
        let (secret, spec) = match self.is_guarded {
            true => (name.clone(), json!({"mode": "Guard", "source": {"workload": workload}})),
            false => (
                format!("{name}-haproxy-config"),
                json!({"mode": "Direct", "source": {"files": files}, "check": {"workload": workload}}),
            ),
        };
        let spec = merged(spec, json!({"check": {"trialStart": self.needs_trial_start}}));
        ns.apply(deployment(name, 0, self.pod(&secret))).await;
        ns.apply(json!({"apiVersion": GATE.api_version, "kind": GATE.name, "metadata": {"name": name}, "spec": spec})).await;
        let has_decided =
            |gate: &Object| gate.condition("Ready").is_some_and(|it| it["reason"] != "Checking");
        ns.wait(GATE, name, "have a verdict", has_decided).await
    }
}

#[test]
fn the_verdict_says_whether_the_pod_starts() {
    let (count, seed) = (setting("SHAPES", 8), setting("SHAPES_SEED", 3));
    let mut rng = Rng::with_seed(seed);
    let shapes: Vec<_> = (0..count).map(|number| draw(number, &mut rng)).collect();
    side_by_side(async |ns| {
        let compare = async |shape: &Shape| {
            ns.apply(opaque_secret(&shape.name, shape.files.clone())).await;
            ns.apply(config_map(&shape.name, shape.team.clone())).await;
            let (starts, gate) = futures::join!(shape.starts(ns), shape.gate(ns));
            let valid = if shape.is_guarded { "Valid" } else { "Promoted" };
            let reasons =
                if starts { [valid; 2] } else { ["InvalidConfig", "ContainerConfigError"] };
            let agrees = reasons.iter().any(|reason| gate.is("Ready", starts, reason));
            ns.delete(GATE, &shape.name).await;
            (
                starts,
                (!agrees).then(|| {
                    format!("starts: {starts}; {}\n{}\n{}", gate.message(), shape.pod, shape.files)
                }),
            )
        };
        let results: Vec<_> =
            stream::iter(&shapes).map(compare).buffer_unordered(AT_ONCE).collect().await;
        let started = results.iter().filter(|(starts, _)| *starts).count();
        let wrong: Vec<_> = results.into_iter().filter_map(|(_, wrong)| wrong).collect();
        println!(
            "SHAPES_SEED={seed}: {started} of {count} pods started, and {} verdicts disagree",
            wrong.len()
        );
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
        assert!(0 < started && started < shapes.len(), "this seed draws only one kind of outcome");
    });
}
