//! Reads the objects of one namespace from the API server, and remembers which.
//!
//! Reads are live, but for [`Reader::listing_from`]. Nothing is kept between reconciles, so no
//! Secret stays in memory and a promotion never rests on a stale copy.

use std::collections::HashMap;
use std::fmt::{Debug, Display};

use futures::TryFutureExt;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DynamicObject, ListParams, VersionMatch};
use kube::core::Selector;
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{Input, Stored, Which};
use crate::api::Kind;
use crate::api::names::can_exist;
use crate::cluster::{ApiError, During, api_of};

type Announce = Box<dyn Fn(Input) + Send + Sync>;
type OldestVersion = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub struct Reader {
    client: Client,
    namespace: String,
    /// Whether the operator's references to Secrets of other namespaces are followed.
    pub(super) cross_namespace: bool,
    announce: Announce,
    oldest_version: OldestVersion,
    inputs: Mutex<Vec<Input>>,
    stored: Mutex<HashMap<(Kind, String, String), Option<Stored>>>,
}

impl Reader {
    pub fn new(client: &Client, namespace: &str, cross_namespace: bool) -> Self {
        Self {
            client: client.clone(),
            namespace: namespace.to_owned(),
            cross_namespace,
            announce: Box::new(|_| ()),
            oldest_version: Box::new(|_| None),
            inputs: Mutex::default(),
            stored: Mutex::default(),
        }
    }

    /// Tells of each input before it is read, so that no change after the read can be missed.
    pub fn announcing(self, announce: impl Fn(Input) + Send + Sync + 'static) -> Self {
        Self { announce: Box::new(announce), ..self }
    }

    /// Lets the API server answer a list from its cache, if that is no older than the resource
    /// version given for the kind. From etcd, it decodes the whole namespace to apply a selector.
    pub fn listing_from(
        self,
        oldest_version: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self { oldest_version: Box::new(oldest_version), ..self }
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
        self.note(&kind, &self.namespace, name);
    }

    pub async fn get<K>(&self, name: &str) -> Result<Option<K>, ApiError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + DeserializeOwned + Debug,
    {
        self.get_in(&self.namespace, name).await
    }

    /// One of the operator's resources. Without its CRD there is none.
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

    pub async fn config_maps(&self, selector: &Selector) -> Result<Vec<Stored>, ApiError> {
        let api = Api::<ConfigMap>::namespaced(self.client.clone(), &self.namespace);
        Ok(self.list(api, Kind::ConfigMap, selector).await?.into_iter().map(Stored::from).collect())
    }

    /// A Secret or ConfigMap. It is fetched once, so all its keys are of one version.
    pub async fn stored(&self, kind: Kind, name: &str) -> Result<Option<Stored>, ApiError> {
        self.stored_in(kind, &self.namespace, name).await
    }

    pub(super) async fn stored_in(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Stored>, ApiError> {
        let key = (kind, namespace.to_owned(), name.to_owned());
        if let Some(known) = self.stored.lock().get(&key) {
            return Ok(known.clone());
        }
        let found = match kind {
            Kind::Secret => self.get_in::<Secret>(namespace, name).await?.map(Stored::from),
            _ => self.get_in::<ConfigMap>(namespace, name).await?.map(Stored::from),
        };
        Ok(self.stored.lock().entry(key).or_insert(found).clone())
    }

    /// Reads no data, so it may look into any namespace.
    pub async fn metadata(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<ObjectMeta>, ApiError> {
        if let Some(known) = self.stored.lock().get(&(kind, namespace.into(), name.into())) {
            return Ok(known.as_ref().map(|stored| stored.metadata.clone()));
        }
        self.note(&kind, namespace, name);
        if !can_exist(namespace) || !can_exist(name) {
            return Ok(None);
        }
        let result = api_of(&self.client, namespace, kind).get_metadata(name).await;
        absent_if_not_found(
            result.map(|found| found.metadata).during(format!("read {kind} {name}")),
        )
    }

    async fn get_in<K>(&self, namespace: &str, name: &str) -> Result<Option<K>, ApiError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + DeserializeOwned + Debug,
    {
        let kind = K::kind(&());
        self.note(&kind, namespace, name);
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
        // Until the list is in, we can't know which objects might leave the selection.
        (self.announce)(input(Which::Selected(Selector::default())));
        self.inputs.lock().push(input(Which::Selected(selector.clone())));
        let live = ListParams::default().labels_from(selector);
        let result = match (self.oldest_version)(&kind.to_string()) {
            Some(version) => {
                let cached = live.clone().at(&version).matching(VersionMatch::NotOlderThan);
                // A cache that is still filling, or far behind, refuses.
                api.list(&cached).or_else(|_| api.list(&live)).await
            }
            None => api.list(&live).await,
        };
        let listed = absent_if_not_found(result.during(format!("list {kind}s")))?;
        let items = listed.map(|list| list.items).unwrap_or_default();
        self.inputs.lock().extend(items.iter().map(|item| input(Which::Named(item.name_any()))));
        Ok(items)
    }

    fn note(&self, kind: &impl Display, namespace: &str, name: &str) {
        let which = Which::Named(name.to_owned());
        let input = Input { kind: kind.to_string(), namespace: namespace.to_owned(), which };
        (self.announce)(input.clone());
        self.inputs.lock().push(input);
    }
}

fn absent_if_not_found<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
