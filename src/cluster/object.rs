//! Reading an object's metadata.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    ManagedFieldsEntry, ObjectMeta, OwnerReference,
};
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

/// As the operator writes it, without `controller`.
pub(crate) fn instance_as_owner(instance: &ObjectMeta) -> OwnerReference {
    OwnerReference {
        api_version: Kind::Instance.resource().api_version,
        kind: Kind::Instance.to_string(),
        name: instance.name.clone().unwrap_or_default(),
        uid: instance.uid.clone().unwrap_or_default(),
        ..OwnerReference::default()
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

/// Who last wrote an object's spec, data or labels, and when. It has no list of fields.
pub(crate) fn last_edit(object: &ObjectMeta) -> Option<ManagedFieldsEntry> {
    let content = ["/f:spec", "/f:data", "/f:stringData", "/f:binaryData", "/f:metadata/f:labels"];
    let wrote_content = |entry: &&ManagedFieldsEntry| {
        let fields = entry.fields_v1.as_ref();
        fields.is_none_or(|fields| content.iter().any(|it| fields.0.pointer(it).is_some()))
    };
    let entries = object.managed_fields.iter().flatten().filter(wrote_content);
    let ManagedFieldsEntry { manager, time, .. } = entries.max_by_key(|entry| &entry.time)?;
    Some(ManagedFieldsEntry { manager: manager.clone(), time: time.clone(), ..Default::default() })
}

pub fn age(object: &ObjectMeta, now: Timestamp) -> SignedDuration {
    object.creation_timestamp.as_ref().map_or(SignedDuration::ZERO, |t| now.duration_since(t.0))
}
