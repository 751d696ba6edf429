//! Reads objects from the API server, and records which, so that their changes start a reconcile.
//!
//! Nothing is cached between reconciles, so a build never uses a stale copy.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{Debug, Display};
use std::sync::Arc;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{ConfigMap, Secret, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DynamicObject, ListParams};
use kube::core::Selector;
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::object::{Key, Object, ObjectKind};
use super::snapshot::{BuildResult, Fetch, Query, Snapshot, View};
use super::{Error, Input, OperatorResource, Overrides, Stored, Which};
use crate::api::names::can_exist;
use crate::api::{Kind, WorkloadKind};
use crate::cluster::{ApiError, During, api_of, list_at_most};

type Announce = Box<dyn Fn(Input) + Send + Sync>;
type FetchedOnce<T> = Mutex<HashMap<Key, Arc<OnceCell<T>>>>;

pub struct Reader {
    client: Client,
    namespace: String,
    /// Whether the operator's references to Secrets of other namespaces are followed.
    cross_namespace: bool,
    announce: Announce,
    inputs: Mutex<Vec<Input>>,
    stored: FetchedOnce<Option<Stored>>,
    workloads: FetchedOnce<Value>,
    /// The ConfigMaps that each selector has matched.
    selected: Mutex<Vec<(Selector, Vec<Stored>)>>,
    overrides: Overrides,
}

impl Reader {
    pub fn new(client: &Client, namespace: &str, cross_namespace: bool) -> Self {
        Self {
            client: client.clone(),
            namespace: namespace.to_owned(),
            cross_namespace,
            announce: Box::new(|_| ()),
            inputs: Mutex::default(),
            stored: Mutex::default(),
            workloads: Mutex::default(),
            selected: Mutex::default(),
            overrides: Overrides::default(),
        }
    }

    /// Applies these to every build that has no overrides of its own.
    pub(crate) fn overriding(self, overrides: Overrides) -> Self {
        Self { overrides, ..self }
    }

    pub(crate) fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    pub(crate) fn empty_snapshot(&self) -> Snapshot {
        Snapshot::new(&self.namespace, self.cross_namespace)
    }

    /// Calls `announce` before each read, so that the caller misses no change after the read.
    pub fn announcing(self, announce: impl Fn(Input) + Send + Sync + 'static) -> Self {
        Self { announce: Box::new(announce), ..self }
    }

    #[deprecated(note = "it has no effect: every list is read live")]
    pub fn listing_from(self, _: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn take_inputs(&self) -> Vec<Input> {
        std::mem::take(&mut self.inputs.lock())
    }

    /// Declares an input that the caller reads elsewhere.
    pub fn depend_on(&self, kind: impl Display, name: &str) {
        self.record(&kind, &self.namespace, name);
    }

    /// Fetches a new snapshot for `build`, and returns what `build` makes of it.
    pub(crate) async fn build_with<T>(
        &self,
        overrides: &Overrides,
        build: impl Fn(View) -> BuildResult<T>,
    ) -> Result<T, Error> {
        self.empty_snapshot().fetch_for(self, overrides, build).await
    }

    pub(super) async fn build<T>(
        &self,
        build: impl Fn(View) -> BuildResult<T>,
    ) -> Result<T, Error> {
        self.build_with(&self.overrides, build).await
    }

    pub async fn get<K>(&self, name: &str) -> Result<Option<K>, ApiError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + DeserializeOwned + Debug,
    {
        self.get_in(&self.namespace, name).await
    }

    /// Gets one of the operator's resources. A missing CRD counts as a missing object.
    pub async fn resource(
        &self,
        kind: Kind,
        name: &str,
    ) -> Result<Option<DynamicObject>, ApiError> {
        self.depend_on(kind, name);
        if !can_exist(name) {
            return Ok(None);
        }
        let result = api_of(&self.client, &self.namespace, kind).get(name).await;
        absent_if_not_found(result.during(format!("read {kind} {name}")))
    }

    pub async fn resources(
        &self,
        kind: Kind,
        selector: &Selector,
    ) -> Result<Vec<DynamicObject>, ApiError> {
        self.list(api_of(&self.client, &self.namespace, kind), kind, selector).await
    }

    /// They are listed once, so every build sees the same versions.
    pub async fn config_maps(&self, selector: &Selector) -> Result<Vec<Stored>, ApiError> {
        if let Some((_, maps)) = self.selected.lock().iter().find(|it| it.0 == *selector) {
            return Ok(maps.clone());
        }
        let api = Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace);
        let listed = self.list(api, Kind::ConfigMap, selector).await?;
        let maps = Vec::from_iter(listed.into_iter().map(Stored::from));
        self.selected.lock().push((selector.clone(), maps.clone()));
        Ok(maps)
    }

    /// A Secret or ConfigMap. It is fetched once, so all its keys are of one version.
    pub async fn stored(&self, kind: Kind, name: &str) -> Result<Option<Stored>, ApiError> {
        self.stored_in(kind, &self.namespace, name).await
    }

    async fn stored_in(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Stored>, ApiError> {
        let cell = self.stored.lock().entry(Key::new(kind, namespace, name)).or_default().clone();
        let fetch = async || match kind {
            Kind::Secret => Ok(self.get_in::<Secret>(namespace, name).await?.map(Stored::from)),
            _ => Ok(self.get_in::<ConfigMap>(namespace, name).await?.map(Stored::from)),
        };
        cell.get_or_try_init(fetch).await.cloned()
    }

    /// Reads only metadata, so it is allowed in any namespace.
    pub async fn metadata(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<ObjectMeta>, ApiError> {
        if let Some(known) =
            self.stored.lock().get(&Key::new(kind, namespace, name)).and_then(|it| it.get())
        {
            return Ok(known.as_ref().map(|stored| stored.metadata.clone()));
        }
        self.record(&kind, namespace, name);
        if !can_exist(namespace) || !can_exist(name) {
            return Ok(None);
        }
        let result = api_of(&self.client, namespace, kind).get_metadata(name).await;
        absent_if_not_found(
            result.map(|found| found.metadata).during(format!("read {kind} {name}")),
        )
    }

    /// Its spec, status and generation, or `null` if it does not exist.
    pub(super) async fn workload(&self, kind: WorkloadKind, name: &str) -> Result<Value, ApiError> {
        let cell = self
            .workloads
            .lock()
            .entry(Key::workload(kind, &self.namespace, name))
            .or_default()
            .clone();
        let fetch = async || {
            self.depend_on(kind, name);
            if !can_exist(name) {
                return Ok(Value::Null);
            }
            let api = Api::<DynamicObject>::namespaced_with(
                self.client.clone(),
                &self.namespace,
                &kind.resource(),
            );
            let found = api.get_opt(name).await.during(format!("read {kind} {name}"))?;
            let Some(DynamicObject { metadata, mut data, .. }) = found else {
                return Ok(Value::Null);
            };
            data["metadata"]["generation"] = metadata.generation.into();
            Ok(data)
        };
        cell.get_or_try_init(fetch).await.cloned()
    }

    /// Those of the Services, each as `namespace/name`, that exist or that we may not see.
    pub(crate) async fn existing_services(
        &self,
        mut services: BTreeSet<String>,
    ) -> Result<BTreeSet<String>, ApiError> {
        let named = services.iter().filter_map(|service| service.split_once('/'));
        named.clone().for_each(|(namespace, name)| self.record(&"Service", namespace, name));
        for namespace in BTreeSet::from_iter(named.map(|(namespace, _)| namespace.to_owned())) {
            let api = Api::<Service>::namespaced(self.client.clone(), &namespace);
            let listed =
                match api.list_metadata(&ListParams::default()).await.during("list Services") {
                    Err(error) if error.is_refusal() => continue,
                    listed => BTreeSet::from_iter(listed?.iter().map(ResourceExt::name_any)),
                };
            let prefix = format!("{namespace}/");
            services.retain(|it| it.strip_prefix(&prefix).is_none_or(|name| listed.contains(name)));
        }
        Ok(services)
    }

    async fn get_in<K>(&self, namespace: &str, name: &str) -> Result<Option<K>, ApiError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + DeserializeOwned + Debug,
    {
        let kind = K::kind(&());
        self.record(&kind, namespace, name);
        if !can_exist(namespace) || !can_exist(name) {
            return Ok(None);
        }
        let api = Api::<K>::namespaced(self.client.clone(), namespace);
        api.get_opt(name).await.during(format!("read {kind} {name}"))
    }

    async fn list<K>(
        &self,
        api: Api<K>,
        kind: Kind,
        selector: &Selector,
    ) -> Result<Vec<K>, ApiError>
    where
        K: Resource + Clone + DeserializeOwned + Debug,
    {
        let input =
            |which| Input { kind: kind.to_string(), namespace: self.namespace.clone(), which };
        // Any object may leave the selection while the list is under way, so announce them all.
        let all = input(Which::Selected(Selector::default()));
        (self.announce)(all.clone());
        let (limit, action) = (list_limit_mib(kind), format!("list {kind}s"));
        let listed =
            absent_if_not_found(list_at_most(&self.client, &api, selector, limit, &action).await);
        // After a failure we don't know the members, so any change may be the cure.
        let selected = input(Which::Selected(selector.clone()));
        self.inputs.lock().push(if listed.is_ok() { selected } else { all });
        let items = listed?.unwrap_or_default();
        self.inputs.lock().extend(items.iter().map(|item| input(Which::Named(item.name_any()))));
        Ok(items)
    }

    fn record(&self, kind: &impl Display, namespace: &str, name: &str) {
        let which = Which::Named(name.to_owned());
        let input = Input { kind: kind.to_string(), namespace: namespace.to_owned(), which };
        (self.announce)(input.clone());
        self.inputs.lock().push(input);
    }
}

impl Fetch for Reader {
    async fn fetch(&self, query: &Query) -> Result<Vec<Object>, ApiError> {
        let resource = |kind, object| Object::Resource(OperatorResource::new(kind, object));
        let Key { kind, namespace, name } = match query {
            Query::Get(key) => key,
            Query::List(Kind::ConfigMap, selector) => {
                let maps = self.config_maps(selector).await?;
                return Ok(maps.into_iter().map(Object::Stored).collect());
            }
            Query::List(kind, selector) => {
                let objects = self.resources(*kind, selector).await?;
                return Ok(objects.into_iter().map(|it| resource(*kind, it)).collect());
            }
        };
        Ok(Vec::from_iter(match *kind {
            ObjectKind::Config(kind @ (Kind::Secret | Kind::ConfigMap)) => {
                self.stored_in(kind, namespace, name).await?.map(Object::Stored)
            }
            ObjectKind::Config(kind) => {
                self.resource(kind, name).await?.map(|it| resource(kind, it))
            }
            ObjectKind::Workload(kind) => {
                let template =
                    self.workload(kind, name).await?.pointer_mut("/spec/template").map(Value::take);
                template.and_then(|it| serde_json::from_value(it).ok()).map(Object::Workload)
            }
        }))
    }
}

/// A fragment's text goes into a Secret of 1 MiB. A resource is far larger than its lines of config.
fn list_limit_mib(kind: Kind) -> usize {
    if kind == Kind::ConfigMap { 16 } else { 64 }
}

fn absent_if_not_found<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
