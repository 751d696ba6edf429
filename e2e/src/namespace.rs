//! A test's own namespace, and what it does with the objects there.

use std::cell::RefCell;
use std::rc::Rc;

use k8s_openapi::api::core::v1 as core;
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::fixtures::IMAGE;
use crate::kind::{EVENT, Kind, POD, QUOTA, SERVICE_ACCOUNT};
use crate::wait::first_match;
use crate::{Object, Operator, PATIENCE, Recording, eventually};

/// The name of the controller's Deployment, and of its namespace.
pub const CONTROLLER: &str = "haproxy-preflight";

/// Marks every namespace of a test. Its value is the name of the test's first namespace.
const TEST_LABEL: &str = "e2e.haproxy-preflight.dev/test";

pub struct Namespace {
    pub name: String,
    pub client: Client,
    pub(crate) operators: RefCell<Vec<Rc<Operator>>>,
}

impl Namespace {
    pub(crate) fn existing(client: &Client, name: &str) -> Self {
        Self { name: name.to_owned(), client: client.clone(), operators: RefCell::default() }
    }

    pub(crate) async fn for_test(client: &Client, test: &str) -> Self {
        let words = test.rsplit("::").next().unwrap_or(test).replace('_', "-");
        let name = format!("e2e-{words:.40}-{:.5}", Uuid::new_v4().to_string());
        Self::create(client, &name, &name).await
    }

    /// A second namespace, deleted together with this one.
    pub async fn neighbour(&self, suffix: &str) -> Self {
        Self::create(&self.client, &format!("{}-{suffix}", self.name), &self.name).await
    }

    async fn create(client: &Client, name: &str, test: &str) -> Self {
        let this = Self::existing(client, name);
        let object = json!({"metadata": {"name": name, "labels": {TEST_LABEL: test}}});
        let object = serde_json::from_value(object).expect("a namespace");
        this.namespaces().create(&PostParams::default(), &object).await.expect("a new namespace");
        // Admission refuses every Pod until this exists.
        this.wait(SERVICE_ACCOUNT, "default", "exist", |_| true).await;
        this
    }

    pub(crate) async fn remove(&self) {
        let ours = ListParams::default().labels(&format!("{TEST_LABEL}={}", self.name));
        let (api, params) = (self.namespaces(), DeleteParams::default());
        for namespace in api.list(&ours).await.expect("the namespaces") {
            api.delete(&namespace.name_any(), &params).await.expect("a deleted namespace");
        }
    }

    fn namespaces(&self) -> Api<core::Namespace> {
        Api::all(self.client.clone())
    }

    pub fn api(&self, kind: Kind<'_>) -> Api<DynamicObject> {
        kind.api(&self.client, &self.name)
    }

    /// Sets a label on the namespace itself; `None` removes it.
    pub async fn label(&self, key: &str, value: Option<&str>) {
        let patch = Patch::Merge(json!({"metadata": {"labels": {key: value}}}));
        self.namespaces()
            .patch(&self.name, &PatchParams::default(), &patch)
            .await
            .expect("a label");
    }

    /// An owner reference that makes a cluster-wide object go with this namespace.
    pub async fn as_owner(&self) -> Value {
        let found = self.namespaces().get(&self.name).await;
        let uid = found.expect("the namespace").uid();
        json!({"apiVersion": "v1", "kind": "Namespace", "name": self.name, "uid": uid})
    }

    /// Applies YAML documents, or one JSON object, in order.
    pub async fn apply(&self, documents: impl ToString) {
        let documents = documents.to_string();
        if let Err(error) = self.try_apply(&documents).await {
            panic!("cannot apply: {error}\n{documents}");
        }
    }

    pub async fn try_apply(&self, documents: impl ToString) -> kube::Result<()> {
        let params = PatchParams::apply("e2e").force().validation_strict();
        for object in serde_saphyr::from_multiple::<Value>(&documents.to_string()).expect("YAML") {
            let text = |pointer| object.pointer(pointer).and_then(Value::as_str).expect(pointer);
            let api = self.api(Kind::new(text("/apiVersion"), text("/kind")));
            api.patch(text("/metadata/name"), &params, &Patch::Apply(&object)).await?;
        }
        Ok(())
    }

    /// Applies a JSON merge patch.
    pub async fn patch(&self, kind: Kind<'_>, name: &str, patch: Value) -> Object {
        let params = PatchParams::default().validation_strict();
        let patched = self.api(kind).patch(name, &params, &Patch::Merge(patch)).await;
        patched.unwrap_or_else(|error| panic!("cannot patch {} {name}: {error}", kind.name)).into()
    }

    pub async fn delete(&self, kind: Kind<'_>, name: &str) {
        if let Err(error) = self.api(kind).delete(name, &DeleteParams::background()).await {
            panic!("cannot delete {} {name}: {error}", kind.name);
        }
    }

    pub async fn find(&self, kind: Kind<'_>, name: &str) -> Option<Object> {
        self.api(kind).get_opt(name).await.expect("an answer from the API server").map(Object::from)
    }

    pub async fn get(&self, kind: Kind<'_>, name: &str) -> Object {
        self.find(kind, name).await.unwrap_or_else(|| panic!("there is no {} {name}", kind.name))
    }

    pub async fn list(&self, kind: Kind<'_>) -> Vec<Object> {
        let list = self.api(kind).list(&ListParams::default()).await;
        list.expect("an answer from the API server").into_iter().map(Object::from).collect()
    }

    /// Waits for the object to do `what`, which `holds` tests.
    pub async fn wait(
        &self,
        kind: Kind<'_>,
        name: &str,
        what: &str,
        holds: impl Fn(&Object) -> bool,
    ) -> Object {
        let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
        first_match(self.api(kind), config, &format!("{} {name} to {what}", kind.name), holds).await
    }

    /// Waits for any object of the kind to do `what`, which `holds` tests.
    pub async fn wait_any(
        &self,
        kind: Kind<'_>,
        what: &str,
        holds: impl Fn(&Object) -> bool,
    ) -> Object {
        let what = format!("a {} to {what}", kind.name);
        first_match(self.api(kind), watcher::Config::default(), &what, holds).await
    }

    /// Waits until there is no such object.
    pub async fn gone(&self, kind: Kind<'_>, name: &str) {
        eventually(&format!("{} {name} to go", kind.name), PATIENCE, async || {
            self.find(kind, name).await.map_or(Ok(()), |found| Err(found["metadata"].to_string()))
        })
        .await;
    }

    /// Waits for an Event about this object with this reason.
    pub async fn event_about(&self, kind: &str, name: &str, reason: &str) -> Object {
        self.wait_any(EVENT, &format!("tell {kind} {name} of {reason}"), |event| {
            let about = &event["involvedObject"];
            about["kind"] == kind && about["name"] == name && event["reason"] == reason
        })
        .await
    }

    /// Creates a ResourceQuota, and waits until it is in force.
    pub async fn quota(&self, name: &str, hard: Value) {
        let (metadata, spec) = (json!({"name": name}), json!({"hard": hard}));
        self.apply(
            json!({"apiVersion": "v1", "kind": QUOTA.name, "metadata": metadata, "spec": spec}),
        )
        .await;
        self.wait(QUOTA, name, "be counted", |quota| quota["status"]["used"].is_object()).await;
    }

    /// Waits until the API server refuses a Pod here for this cause.
    pub async fn pods_are_refused(&self, cause: &str) {
        let limits = json!({"limits": {"cpu": "1", "memory": "512Mi"}});
        let pod = DynamicObject::new("probe", &POD.resource()).data(
            json!({"spec": {"containers": [{"name": "a", "image": IMAGE, "resources": limits}]}}),
        );
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        eventually("Pods to be refused", PATIENCE, async || {
            match self.api(POD).create(&dry_run, &pod).await {
                Err(error) if error.to_string().contains(cause) => Ok(()),
                other => Err(format!("{:?}", other.map(|_| "admitted"))),
            }
        })
        .await;
    }

    /// Records each version that objects of the kind get from now on.
    pub async fn record(&self, kind: Kind<'_>) -> Recording {
        Recording::start(self.api(kind)).await
    }

    /// Starts an operator that sees the Instances of this namespace alone, until the test ends.
    pub async fn start_operator(&self) -> Rc<Operator> {
        let operator = Rc::new(Operator::start(&self.name).await);
        self.operators.borrow_mut().push(operator.clone());
        operator
    }

    /// Stops each operator that the test holds no handle to.
    pub fn stop_operators(&self) {
        self.operators.take();
    }
}
