//! What only a test that runs alone may do: stop, kill or reconfigure the controller.

use kube::Client;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::{Value, json};

use crate::kind::{DEPLOYMENT, POD};
use crate::{Namespace, Object, PATIENCE, eventually, node};

/// The name of the controller's Deployment, and of its namespace.
pub const CONTROLLER: &str = "haproxy-preflight";

pub struct Cluster {
    /// The controller's namespace.
    pub home: Namespace,
    found: Object,
}

impl Cluster {
    pub(crate) async fn as_found(client: &Client) -> Self {
        let home = Namespace::existing(client, CONTROLLER);
        Self { found: home.get(DEPLOYMENT, CONTROLLER).await, home }
    }

    /// The image under test.
    pub fn controller_image(&self) -> &str {
        self.found.text("/spec/template/spec/containers/0/image")
    }

    /// Scales the controller to zero, and waits until its pods are gone.
    pub async fn stop_controller(&self) {
        self.roll_out(json!({"replicas": 0})).await;
    }

    /// Runs the controller as it was installed, with these flags added.
    pub async fn run_controller_with(&self, flags: &[&str]) {
        let installed = &self.found["spec"]["template"]["spec"]["containers"][0];
        let mut args = installed["args"].as_array().cloned().unwrap_or_default();
        args.extend(flags.iter().copied().map(Value::from));
        self.roll_out(json!({
            "replicas": self.found["spec"]["replicas"],
            "template": {"spec": {"containers": [{"name": installed["name"], "args": args}]}},
        }))
        .await;
    }

    pub async fn restore_controller(&self) {
        let template = json!([
            {"op": "replace", "path": "/spec/template", "value": self.found["spec"]["template"]},
        ]);
        let restore = r#"kubectl -n "$NAME" patch deployment "$NAME" --type json -p "$PATCH""#;
        crate::shell(restore, &[("NAME", CONTROLLER), ("PATCH", &template.to_string())]).await;
        self.run_controller_with(&[]).await;
    }

    /// Ends every replica with no time to finish or to give up the Lease. New ones take over.
    /// Only the test cluster lets us send SIGKILL; elsewhere it is a forced delete.
    pub async fn kill_controller(&self) {
        let at_once = DeleteParams::default().grace_period(0);
        let pods = self.home.list(POD).await;
        if node::is_ours() {
            let containers = pods.iter().flat_map(|pod| pod.items("/status/containerStatuses"));
            for container in containers.filter(|it| it["state"]["running"].is_object()) {
                let id = container.text("/containerID").trim_start_matches("containerd://");
                node::ctr(&["task", "kill", "-s", "9", id]).await;
            }
        }
        for pod in pods {
            self.home.api(POD).delete(pod.name(), &at_once).await.expect("a deleted pod");
        }
    }

    /// Waits until every replica is ready, for example after a kill.
    pub async fn controller_is_ready(&self) {
        self.roll_out(json!({"replicas": self.found["spec"]["replicas"]})).await;
    }

    pub(crate) async fn restore_api_server(&self) {
        if node::is_ours() {
            node::script(&["start-api"]).await;
        }
    }

    async fn roll_out(&self, spec: Value) {
        let (api, patch) = (self.home.api(DEPLOYMENT), Patch::Strategic(json!({"spec": spec})));
        api.patch(CONTROLLER, &PatchParams::default(), &patch).await.expect("a patched Deployment");
        eventually("the controller's rollout", PATIENCE, async || {
            let deployment = self.home.get(DEPLOYMENT, CONTROLLER).await;
            let count = |field: &str| deployment["status"][field].as_u64().unwrap_or(0);
            let pods = self.home.list(POD).await.len() as u64;
            let counts = [pods, count("updatedReplicas"), count("readyReplicas")];
            let done = deployment.is_observed() && counts.iter().all(|n| spec["replicas"] == *n);
            if done { Ok(()) } else { Err(format!("{pods} pods, {}", deployment["status"])) }
        })
        .await;
    }
}
