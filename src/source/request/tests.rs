use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, from_value, json};

use super::*;
use crate::api::{ConfigValidationSpec, Kind};
use crate::candidate::Content;
use crate::cluster::ApiError;
use crate::source::manifests::{self, Repository};
use crate::source::object::{Key, Object};
use crate::source::snapshot::{BuildError, Fetch, Query};
use crate::source::{Overrides, Snapshot, Stored};

const CLUSTER: &str = "
- apiVersion: proxy.haproxy.com/v1alpha1
  kind: Instance
  metadata: {name: edge}
  spec: {configuration: {global: {}, defaults: {}, selector: {matchLabels: {proxy: edge}}}}
- apiVersion: config.haproxy.com/v1alpha1
  kind: Frontend
  metadata: {name: web, labels: {proxy: edge}}
  spec: {binds: [{name: http, port: 80}], defaultBackend: {name: app}}
- {apiVersion: config.haproxy.com/v1alpha1, kind: Backend, metadata: {name: app, labels: {proxy: edge}}, spec: {}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: base, labels: {part: edge}}, data: {a: base}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: other}}
- {apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {a: stored}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: proxy}
  spec: {template: {spec: {containers: [{name: lb, envFrom: [secretRef: {name: vars}]}]}}}
- {apiVersion: v1, kind: Secret, metadata: {name: vars}, stringData: {A: a}}
";

/// Records the queries that reach a source.
struct Recorder<'a>(Repository<'a>, Mutex<Vec<String>>);

impl Fetch for Recorder<'_> {
    async fn fetch(&self, query: &Query) -> Result<Vec<Object>, ApiError> {
        self.1.lock().push(match query {
            Query::Get(key) => format!("{} {}", key.kind, key.name),
            Query::List(kind, _) => format!("{kind}s"),
        });
        self.0.fetch(query).await
    }
}

fn request(spec: &ConfigValidationSpec) -> Request<'_> {
    let (source, owner) = (spec.source.as_ref().unwrap(), Culprit::new(Kind::ConfigGate, "edge"));
    Request { source, check: &spec.check, owner, runtime_secret: None }
}

/// Returns the files and warnings or the error, then the snapshot, and the queries that it took.
fn build(spec: &Value) -> (String, Snapshot, String) {
    let spec: ConfigValidationSpec = from_value(spec.clone()).unwrap();
    let manifests = manifests::read(&["-".into()], CLUSTER.as_bytes()).unwrap();
    let source = Recorder(Repository::new(&manifests, "default", &|_| None), Mutex::default());
    let overrides = Overrides::of(&spec, "default").unwrap();
    let mut snapshot = Snapshot::new("default", true);
    let built = snapshot.fetch_for(&source, &overrides, |view| request(&spec).build(view));
    let text = match built.now_or_never().unwrap() {
        Ok((candidate, warnings)) => format!("{}{warnings:?}", text_of(&candidate)),
        Err(error) => format!("{}: {error}", error.reason),
    };
    (text, snapshot, source.1.lock().join(", "))
}

fn text_of(candidate: &Candidate) -> String {
    candidate.bundle().files().values().map(Content::text).collect()
}

fn backend(name: &str, proxy: &str, spec: Value) -> Value {
    json!({"kind": "Backend", "metadata": {"name": name, "labels": {"proxy": proxy}}, "spec": spec})
}

fn instance(with: &[Value], without: &[&str]) -> Value {
    let without: Vec<_> = without.iter().map(|it| json!({"kind": "Backend", "name": it})).collect();
    json!({"source": {"instance": {"name": "edge"}}, "with": with, "without": without})
}

fn files() -> Value {
    json!({"source": {"files": [
        {"name": "haproxy.cfg", "fragments": {"matchLabels": {"part": "edge"}}},
        {"name": "one.pem", "secret": {"name": "tls", "keys": ["a"]}},
        {"name": "two.pem", "secret": {"name": "tls", "keys": ["a"]}},
    ]}})
}

fn with_workload(mut spec: Value, name: &str) -> Value {
    spec["check"] = json!({"workload": {"kind": "Deployment", "name": name}});
    spec
}

#[test]
fn with_and_without_change_the_candidate_or_say_why_not() {
    let new = |proxy| [backend("new", proxy, json!({}))];
    let tcp = [backend("app", "edge", json!({"mode": "tcp"}))];
    let from = json!({"secretKeyExternalRef": {"namespace": "other", "name": "tls", "key": "a"}});
    let ssl = json!({"enabled": true, "caCertificate": {"name": "ca", "valueFrom": [from]}});
    let foreign = [backend("app", "edge", json!({"servers": [{"ssl": ssl}]}))];
    for (spec, has, lacks) in [
        (instance(&[], &[]), "\nbackend app", "mode tcp"),
        (instance(&tcp, &[]), "mode tcp", "not checked"),
        (instance(&tcp, &["app"]), "mode tcp", "not checked"),
        (instance(&new("edge"), &["app"]), "\nbackend new", "\nbackend app"),
        (instance(&new("core"), &[]), "so it was not checked", "\nbackend new"),
        (instance(&[], &["ap"]), "SourceNotFound: Backend ap, named in without,", "frontend"),
        (instance(&foreign, &[]), "SourceForbidden: Backend app refers to", "frontend"),
        (files(), "base\nstoredstored", "other"),
        (with_workload(files(), "gone"), "SourceNotFound: Deployment gone", "base"),
    ] {
        let (text, ..) = build(&spec);
        assert!(text.contains(has) && !text.contains(lacks), "{spec}: {text}");
    }
}

#[test]
fn each_object_that_a_build_needs_is_fetched_once_and_no_other() {
    let lists = "Instance edge, Frontends, Backends, Listens, Resolvers";
    let binds = json!({"binds": [{"sslCertificateList": {}}]});
    let crt_list = [json!({"kind": "Frontend", "metadata": {"name": "tls"}, "spec": binds})];
    for (spec, expected) in [
        (instance(&[], &[]), lists.to_owned()),
        (instance(&[], &["app"]), format!("{lists}, Backend app")),
        (instance(&crt_list, &[]), format!("{lists}, Backends")),
        (files(), "Secret tls, ConfigMaps".into()),
        (
            with_workload(files(), "proxy"),
            "Secret tls, ConfigMaps, Deployment proxy, Secret vars".into(),
        ),
    ] {
        assert_eq!(build(&spec).2, expected, "{spec}");
    }
}

#[test]
fn one_snapshot_serves_other_overrides_without_a_fetch() {
    let (_, snapshot, _) = build(&files());
    let spec = from_value(files()).unwrap();
    let key = |kind, name| Key::new(kind, "default", name);
    let built = |overrides: &Overrides| match request(&spec).build(snapshot.with(overrides)) {
        Ok((candidate, _)) => text_of(&candidate),
        Err(error) => format!("{error:?}"),
    };
    let mut overrides = Overrides::default();
    let metadata = from_value(json!({"name": "tls"})).unwrap();
    let renewed = Stored::secret(metadata, [("a".into(), "new".into())].into());
    overrides.replace(key(Kind::Secret, "tls"), Object::Stored(renewed));
    assert_eq!(built(&overrides), "base\nnewnew");
    overrides.remove(key(Kind::ConfigMap, "base"));
    assert!(built(&overrides).contains("NothingSelected"));
}

#[test]
fn an_object_that_was_not_fetched_is_not_taken_for_missing() {
    let (snapshot, spec) = (Snapshot::new("default", true), from_value(files()).unwrap());
    let built = request(&spec).build(snapshot.with(&Overrides::default()));
    let wanted = [Query::Get(Key::new(Kind::Secret, "default", "tls"))];
    assert!(matches!(built, Err(BuildError::Unfetched(queries)) if queries == wanted));
}
