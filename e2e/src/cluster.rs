//! What only a test that runs alone may do: stop, kill or reconfigure the controller.

use kube::Client;
use kube::api::{DeleteParams, Patch, PatchParams};
use serde_json::{Value, json};

use crate::kind::{DEPLOYMENT, POD};
use crate::{CONTROLLER, Namespace, Object, PATIENCE, eventually, node, shell};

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

    pub(crate) fn has_controller(&self) -> bool {
        self.found["spec"]["replicas"] != 0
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

    /// Runs the controller as it was installed.
    pub async fn restore_controller(&self) {
        self.restore_template().await;
        self.controller_is_ready().await;
    }

    /// Applies a folder like manifests/ with this image, as e2e/up does, and waits for the rollout.
    pub async fn install(&self, manifests: &str, image: &str) {
        let script = r#"
            cp -r "$MANIFESTS" "$OVERLAY/manifests"
            standby=$(cd "$OVERLAY" && find manifests -name standby)
            echo "{resources: [manifests], components: [$standby], images: [{name: haproxy-preflight, newTag: ${IMAGE##*:}}]}" \
                >"$OVERLAY/kustomization.yaml"
            kubectl apply -k "$OVERLAY""#;
        let overlay = tempfile::tempdir().expect("a temporary folder");
        let overlay = overlay.path().to_string_lossy();
        shell(script, &[("MANIFESTS", manifests), ("OVERLAY", &overlay), ("IMAGE", image)]).await;
        self.wait_for_rollout().await;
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

    async fn restore_template(&self) {
        let template = &self.found["spec"]["template"];
        if self.home.get(DEPLOYMENT, CONTROLLER).await["spec"]["template"] != *template {
            let patch = json!([{"op": "replace", "path": "/spec/template", "value": template}]);
            let script = r#"kubectl -n "$NAME" patch deployment "$NAME" --type json -p "$PATCH""#;
            shell(script, &[("NAME", CONTROLLER), ("PATCH", &patch.to_string())]).await;
        }
    }

    /// Replaces all replicas at once, which takes half the time of a rolling update.
    async fn roll_out(&self, mut spec: Value) {
        spec["strategy"] = json!({"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": "100%"}});
        self.patch(spec).await;
        self.wait_for_rollout().await;
        self.patch(json!({"strategy": self.found["spec"]["strategy"]})).await;
    }

    async fn patch(&self, spec: Value) {
        let (api, patch) = (self.home.api(DEPLOYMENT), Patch::Strategic(json!({"spec": spec})));
        api.patch(CONTROLLER, &PatchParams::default(), &patch).await.expect("a patched Deployment");
    }

    async fn wait_for_rollout(&self) {
        eventually("the controller's rollout", PATIENCE, async || {
            let deployment = self.home.get(DEPLOYMENT, CONTROLLER).await;
            let count = |field: &str| deployment["status"][field].as_u64().unwrap_or(0);
            let pods = self.home.list(POD).await.len() as u64;
            let counts = [pods, count("updatedReplicas"), count("readyReplicas")];
            let wanted = &deployment["spec"]["replicas"];
            let done = deployment.is_observed() && counts.iter().all(|n| *wanted == *n);
            if done { Ok(()) } else { Err(format!("{pods} pods, {}", deployment["status"])) }
        })
        .await;
    }
}
