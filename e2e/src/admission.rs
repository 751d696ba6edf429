//! A mutating admission webhook that a test serves on loopback, for its own namespace alone.
//! Only the API server of the cluster of e2e/up shares its loopback with the tests.

use std::net::TcpListener;
use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::FutureExt;
use futures::future::BoxFuture;
use kube::api::{DynamicObject, PostParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::kind::{CONFIG_MAP, Kind};
use crate::{Namespace, PATIENCE, eventually};

const CONFIGURATION: Kind =
    Kind::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");
/// A dry run of this ConfigMap shows whether the API server calls the webhook.
const PROBE: &str = "admission-probe";

type Handler = Arc<dyn Fn(Value) -> BoxFuture<'static, Value> + Send + Sync>;

pub struct Admission<'a> {
    namespace: &'a Namespace,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl<'a> Admission<'a> {
    /// `handle` gets each new object of the kind, and gives a JSON patch. The create waits for it.
    pub async fn start<F: Future<Output = Value> + Send + 'static>(
        namespace: &'a Namespace,
        kind: Kind<'_>,
        handle: impl Fn(Value) -> F + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler = Arc::new(move |object| handle(object).boxed());
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]);
        let made = made.expect("a self-signed certificate");
        let (chain, key) = (made.cert.pem(), made.signing_key.serialize_pem());
        let tls = RustlsConfig::from_pem(chain.clone().into(), key.into()).await.expect("TLS");
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port on loopback");
        listener.set_nonblocking(true).expect("a socket for tokio");
        let url = format!("https://{}/", listener.local_addr().expect("its address"));
        let routes = Router::new().route("/", post(move |body| review(handler.clone(), body)));
        let server = axum_server::from_tcp_rustls(listener, tls).expect("a server");
        let server = tokio::spawn(server.serve(routes.into_make_service()));

        let this = Self { namespace, _server: AbortOnDropHandle::new(server) };
        this.register(kind, json!({"url": url, "caBundle": BASE64_STANDARD.encode(chain)})).await;
        this.wait_until_called(true).await;
        this
    }

    pub async fn remove(self) {
        let removed = self.api().delete(&self.namespace.name, &Default::default()).await;
        removed.expect("a deleted webhook");
        self.wait_until_called(false).await;
    }

    fn api(&self) -> Api<DynamicObject> {
        Api::all_with(self.namespace.client.clone(), &CONFIGURATION.resource())
    }

    async fn register(&self, kind: Kind<'_>, client: Value) {
        let name = &self.namespace.name;
        let rules = [kind.resource(), CONFIG_MAP.resource()].map(|resource| {
            json!({
                "apiGroups": [resource.group], "apiVersions": [resource.version],
                "resources": [resource.plural], "operations": ["CREATE"],
            })
        });
        let configuration = json!({
            "apiVersion": CONFIGURATION.api_version, "kind": CONFIGURATION.name,
            "metadata": {"name": name, "ownerReferences": [self.namespace.as_owner().await]},
            "webhooks": [{
                "name": "e2e.haproxy-preflight.dev", "clientConfig": client, "rules": rules,
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
                "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            }],
        });
        let configuration = serde_json::from_value(configuration).expect("an object");
        self.api().create(&PostParams::default(), &configuration).await.expect("a new webhook");
    }

    async fn wait_until_called(&self, called: bool) {
        let probe = DynamicObject::new(PROBE, &CONFIG_MAP.resource());
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        eventually("the API server to learn of the change", PATIENCE, async || {
            match self.namespace.api(CONFIG_MAP).create(&dry_run, &probe).await {
                Ok(probe) if probe.labels().contains_key("called") == called => Ok(()),
                other => Err(format!("{other:?}")),
            }
        })
        .await;
    }
}

async fn review(handler: Handler, Json(mut review): Json<Value>) -> Json<Value> {
    let mut request = review["request"].take();
    let patch = match request["kind"]["kind"].as_str() {
        Some("ConfigMap") if request["name"] == PROBE => {
            json!([{"op": "add", "path": "/metadata/labels", "value": {"called": ""}}])
        }
        Some("ConfigMap") => json!([]),
        _ => handler(request["object"].take()).await,
    };
    review["response"] = json!({
        "uid": request["uid"], "allowed": true,
        "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string()),
    });
    Json(review)
}
