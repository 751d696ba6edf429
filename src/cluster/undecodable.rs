//! Finds the field for which a watch could not decode an object.

use kube::core::error_boundary::InvalidObject;
use kube::core::{ApiResource, DynamicObject};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

/// The watch keeps only the error's text, which has no path. So the object is read again.
pub async fn why_undecodable<K>(client: &Client, invalid: &InvalidObject) -> String
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    let [namespace, name] = [&invalid.metadata.namespace, &invalid.metadata.name]
        .map(|it| it.as_deref().unwrap_or_default());
    let resource = ApiResource::erase::<K>(&());
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    let found = api.get(name).await.ok().and_then(|object| serde_json::to_value(object).ok());
    match found.and_then(|json| serde_path_to_error::deserialize::<_, K>(json).err()) {
        Some(error) => format!("{} cannot be decoded: {}", error.path(), error.inner()),
        None => format!("cannot be decoded: {}", invalid.error),
    }
}
