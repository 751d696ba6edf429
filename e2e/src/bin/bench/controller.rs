//! What the controller uses, as the node and the API server count it.

use std::fmt;
use std::time::Duration;

use haproxy_preflight_e2e::kind::{Kind, POD};
use haproxy_preflight_e2e::{CONTROLLER, Cluster, Namespace, Object, node};
use kube::Client;
use kube::api::{Api, DynamicObject, Patch, PatchParams};
use serde_json::json;

use crate::profile::{cpu_time, number};

/// Over the replicas: the largest memory, and the sum of CPU time.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub resident_mib: f64,
    /// Resident memory without the program's own pages, which the kernel may drop at any time.
    pub heap_mib: f64,
    /// The most that was ever resident.
    pub peak_mib: f64,
    pub cpu: Duration,
}

pub async fn restart(cluster: &Cluster) {
    cluster.stop_controller().await;
    cluster.restore_controller().await;
}

pub async fn usage(cluster: &Cluster) -> Usage {
    usage_of(&cluster.home.list(POD).await).await
}

/// Counts the first process of each Pod's first container.
pub async fn usage_of(pods: &[Object]) -> Usage {
    let tasks = node::ctr(&["task", "list"]).await;
    let mut usage = Usage::default();
    for pod in pods {
        let id =
            pod.text("/status/containerStatuses/0/containerID").trim_start_matches("containerd://");
        let task = tasks.lines().find(|line| line.starts_with(id)).expect("a running container");
        let pid = task.split_whitespace().nth(1).expect("a pid");
        let read =
            async |file| node::script(&["inside", "cat", &format!("/proc/{pid}/{file}")]).await;
        let (stat, status) = (read("stat").await, read("status").await);
        let mib = |key| number(status.split_once(key).expect("a line").1, 0) as f64 / 1024.0;
        usage.cpu += cpu_time(&stat);
        usage.resident_mib = usage.resident_mib.max(mib("VmRSS:"));
        usage.heap_mib = usage.heap_mib.max(mib("RssAnon:"));
        usage.peak_mib = usage.peak_mib.max(mib("VmHWM:"));
    }
    usage
}

/// Counts the controller's requests, through flow schemas that match only them.
pub struct Requests(Client);

#[derive(Clone, Copy)]
pub struct Count {
    pub reads: u64,
    pub writes: u64,
}

impl Requests {
    pub async fn counted(ns: &Namespace) -> Self {
        let kind = Kind::new("flowcontrol.apiserver.k8s.io/v1", "FlowSchema");
        let api = Api::<DynamicObject>::all_with(ns.client.clone(), &kind.resource());
        // The first that matches counts, so the Lease and the watches are left out of the others.
        let schemas = [
            ("lease", "leases", &["*"][..]),
            ("watch", "*", &["watch"]),
            ("read", "*", &["get", "list"]),
            ("write", "*", &["*"]),
        ];
        for (index, (name, resource, verbs)) in schemas.into_iter().enumerate() {
            let name = format!("{CONTROLLER}-{name}");
            let rule = json!({
                "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": CONTROLLER, "name": CONTROLLER}}],
                "resourceRules": [{"apiGroups": ["*"], "resources": [resource], "verbs": verbs, "namespaces": ["*"], "clusterScope": true}],
            });
            let schema = json!({
                "apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name},
                "spec": {"priorityLevelConfiguration": {"name": "workload-low"}, "matchingPrecedence": 8000 + index, "rules": [rule]},
            });
            api.patch(&name, &PatchParams::apply("bench"), &Patch::Apply(schema))
                .await
                .expect("a flow schema");
        }
        Self(ns.client.clone())
    }

    pub async fn now(&self) -> Count {
        let request = axum::http::Request::get("/metrics").body(Vec::new()).expect("a valid path");
        let metrics = self.0.request_text(request).await.expect("the API server's metrics");
        let count = |name: &str| {
            let series = format!(
                "apiserver_flowcontrol_dispatched_requests_total{{flow_schema=\"{CONTROLLER}-{name}\""
            );
            let values = metrics.lines().filter(|line| line.starts_with(&series));
            values.filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).sum()
        };
        Count { reads: count("read"), writes: count("write") }
    }
}

impl Count {
    pub fn since(self, earlier: Self) -> Self {
        Self { reads: self.reads - earlier.reads, writes: self.writes - earlier.writes }
    }

    pub fn total(&self) -> u64 {
        self.reads + self.writes
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} reads, {} writes", self.reads, self.writes)
    }
}
