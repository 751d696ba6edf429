//! One gate of the soak: its edits, and where they must leave it.

use std::time::Duration;

use fastrand::Rng;
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, eventually};
use kube::api::Patch;
use serde_json::{Value, json};

use super::watcher::GARBAGE;

/// The leader may just have been killed, and its Lease takes 15 s to run out.
const AFTER_A_KILL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Mode `Direct`, from a ConfigMap.
    Files,
    /// Mode `Direct`, from an Instance.
    Instance,
    /// Mode `Operator`, with the gate that the namespace's label gives.
    Operator,
}

pub struct Subject<'a> {
    ns: &'a Namespace,
    name: String,
    style: Style,
    /// Numbers the edits; each config answers with its number.
    edits: u32,
    last_good: u32,
    is_broken: bool,
}

impl<'a> Subject<'a> {
    pub async fn create(ns: &'a Namespace, number: usize, style: Style) -> Self {
        let name = format!("proxy-{number}");
        let mut this = Self { ns, name, style, edits: 0, last_good: 0, is_broken: false };
        this.revert().await;
        let (name, image) = (&this.name, [IMAGE, OLD_IMAGE][number % 2]);
        let mut gate = on_image(
            image,
            gate_of_files(json!([{
                "name": "haproxy.cfg", "configMap": {"name": name, "key": "haproxy.cfg"},
            }])),
        );
        if style != Style::Files {
            let selector = json!({"matchLabels": {"proxy": name}});
            let timeouts = json!({"client": "30s", "connect": "5s", "server": "30s"});
            let configuration =
                json!({"global": {}, "defaults": {"timeouts": timeouts}, "selector": selector});
            let spec = json!({
                "image": image, "replicas": 0, "network": {}, "configuration": configuration,
            });
            ns.apply(this.object(INSTANCE, "spec", spec)).await;
            gate["spec"]["source"] = json!({"instance": {"name": name}});
        }
        if style != Style::Operator {
            ns.apply(this.object(GATE, "spec", gate["spec"].take())).await;
        }
        this
    }

    /// Gives whether the edit is a good one.
    pub async fn edit(&mut self, rng: &mut Rng) -> bool {
        self.edits += 1;
        let (luck, kind) = (rng.u8(..10), rng.usize(..3));
        match luck {
            // A rollback, which may reuse a verdict.
            0 => self.last_good = self.last_good.min(1),
            1..6 => self.last_good = self.edits,
            _ => {
                self.write(self.edits, Some(kind)).await;
                return false;
            }
        }
        self.revert().await;
        true
    }

    /// Writes the last good input.
    pub async fn revert(&mut self) {
        self.write(self.last_good, None).await;
    }

    /// Waits for the state that the last edit calls for.
    pub async fn settles(&self) {
        let (ns, name) = (self.ns, &self.name);
        if self.is_broken {
            ns.stalled(name, "InvalidConfig").await;
            return;
        }
        let answer = answer(self.last_good);
        let holds = |secret: &Object| secret.file("haproxy.cfg").contains(&answer);
        ns.wait(SECRET, &format!("{name}-haproxy-config"), &format!("hold {answer}"), holds).await;
        let reason = if self.style == Style::Operator { "Admitted" } else { "Promoted" };
        ns.gate_is(name, "Ready", true, reason).await;
    }

    /// Deletes the runtime Secret, or fills it with garbage. The gate must repair it or say so.
    pub async fn survives_damage(&self, delete: bool) {
        let (ns, name) = (self.ns, &format!("{}-haproxy-config", self.name));
        // The webhook would refuse the garbage. Earlier damage may have left no Secret.
        if delete || self.style == Style::Operator {
            drop(ns.api(SECRET).delete(name, &Default::default()).await);
        } else {
            let garbage = Patch::Merge(json!({"stringData": {"haproxy.cfg": GARBAGE}}));
            drop(ns.api(SECRET).patch(name, &Default::default(), &garbage).await);
        }
        eventually("a repair, or Degraded", AFTER_A_KILL, async || {
            let gate = ns.get(GATE, &self.name).await;
            let is_good =
                ns.find(SECRET, name).await.is_some_and(|it| it.file("haproxy.cfg") != GARBAGE);
            let is_reported = gate.is_true("Degraded");
            if is_good || is_reported { Ok(()) } else { Err(format!("{gate:?}")) }
        })
        .await;
    }

    async fn write(&mut self, edit: u32, mistake: Option<usize>) {
        self.is_broken = mistake.is_some();
        let (answer, [files, listen]) = (answer(edit), mistakes());
        let object = if self.style == Style::Files {
            let line = mistake.and_then(|kind| files[kind].as_str()).unwrap_or_default();
            self.object(CONFIG_MAP, "data", json!({"haproxy.cfg": config(&answer) + line}))
        } else {
            let content = json!({"type": "text/plain", "format": "string", "value": answer});
            let mut spec = mistake.map_or(json!({}), |kind| listen[kind].clone());
            spec["binds"] = json!([{"name": "web", "port": 8080}]);
            spec["httpRequest"] = json!({"return": {"status": 200, "content": content}});
            self.object(LISTEN, "spec", spec)
        };
        self.ns.apply(object).await;
    }

    fn object(&self, kind: Kind<'_>, field: &str, content: Value) -> Value {
        let metadata = json!({"name": self.name, "labels": {"proxy": self.name}});
        json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, field: content})
    }
}

fn answer(edit: u32) -> String {
    format!("edit-{edit}-end")
}

/// Three faulty lines for a haproxy.cfg, and three faulty specs for a Listen.
fn mistakes() -> [Value; 2] {
    let acl = |criterion, value| json!({"acl": [{"name": "a", "criterion": criterion, "values": [value]}]});
    [
        json!(["  no-such-keyword\n", "  default_backend absent\n", "  acl a src -f /absent\n"]),
        json!([acl("no_such_fetch", "a"), acl("src", "10.0.0.0/99"), acl("path_reg", "(")]),
    ]
}
