//! What a fresh render would change in the runtime Secret.

use crate::api::{ConfigGate, Kind};
use crate::candidate::Bundle;
use crate::cli::diff;
use crate::cluster::owning_instance;
use crate::diagnose::map_by_sections;
use crate::source::{
    self, InstanceResources, Overrides, Reader, Request, Stored, with_ordered_entries,
};

/// The error says why there is no diff.
pub async fn diff(reader: &Reader, gate: &ConfigGate) -> Result<String, String> {
    let secret =
        reader.stored(Kind::Secret, &gate.secret_name()).await.map_err(|it| it.to_string())?;
    let fresh = render(reader, gate).await.map_err(|error| format!("no fresh render: {error}"))?;
    let Some(secret) = secret else { return Ok(between(&Bundle::default(), &fresh)) };
    if let Some(instance) = owning_instance(&secret.metadata) {
        let (mut running, fresh) =
            (with_ordered_entries(secret.files()), with_ordered_entries(fresh));
        map_by_sections(&mut running, instance, Some(&fresh));
        Ok(between(&running, &fresh))
    } else if is_as_written(gate, &secret) || secret.files().digest() == fresh.digest() {
        Ok(between(&secret.bundle(), &fresh))
    } else {
        // After a hand edit the source map is stale, so redaction could miss a secret line.
        Err(format!(
            "Secret {} is not as this gate wrote it, so its lines can't be shown",
            secret.name()
        ))
    }
}

fn between(running: &Bundle, fresh: &Bundle) -> String {
    diff::between(("running", running), ("fresh", fresh))
}

async fn render(reader: &Reader, gate: &ConfigGate) -> Result<Bundle, source::Error> {
    let request = Request::of_gate(gate);
    let resources =
        InstanceResources::of_source(reader, request.source, &Overrides::default()).await?;
    Ok(request.bundle(reader, resources.as_ref()).await?.0)
}

fn is_as_written(gate: &ConfigGate, secret: &Stored) -> bool {
    let digest = secret.files().digest();
    let mut inventory = gate.status.iter().flat_map(|status| &status.inventory);
    inventory.any(|entry| entry.name == secret.name() && entry.files_digest == digest.as_str())
}
