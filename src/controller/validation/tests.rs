//! Whole reconciles against a mock API server whose clock can differ from ours.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{Method, StatusCode, Uri};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::api::{ConfigValidation, Reason, Verdict, names};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::check::Staging;
use crate::cluster::Scope;
use crate::cluster::events::Recorder;
use crate::controller::context::{Context, Options};
use crate::metrics::Metrics;
use crate::runner::JobPolicy;

const ID: &str = "00000000-0000-4000-8000-000000000000";

#[derive(Default)]
struct Server {
    /// By resource. A test has one object of each.
    objects: BTreeMap<String, Value>,
    /// Such as `POST jobs`.
    writes: Vec<String>,
    /// Every request for this resource fails.
    broken: &'static str,
    now: Timestamp,
}

impl Server {
    fn answer(&mut self, method: &Method, path: &str, body: &[u8]) -> (StatusCode, String) {
        let resource = path.split('/').skip_while(|&part| part != "ns").nth(1).unwrap();
        let error = |code: u16| {
            let status = json!({"status": "Failure", "code": code, "message": "no"});
            (StatusCode::from_u16(code).unwrap(), status.to_string())
        };
        if resource == self.broken {
            return error(500);
        }
        if method != Method::GET {
            self.writes.push(format!("{method} {resource}"));
        }
        let mut sent: Value = serde_json::from_slice(body).unwrap_or_default();
        match (method.as_str(), self.objects.get_mut(resource)) {
            _ if path.ends_with("/log") => (StatusCode::OK, "Configuration file is valid\n".into()),
            ("POST", Some(_)) => error(409),
            ("POST", None) => (StatusCode::OK, self.create(resource, sent).to_string()),
            ("PUT", Some(object)) => {
                object["status"] = sent["status"].take();
                (StatusCode::OK, object.to_string())
            }
            ("GET", Some(object)) if path.ends_with(resource) => {
                (StatusCode::OK, json!({"metadata": {}, "items": [object]}).to_string())
            }
            (_, Some(object)) => (StatusCode::OK, object.to_string()),
            (_, None) => error(404),
        }
    }

    fn create(&mut self, resource: &str, mut object: Value) -> Value {
        object["metadata"]["namespace"] = "ns".into();
        object["metadata"]["uid"] = format!("uid-of-{resource}").into();
        object["metadata"]["creationTimestamp"] = json!(self.now);
        self.objects.insert(resource.into(), object.clone());
        object
    }
}

struct Cluster {
    server: Arc<Mutex<Server>>,
    context: Arc<Context>,
    candidate: Candidate,
}

impl Cluster {
    /// A gate has just created a validation. Our clock is so many minutes ahead of the server's.
    fn new(minutes_ahead: i64) -> Self {
        let now = Timestamp::now() - SignedDuration::from_mins(minutes_ahead);
        let server = Arc::new(Mutex::new(Server { now, ..Server::default() }));
        let shared = server.clone();
        let answer = move |method: Method, uri: Uri, body: Bytes| {
            std::future::ready(shared.lock().answer(&method, uri.path(), &body))
        };
        let client = kube::Client::new(axum::Router::new().fallback(answer), "ns");
        let job_policy = JobPolicy { ttl: Duration::ZERO, platform_picks_user: false };
        let context = Arc::new(Context::new(
            Scope { client: client.clone(), namespace: None },
            Options { max_jobs: 2, job_policy, cross_namespace_secrets: false },
            Arc::default(),
            Recorder { client, replica: String::new() },
            Arc::new(Metrics::register(&mut Default::default())),
        ));
        let mut bundle = Bundle::default();
        bundle.insert("haproxy.cfg", "global\n".into(), []).unwrap();
        let candidate = Candidate::new(bundle, Setting::new("haproxy:3.0"));
        let staged = json!({"digest": candidate.digest().as_str(), "secretName": names::check(ID)});
        let validation = json!({
            "apiVersion": "haproxy-preflight.dev/v1alpha1", "kind": "ConfigValidation",
            "metadata": {"name": "v"},
            "spec": {"candidate": staged, "check": Staging::of(&candidate).check},
        });
        server.lock().create("configvalidations", validation);
        Self { server, context, candidate }
    }

    fn get<K: DeserializeOwned>(&self, resource: &str) -> K {
        from_value(self.server.lock().objects[resource].clone()).unwrap()
    }

    fn stage(&self) {
        let secret = Staging::of(&self.candidate).secret(&self.get("configvalidations"));
        self.server.lock().create("secrets", json!(secret));
        self.context.caches.temporary_secrets.record(Event::Apply(self.get("secrets")));
    }

    /// Returns the verdict and the reason that the status shows afterwards.
    async fn reconcile(&self) -> (Option<Verdict>, Option<Reason>) {
        let validations = &self.context.gate_caches.validations;
        validations.record(Event::Apply(self.get("configvalidations")));
        self.context.slots.deal(None, validations);
        let _ = super::reconcile(validations.get("ns", "v").unwrap(), self.context.clone()).await;
        let validation: ConfigValidation = self.get("configvalidations");
        let status = validation.status.unwrap_or_default();
        (status.verdict, status.conditions.first().map(|condition| condition.reason))
    }

    fn take_writes(&self) -> Vec<String> {
        std::mem::take(&mut self.server.lock().writes)
    }

    fn pod_exits_with_0(&self) {
        let job: k8s_openapi::api::batch::v1::Job = self.get("jobs");
        self.context.caches.jobs.record(Event::Apply(job.clone()));
        let owner = crate::cluster::owner_reference(&job);
        let pod = json!({
            "metadata": {"name": names::check(ID) + "-x", "ownerReferences": [owner]},
            "spec": job.spec.unwrap().template.spec,
            "status": {"containerStatuses": [
                {"name": "check", "imageID": "id", "state": {"terminated": {"exitCode": 0}}},
            ]},
        });
        self.server.lock().create("pods", pod);
        self.context.caches.check_pods.record(Event::Apply(self.get("pods")));
    }
}

const CHECKING: (Option<Verdict>, Option<Reason>) = (None, Some(Reason::Checking));

#[tokio::test]
async fn a_check_makes_the_same_writes_whatever_our_clock_says() {
    for minutes_ahead in [0, 10, -10] {
        let cluster = Cluster::new(minutes_ahead);
        cluster.stage();
        assert_eq!(cluster.reconcile().await, CHECKING);
        assert_eq!(cluster.take_writes(), ["POST jobs", "PATCH secrets", "PUT configvalidations"]);
        assert_eq!(cluster.reconcile().await, CHECKING);
        assert_eq!(cluster.take_writes(), [""; 0]);

        cluster.pod_exits_with_0();
        assert_eq!(cluster.reconcile().await, (Some(Verdict::Valid), Some(Reason::Valid)));
        assert_eq!(cluster.take_writes(), ["PUT configvalidations"]);
        cluster.reconcile().await;
        assert_eq!(cluster.take_writes(), ["DELETE secrets", "DELETE jobs"]);
    }
}

#[tokio::test]
async fn a_fast_clock_still_waits_for_the_temporary_secret() {
    assert_eq!(Cluster::new(10).reconcile().await, (None, None));
}

#[tokio::test]
async fn a_wrong_clock_does_not_give_up_after_two_failed_requests() {
    for minutes_ahead in [-10, 10] {
        let cluster = Cluster::new(minutes_ahead);
        cluster.stage();
        cluster.server.lock().broken = "jobs";
        for _ in 0..3 {
            assert_eq!(cluster.reconcile().await, (None, Some(Reason::ApiError)));
        }
        assert_eq!(cluster.take_writes(), ["PUT configvalidations"]);
        cluster.server.lock().broken = "";
        assert_eq!(cluster.reconcile().await, CHECKING);
    }
}

#[tokio::test]
async fn a_fast_clock_does_not_time_out_a_job_that_it_adopts() {
    let cluster = Cluster::new(10);
    cluster.stage();
    cluster.reconcile().await;
    // The controller was killed after it had created the Job, and before it had stored that.
    cluster.server.lock().objects.get_mut("configvalidations").unwrap()["status"].take();
    assert_eq!([cluster.reconcile().await, cluster.reconcile().await], [CHECKING; 2]);
}

#[tokio::test]
async fn a_fast_clock_does_not_time_out_a_job_that_another_replica_started() {
    let cluster = Cluster::new(10);
    cluster.stage();
    cluster.reconcile().await;
    let started = format!("{:.6}", cluster.server.lock().now);
    cluster.server.lock().objects.get_mut("configvalidations").unwrap()["status"]["startTime"] =
        started.into();
    assert_eq!(cluster.reconcile().await, CHECKING);
}

#[tokio::test]
async fn a_fast_clock_does_not_sweep_a_fresh_secret() {
    let cluster = Cluster::new(10);
    cluster.stage();
    cluster.server.lock().objects.get_mut("configvalidations").unwrap()["status"] =
        json!({"verdict": "Valid"});
    let sweep = crate::controller::sweep::run(cluster.context.clone());
    let _ = tokio::time::timeout(Duration::from_millis(200), sweep).await;
    assert_eq!(cluster.take_writes(), [""; 0]);
}
