//! Fetches the Secrets and ConfigMaps of a source, and makes its files.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Error, InstanceResources, Reader, Stored, files};
use crate::api::{Culprit, FileSource, Finding, Kind, Reason};
use crate::candidate::{Bundle, Digest};
use crate::cluster::ApiError;
use crate::render::{self, Reference, Rendered};

const PARALLEL_READS: usize = 8;
const WARNING_LIMIT: usize = 20;

/// The files, and the renderer's warnings.
pub async fn render_instance(
    reader: &Reader,
    family: &InstanceResources,
) -> Result<(Bundle, Vec<Finding>), Error> {
    let mut inputs = family.inputs();
    let references = render::references(&inputs);
    for reference in &references {
        permit(reader, family, reference)?;
    }
    let wanted = references.into_iter().map(|r| (r.kind, r.namespace, r.name)).collect();
    for stored in fetch(reader, wanted).await? {
        let key = (stored.metadata.namespace.clone().unwrap_or_default(), stored.name().to_owned());
        match stored.kind {
            Kind::Secret => inputs.secrets.insert(key, stored.data),
            _ => inputs.config_maps.insert(key, stored.into_operators_view()),
        };
    }
    let task = tokio::task::spawn_blocking(move || render::render(&inputs));
    let Rendered { bundle, mut warnings } =
        task.await.map_err(|error| Error::new(Reason::RenderFailed, error))??;
    warnings.extend(family.given_in_vain().map(|member| {
        let message = "the Instance's selector does not match its labels, so it was not checked";
        Finding::warning(message).blaming(member.culprit())
    }));
    if warnings.len() > WARNING_LIMIT {
        let cut = warnings.drain(WARNING_LIMIT..).count();
        warnings
            .push(Finding::warning(format!("{cut} more warnings of the renderer are not shown")));
    }
    Ok((bundle, warnings))
}

impl InstanceResources {
    /// Changes with any Secret or ConfigMap that the config refers to, in whatever namespace.
    pub async fn references_digest(&self, reader: &Reader) -> Result<Digest, ApiError> {
        let versions = stream::iter(render::references(&self.inputs())).map(|r| async move {
            let found = reader.metadata(r.kind, &r.namespace, &r.name).await?;
            let version = found.and_then(|metadata| metadata.resource_version).unwrap_or_default();
            Ok(format!("{}/{}/{}@{version}", r.kind, r.namespace, r.name))
        });
        let versions: BTreeSet<_> = versions.buffered(PARALLEL_READS).try_collect().await?;
        Ok(Digest::of(versions))
    }
}

/// We can read every Secret, and must not do so for someone who can't.
fn permit(reader: &Reader, family: &InstanceResources, reference: &Reference) -> Result<(), Error> {
    let Reference { kind, namespace, name, by } = reference;
    let obstacle = if namespace == reader.namespace() {
        return Ok(());
    } else if family.given.contains(&Culprit::new(by.kind, &by.name)) {
        "an object in `with` may not refer to another namespace"
    } else if !reader.cross_namespace {
        "the controller runs without --cross-namespace-secrets"
    } else {
        return Ok(());
    };
    let message = format!("{by} refers to {kind} {namespace}/{name}, and {obstacle}");
    Err(Error::new(Reason::SourceForbidden, message).blaming(by.clone()))
}

pub(super) async fn read_files(
    reader: &Reader,
    list: &[FileSource],
    owner: &Culprit,
) -> Result<Bundle, Error> {
    let named = |kind, name: &String| (kind, reader.namespace().to_owned(), name.clone());
    let maps =
        list.iter().filter_map(|f| Some(named(Kind::ConfigMap, &f.config_map.as_ref()?.name)));
    let secrets = list.iter().filter_map(|f| Some(named(Kind::Secret, &f.secret.as_ref()?.name)));
    let wanted = maps.chain(secrets).collect();
    let mut stored = fetch(reader, wanted).await?;
    for file in list {
        if let Some(labels) = &file.fragments {
            stored.extend(reader.config_maps(&files::selector(&file.name, labels)?).await?);
        }
    }
    files::assemble(list, &stored, owner)
}

/// Leaves out what doesn't exist: whoever needs it can say so better.
async fn fetch(
    reader: &Reader,
    wanted: BTreeSet<(Kind, String, String)>,
) -> Result<Vec<Stored>, ApiError> {
    let reads = stream::iter(wanted).map(|(kind, namespace, name)| async move {
        reader.stored_in(kind, &namespace, &name).await
    });
    let found: Vec<_> = reads.buffered(PARALLEL_READS).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}
