//! Reads an `AdmissionReview`, and tells whether it is a write of the operator that we must judge.

use axum::http::StatusCode;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use serde::de::DeserializeOwned;

use super::write::{Write, Written};
use crate::api::names;
use crate::cluster::owning_instance;
use crate::source::haproxy_container;

/// A kind that the operator writes for an Instance.
pub trait Gated: Resource + DeserializeOwned {
    fn name_for(instance: &str) -> String;
    fn differs_from(&self, old: &Self) -> bool;
    fn written(self) -> Written;
}

impl Gated for Secret {
    fn name_for(instance: &str) -> String {
        names::runtime_secret(instance)
    }

    fn differs_from(&self, old: &Self) -> bool {
        self.data != old.data
    }

    fn written(self) -> Written {
        Written::Secret(Box::new(self))
    }
}

impl Gated for StatefulSet {
    fn name_for(instance: &str) -> String {
        names::stateful_set(instance)
    }

    fn differs_from(&self, old: &Self) -> bool {
        let [new, old] =
            [self, old].map(|set| haproxy_container(set).map(|c| (&c.image, &c.env, &c.env_from)));
        new != old
    }

    fn written(self) -> Written {
        Written::StatefulSet(Box::new(self))
    }
}

/// Tests again what the webhook's `matchConditions` test, so that a looser copy of them blocks
/// nothing else.
pub fn parse<K: Gated>(
    bytes: &[u8],
) -> Result<(AdmissionResponse, Option<Write>), (StatusCode, &'static str)> {
    let request = request_in::<K>(bytes)?;
    let response = AdmissionResponse::from(&request);
    let AdmissionRequest { object, old_object, namespace, dry_run, .. } = request;
    let write = object.zip(namespace).and_then(|(mut object, namespace)| {
        let versions = [object.meta(), old_object.as_ref().unwrap_or(&object).meta()];
        let owned = versions.into_iter().find(|version| owning_instance(version).is_some())?;
        let (instance, owners) =
            (owning_instance(owned)?.to_owned(), owned.owner_references.clone());
        let is_gated = owned.name == Some(K::name_for(&instance))
            && old_object.as_ref().is_none_or(|old| object.differs_from(old));
        // A write that also drops the owner is still the Instance's.
        object.meta_mut().owner_references = owners;
        is_gated.then(|| Write { namespace, instance, object: object.written(), dry_run })
    });
    Ok((response, write))
}

pub fn request_in<K: Resource + DeserializeOwned>(
    bytes: &[u8],
) -> Result<AdmissionRequest<K>, (StatusCode, &'static str)> {
    let review = serde_json::from_slice::<AdmissionReview<K>>(bytes).ok();
    let request = review.and_then(|review| review.try_into().ok());
    request.ok_or((StatusCode::BAD_REQUEST, "the body is not an AdmissionReview"))
}
