//! Reads what a user can see: pages, logs, metrics, statuses and Events.

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;

use crate::kind::{BACKEND, EVENT, FRONTEND, GATE, INSTANCE, LISTEN, POD, VALIDATION};
use crate::{CONTROLLER, Namespace, Object};

impl Namespace {
    /// Asks a Service or pod for a page, through the API server. `target` is such as `pods/a:8080`.
    pub async fn page(&self, target: &str, path: &str) -> Result<String, String> {
        let path = format!("/api/v1/namespaces/{}/{target}/proxy{path}", self.name);
        let request = axum::http::Request::get(path).body(Vec::new()).expect("a valid path");
        self.client.request_text(request).await.map_err(|error| error.to_string())
    }

    pub async fn log(&self, pod: &Object) -> kube::Result<String> {
        let pods = Api::<Pod>::namespaced(self.client.clone(), &self.name);
        pods.logs(pod.name(), &LogParams::default()).await
    }

    /// The logs of all pods here, one after the other.
    pub async fn logs(&self) -> String {
        let mut all = String::new();
        for pod in self.list(POD).await {
            all += &self.log(&pod).await.expect("a log");
        }
        all
    }

    /// The text of every status and Event here.
    pub async fn statuses_and_events(&self) -> String {
        let mut text = String::new();
        for kind in [GATE, VALIDATION, INSTANCE, FRONTEND, BACKEND, LISTEN] {
            text.extend(self.list(kind).await.iter().map(|object| object["status"].to_string()));
        }
        text.extend(self.list(EVENT).await.iter().map(|event| event.text("/message").to_owned()));
        text
    }

    /// The installed controller's namespace.
    pub fn home(&self) -> Self {
        Self::existing(&self.client, CONTROLLER)
    }

    /// What the installed controller's replicas report. One that does not answer adds nothing.
    pub async fn controller_metrics(&self) -> String {
        let (home, mut all) = (self.home(), String::new());
        for pod in home.list(POD).await {
            all += &home
                .page(&format!("pods/{}:8080", pod.name()), "/metrics")
                .await
                .unwrap_or_default();
        }
        all
    }
}
