//! Small writes that several modules need.

use std::collections::BTreeMap;
use std::fmt::Debug;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{ApiResource, DynamicObject};
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{ApiError, During};

/// Deletes this very object, and what it owns. It is no error if it is gone or replaced.
pub async fn delete<K>(client: &Client, object: &ObjectMeta) -> Result<(), ApiError>
where
    K: Resource<DynamicType = ()>,
{
    // Without `Background`, deleting a Job orphans its Pod and its Secret.
    let params = DeleteParams::background()
        .preconditions(Preconditions { uid: object.uid.clone(), resource_version: None });
    let (api, name) = locate::<K>(client, object);
    match api.delete(name, &params).await.during(format!("delete {} {name}", K::kind(&()))) {
        Err(error) if !error.is_not_found() && !error.is_conflict() => Err(error),
        _ => Ok(()),
    }
}

/// It is no error if the object is gone.
pub async fn annotate<K>(api: &Api<K>, name: &str, key: &str, value: &str) -> Result<(), ApiError>
where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    annotate_all(api, name, &BTreeMap::from([(key, value.to_owned())])).await
}

/// Sets several annotations in one write, and removes those that are `None`. It is no error if the object is gone.
pub async fn annotate_all<K>(
    api: &Api<K>,
    name: &str,
    annotations: &BTreeMap<&str, impl Serialize>,
) -> Result<(), ApiError>
where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
    let result = api.patch_metadata(name, &PatchParams::default(), &patch).await;
    let keys = Vec::from_iter(annotations.keys().copied()).join(" and ");
    match result.during(format!("set {keys} on {name}")) {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}

/// Replaces the status, unless the object has changed since it was read. Returns the new
/// resource version.
pub async fn write_status<K>(
    client: &Client,
    object: &ObjectMeta,
    status: &impl Serialize,
) -> Result<Option<String>, ApiError>
where
    K: Resource<DynamicType = ()>,
{
    let (api, name) = locate::<K>(client, object);
    let mut body = DynamicObject::new(name, &ApiResource::erase::<K>(&()));
    body.metadata.resource_version.clone_from(&object.resource_version);
    body.data = json!({"status": status});
    let written = api.replace_status(name, &PostParams::default(), &body).await;
    Ok(written.during(format!("write the status of {name}"))?.metadata.resource_version)
}

/// Merges into the status, whatever has happened to the object since it was read.
pub async fn patch_status<K>(
    client: &Client,
    object: &ObjectMeta,
    status: &impl Serialize,
) -> Result<(), ApiError>
where
    K: Resource<DynamicType = ()>,
{
    let (api, name) = locate::<K>(client, object);
    let patch = Patch::Merge(json!({"status": status}));
    let written = api.patch_status(name, &PatchParams::default(), &patch).await;
    written.map(drop).during(format!("write the status of {name}"))
}

fn locate<'a, K>(client: &Client, object: &'a ObjectMeta) -> (Api<DynamicObject>, &'a str)
where
    K: Resource<DynamicType = ()>,
{
    let namespace = object.namespace.as_deref().unwrap_or_default();
    let api = Api::namespaced_with(client.clone(), namespace, &ApiResource::erase::<K>(&()));
    (api, object.name.as_deref().unwrap_or_default())
}
