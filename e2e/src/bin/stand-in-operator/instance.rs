//! One reconcile of an Instance. The first error ends it.

use haproxy_preflight_e2e::kind::{
    FRONTEND, INSTANCE, Kind, LISTEN, SECRET, SELECTED, STATEFUL_SET,
};
use kube::api::{DynamicObject, ListParams, PostParams};
use kube::core::SelectorExt;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};

use crate::claim::{control, selector, set_status};
use crate::error::Error;
use crate::objects::Resources;
use crate::{render, stateful_set};

pub async fn reconcile(client: &Client, instance: &DynamicObject) -> Result<(), Error> {
    let namespace = instance.namespace().unwrap_or_default();
    let instances = INSTANCE.api(client, &namespace);
    let report = |phase, error: Option<&str>| {
        set_status(&instances, instance, json!({"phase": phase, "error": error}))
    };

    let mut all = Resources::new();
    for kind in SELECTED {
        let list = kind.api(client, &namespace).list(&ListParams::default()).await?;
        all.extend(list.into_iter().map(|resource| (kind, resource)));
    }
    let selector = selector(instance)?;
    let selected: Resources =
        all.iter().filter(|(_, resource)| selector.matches(resource.labels())).cloned().collect();
    if !selected.iter().any(|(kind, _)| [FRONTEND.name, LISTEN.name].contains(&kind.name)) {
        let error = "at least one listen or frontend must exist with the instance as owner";
        return report("Pending", Some(error)).await;
    }

    if let Err(error) = write(client, instance, &all, &selected).await {
        report("Error", Some(&error.0)).await?;
        return Err(error);
    }
    report("Running", None).await?;
    for (kind, resource) in &selected {
        let (api, generation) = (kind.api(client, &namespace), resource.metadata.generation);
        control(&api, resource, instance).await?;
        let status = json!({"phase": "Active", "error": null, "observedGeneration": generation});
        set_status(&api, resource, status).await?;
    }
    Ok(())
}

async fn write(
    client: &Client,
    instance: &DynamicObject,
    all: &Resources,
    selected: &Resources,
) -> Result<(), Error> {
    let (name, namespace) = (instance.name_any(), instance.namespace().unwrap_or_default());
    let files = render::files(client, instance, all, selected).await?;
    let data = render::secret_data(&files);
    let spec = stateful_set::spec(instance, &files);

    let secrets = SECRET.api(client, &namespace);
    put(&secrets, SECRET, &format!("{name}-haproxy-config"), instance, "data", data).await?;
    let sets = STATEFUL_SET.api(client, &namespace);
    put(&sets, STATEFUL_SET, &format!("{name}-haproxy"), instance, "spec", spec).await
}

/// Creates the object, or replaces one of its fields. The API server fills a StatefulSet with
/// defaults, so that one always differs, and is updated in every reconcile.
async fn put(
    api: &Api<DynamicObject>,
    kind: Kind<'_>,
    name: &str,
    instance: &DynamicObject,
    field: &str,
    value: Value,
) -> Result<(), Error> {
    let stored = api.get_opt(name).await?;
    let blank = || DynamicObject::new(name, &kind.resource()).data(json!({}));
    let mut object = stored.clone().unwrap_or_else(blank);
    object.data[field] = value;
    let owners = object.owner_references_mut();
    if !owners.iter().any(|owner| Some(&owner.uid) == instance.metadata.uid.as_ref()) {
        owners.extend(instance.owner_ref(&INSTANCE.resource()));
    }
    match stored {
        None => drop(api.create(&PostParams::default(), &object).await?),
        Some(stored) if stored == object => {}
        Some(_) => drop(api.replace(name, &PostParams::default(), &object).await?),
    }
    Ok(())
}
