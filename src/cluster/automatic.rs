//! The gate that an Instance gets from its namespace's label.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};

use super::{ApiError, During, instance_as_owner};
use crate::api::names::{self, label};
use crate::api::{ConfigGate, ConfigGateSpec, Mode, Source};

/// Creates the gate, or returns the one that another replica has just created. It gets the
/// Instance's name, with a suffix if another gate has taken that.
pub async fn automatic_gate(
    client: &Client,
    instance: &ObjectMeta,
) -> Result<ConfigGate, ApiError> {
    let name = instance.name.as_deref().unwrap_or_default();
    let api = Api::namespaced(client.clone(), instance.namespace.as_deref().unwrap_or_default());
    let action = format!("create a ConfigGate for Instance {name}");
    for gate_name in [name.to_owned(), names::with_suffix(name, "-operator")] {
        let created = api.create(&PostParams::default(), &gate(&gate_name, instance)).await;
        let gate = match created.during(&action) {
            Err(error) if error.is_conflict() => api.get(&gate_name).await.during(&action)?,
            result => result?,
        };
        if gate.spec.mode == Mode::Operator && gate.instance() == Some(name) {
            return Ok(gate);
        }
    }
    Err(ApiError::new(action, "other gates have its names; make one in mode Operator by hand"))
}

fn gate(name: &str, instance: &ObjectMeta) -> ConfigGate {
    let instance_name = instance.name.clone().unwrap_or_default();
    let source = Source::of_instance(&instance_name);
    let mut gate = ConfigGate::new(name, ConfigGateSpec::new(Mode::Operator, source));
    gate.labels_mut().insert(label::AUTOMATIC.to_owned(), "true".to_owned());
    gate.owner_references_mut().push(instance_as_owner(instance));
    gate
}
