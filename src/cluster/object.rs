//! Reading an object's metadata.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use crate::api::Kind;

/// Leaves out `blockOwnerDeletion`, which needs a right on the owner's finalizers.
pub fn owner_reference<K: Resource<DynamicType = ()>>(owner: &K) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into(),
        kind: K::kind(&()).into(),
        name: owner.name_any(),
        uid: owner.uid().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    }
}

pub fn controller_of(object: &ObjectMeta) -> Option<&OwnerReference> {
    object.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

pub fn controller_uid(object: &ObjectMeta) -> Option<&str> {
    controller_of(object).map(|owner| owner.uid.as_str())
}

pub fn is_owned_by(object: &ObjectMeta, owner: &ObjectMeta) -> bool {
    controller_uid(object).is_some_and(|uid| Some(uid) == owner.uid.as_deref())
}

/// The Instance for which the operator made this object.
pub fn owning_instance(object: &ObjectMeta) -> Option<&str> {
    let group = Kind::Instance.resource().group + "/";
    let mut owners = object.owner_references.iter().flatten();
    let owner = owners.find(|o| o.kind == "Instance" && o.api_version.starts_with(&group))?;
    Some(&owner.name)
}

pub fn age(object: &ObjectMeta, now: Timestamp) -> SignedDuration {
    object.creation_timestamp.as_ref().map_or(SignedDuration::ZERO, |t| now.duration_since(t.0))
}
