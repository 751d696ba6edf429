//! A write of 1 MiB whose verdict is known, with and without the webhook.

use std::time::{Duration, Instant};

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Cluster, Namespace};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use serde_json::json;

use crate::subjects::*;
use crate::table::{self, median, quantile, shown};

const WRITES: usize = 200;
const NAME: &str = "edge0-haproxy-config";

/// Writes an Instance's Secret as the operator would, in turn with each of two configs.
struct Writer {
    api: Api<Secret>,
    secret: Secret,
}

impl Writer {
    async fn new(ns: &Namespace) -> Self {
        add_instance(ns, 0).await;
        let uid = &ns.get(INSTANCE, "edge0").await["metadata"]["uid"];
        let owner = json!({"apiVersion": INSTANCE.api_version, "kind": "Instance", "name": "edge0", "uid": uid});
        let secret = opaque_secret(NAME, json!({"haproxy.cfg": config("first")}));
        ns.apply(merged(secret, json!({"metadata": {"ownerReferences": [owner]}}))).await;
        let api = Api::<Secret>::namespaced(ns.client.clone(), &ns.name);
        Self { secret: api.get(NAME).await.expect("the Secret"), api }
    }

    async fn write(&mut self, config: String) -> kube::Result<Duration> {
        let padding = vec![b'#'; 1024 * 1024 - config.len()];
        let files = [("haproxy.cfg", config.into_bytes()), ("padding", padding)];
        self.secret.data =
            Some(files.map(|(name, bytes)| (name.to_owned(), ByteString(bytes))).into());
        // Let the cluster finish reacting to one write before the next is timed.
        tokio::time::sleep(Duration::from_millis(250)).await;
        let start = Instant::now();
        self.secret = self.api.replace(NAME, &Default::default(), &self.secret).await?;
        Ok(start.elapsed())
    }
}

pub async fn run(ns: &Namespace, _: &Cluster) {
    let enforced = enforcing_neighbour(ns).await;
    let mut writers = [Writer::new(ns).await, Writer::new(&enforced).await];
    let mut times = [Vec::new(), Vec::new()];
    for turn in 0..WRITES + 2 {
        for (writer, times) in writers.iter_mut().zip(&mut times) {
            let took = writer.write(config(["even", "odd!"][turn % 2])).await;
            let took = took.expect("an admitted write");
            // The first write of each config waits for its check.
            times.extend((turn >= 2).then_some(took));
        }
    }
    let refusal = writers[1].write(broken_config()).await.expect_err("the webhook to be called");
    assert!(refusal.to_string().contains("no-such-keyword"), "{refusal}");
    let [plain, gated] = times;
    let what = "a write of 1 MiB with a known verdict";
    table::ratio(
        &format!("{what}, p99"),
        quantile(&gated, 0.99),
        ("no webhook", quantile(&plain, 0.99)),
        2.0,
    );
    table::fact(
        &format!("{what}, median"),
        &format!("{} against {}", shown(median(&gated)), shown(median(&plain))),
    );
}
