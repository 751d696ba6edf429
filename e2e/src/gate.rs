//! What the tests ask of gates and their checks.

use std::time::Duration;

use serde_json::json;

use crate::fixtures::RUNTIME_SECRET;
use crate::kind::{GATE, JOB, POD, SECRET};
use crate::program::{Ran, run};
use crate::{Namespace, Object, eventually};

/// This is half the default `--job-ttl`, so only the controller's own clean-up can meet it.
const CLEAN_UP: Duration = Duration::from_secs(30);

impl Namespace {
    /// Waits until the gate's condition has this status and reason.
    pub async fn gate_is(&self, gate: &str, type_: &str, status: bool, reason: &str) -> Object {
        let what = format!("have {type_}={status} with the reason {reason}");
        self.wait(GATE, gate, &what, |gate| gate.is(type_, status, reason)).await
    }

    /// Waits until the gate is `Stalled` and not `Ready`, both for this reason.
    pub async fn stalled(&self, gate: &str, reason: &str) -> Object {
        let stalled =
            |gate: &Object| gate.is("Stalled", true, reason) && gate.is("Ready", false, reason);
        self.wait(GATE, gate, &format!("stall with the reason {reason}"), stalled).await
    }

    /// Waits until the gate has promoted a haproxy.cfg that holds `text`. Gives the runtime Secret.
    pub async fn promoted(&self, gate: &str, text: &str) -> Object {
        let (name, what) = (format!("{gate}-haproxy-config"), format!("hold {text:?}"));
        self.wait(SECRET, &name, &what, |secret| secret.file("haproxy.cfg").contains(text)).await;
        let gate = self.gate_is(gate, "Ready", true, "Promoted").await;
        assert_ne!(gate.text("/status/appliedDigest"), "");
        assert_eq!(gate["status"]["appliedDigest"], gate["status"]["attemptedDigest"]);
        self.get(SECRET, &name).await
    }

    /// Waits until the runtime Secret of the gate `edge` has `text` in this file.
    pub async fn in_service(&self, file: &str, text: &str) -> Object {
        let what = format!("hold {text:?} in {file}");
        self.wait(SECRET, RUNTIME_SECRET, &what, |it| it.file(file).contains(text.trim())).await
    }

    /// Waits until the gate `edge` holds just these objects, and has shipped all other changes.
    pub async fn holds(&self, names: &[&str]) -> Object {
        let holds = |gate: &Object| {
            let held = gate.items("/status/held");
            held.len() == names.len()
                && held.iter().all(|it| names.contains(&it.text("/name")))
                && gate.message().contains("all other changes are in service")
        };
        self.wait(GATE, "edge", &format!("hold {names:?}"), holds).await
    }

    /// Waits until the newest revision of the gate `edge` has this number.
    pub async fn has_revision(&self, number: u32) -> Object {
        let what = format!("have revision {number}");
        self.wait(GATE, "edge", &what, |it| it["status"]["revisions"][0]["number"] == number).await
    }

    /// Runs the kubectl plugin in this namespace.
    pub async fn preflight(&self, words: &str) -> Ran {
        let ran = run(&format!("kubectl preflight -n {} {words}", self.name)).await;
        assert!(
            !format!("{}{}", ran.out, ran.errors).contains('\x1b'),
            "colour in a pipe: {ran:?}"
        );
        ran
    }

    /// Asserts that nobody has written the Secret since `earlier` was read.
    pub async fn assert_untouched(&self, earlier: &Object) {
        let now = self.get(SECRET, earlier.name()).await;
        assert_eq!(now.version(), earlier.version(), "written:\n{}", now.file("haproxy.cfg"));
    }

    /// Waits until HAProxy runs in a check's Pod.
    pub async fn check_is_running(&self) -> Object {
        self.wait_any(POD, "run a check", |pod| {
            pod.belongs_to_a_check()
                && pod["metadata"]["deletionTimestamp"].is_null()
                && pod["status"]["containerStatuses"][0]["state"]["running"].is_object()
        })
        .await
    }

    /// Lets every check that runs [`crate::fixtures::WAITING_SCRIPT`] end. The signal is a name in
    /// DNS, since anything that the Pod mounts would change the digest.
    pub async fn release_checks(&self) {
        self.apply(json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"name": "release"},
            "spec": {"ports": [{"port": 1}]},
        }))
        .await;
    }

    /// The Jobs, Pods and temporary Secrets of checks, as `Kind/name`.
    pub async fn check_objects(&self) -> Vec<String> {
        let mut names = Vec::new();
        for kind in [JOB, POD, SECRET] {
            let objects = self.list(kind).await.into_iter().filter(Object::belongs_to_a_check);
            names.extend(objects.map(|object| format!("{}/{}", kind.name, object.name())));
        }
        names
    }

    /// Waits until no check has an object here. Every test ends with this.
    pub async fn nothing_left(&self) {
        eventually("every check's objects to go", CLEAN_UP, async || {
            // The Pod goes last, so one list is enough until then.
            if let Some(pod) = self.list(POD).await.into_iter().find(Object::belongs_to_a_check) {
                return Err(format!("Pod/{}", pod.name()));
            }
            let left = self.check_objects().await;
            if left.is_empty() { Ok(()) } else { Err(left.join(", ")) }
        })
        .await;
    }
}
