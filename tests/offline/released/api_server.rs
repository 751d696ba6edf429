//! Just enough of an API server, on loopback, for the binary to print what it prints in a cluster.
//!
//! It serves `tests/released/objects.yaml`, ignores selectors, and never reports a change.

use std::fs;
use std::process::Command;

use axum::extract::State;
use axum::http::{Method, StatusCode, Uri};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use crate::certificate_support::{LONG_LIVED, site};
use crate::platform_support::{objects, path, read};

pub struct ApiServer {
    home: TempDir,
    _runtime: Runtime,
}

impl ApiServer {
    pub fn start() -> Self {
        let certificate = BASE64_STANDARD.encode(site(LONG_LIVED, None).0);
        let all =
            objects(&read("tests/released/objects.yaml").replace("CERTIFICATE0", &certificate));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let kubeconfig = json!({
            "current-context": "here",
            "contexts": [{"name": "here", "context": {"cluster": "c", "user": "u", "namespace": "shop"}}],
            "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "users": [{"name": "u", "user": {}}],
        });
        let home = TempDir::new().unwrap();
        fs::write(home.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        let routes = Router::new().fallback(answer).with_state(all);
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { home, _runtime: runtime }
    }

    /// The binary, in `tests/released/`, with this server as its cluster.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_haproxy-preflight"));
        command.args(line.split(' ')).current_dir(path("tests/released"));
        command.env_clear().env("KUBECONFIG", self.home.path().join("kubeconfig"));
        command
    }
}

async fn answer(
    State(all): State<Vec<Value>>,
    method: Method,
    uri: Uri,
) -> (StatusCode, Json<Value>) {
    if uri.query().is_some_and(|query| query.contains("watch=true")) {
        return std::future::pending().await;
    }
    let Some((_, rest)) = uri.path().split_once("/namespaces/shop/") else {
        return (StatusCode::OK, Json(json!({"groups": [], "metadata": {}, "items": []})));
    };
    let (plural, name) = rest.split_once('/').unwrap_or((rest, ""));
    let is_of_kind = |it: &&Value| it["kind"].as_str().unwrap().to_lowercase() + "s" == plural;
    let mut items = all.iter().filter(is_of_kind);
    let found = if method == Method::GET && name.is_empty() {
        Some(json!({"metadata": {"resourceVersion": "1"}, "items": Vec::from_iter(items)}))
    } else {
        // Whichever validation is created or read, it is the one that has its verdict already.
        items.find(|it| plural == "configvalidations" || it["metadata"]["name"] == name).cloned()
    };
    let missing = json!({"status": "Failure", "reason": "NotFound", "code": 404, "message": rest});
    found.map_or((StatusCode::NOT_FOUND, Json(missing)), |found| (StatusCode::OK, Json(found)))
}
