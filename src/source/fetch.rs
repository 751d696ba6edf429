//! Runs the pure builds against a cluster. Each function fetches what its build needs, and builds.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::jiff::Timestamp;

use super::input::status_of;
use super::object::{Key, Object};
use super::request::PreparedFiles;
use super::request_lists;
use super::rollout::{Rollout, WorkloadState};
use super::snapshot::{BuildResult, PARALLEL_READS, Snapshot, View};
use super::{
    Error, Ingredients, InstancePods, InstanceResources, OperatorResource, Overrides, Reader,
    Request, Serving, Stored, setting,
};
use crate::api::{
    Check, ConfigValidationSpec, Finding, Kind, Reason, RequestList, Source, StandInSecret,
    Workload, names,
};
use crate::candidate::{Bundle, CANDIDATE_SECRET, Candidate, Digest, Setting};
use crate::cluster::{ApiError, PodKind};
use crate::render;

impl Request<'_> {
    /// Also returns the renderer's warnings. `resources` are those of `source.instance`.
    pub async fn candidate(
        &self,
        reader: &Reader,
        resources: Option<&InstanceResources>,
    ) -> Result<(Candidate, Vec<Finding>), Error> {
        let (bundle, warnings) = self.bundle(reader, resources).await?;
        Ok((self.with_files(reader, resources, bundle).await?, warnings))
    }

    pub(crate) async fn bundle(
        &self,
        reader: &Reader,
        resources: Option<&InstanceResources>,
    ) -> Result<(Bundle, Vec<Finding>), Error> {
        reader.build(|view| self.prepare_files(view, resources)).await?.finish_aside().await
    }

    /// Builds a candidate from the given files, in the setting that the request asks for.
    pub async fn with_files(
        &self,
        reader: &Reader,
        resources: Option<&InstanceResources>,
        bundle: Bundle,
    ) -> Result<Candidate, Error> {
        let setting = reader.build(|view| self.setting(view, resources, &bundle, None)).await?;
        Ok(Candidate::new(bundle, setting))
    }

    /// The older pods of the mirrored workload, with the files of `candidate`.
    pub(crate) async fn rollout(
        &self,
        reader: &Reader,
        candidate: &Candidate,
        kinds: &[PodKind],
    ) -> Result<Rollout, Error> {
        let Some(workload) = self.workload().filter(|_| self.check.image.is_none()) else {
            return Ok(Rollout::default());
        };
        let setting = |view: View, kind: &PodKind| {
            self.setting(view, None, candidate.bundle(), Some(kind)).map(Some)
        };
        let mut rollout = rollout(reader, candidate, kinds, setting).await?;
        if !rollout.older.is_empty() {
            let state = WorkloadState::read(reader, workload).await?;
            rollout.is_stalled |= state.halt.is_some() || state.is_failing;
        }
        Ok(rollout)
    }

    /// The objects that the files are built from, even if they give no files.
    pub(crate) async fn ingredients(
        &self,
        reader: &Reader,
        resources: Option<&InstanceResources>,
    ) -> Result<Ingredients, Error> {
        reader.build(|view| Ingredients::gather(view, self, resources)).await
    }
}

impl WorkloadState {
    pub async fn read(reader: &Reader, workload: &Workload) -> Result<Self, ApiError> {
        reader.depend_on(status_of(&workload.kind.to_string()), &workload.name);
        Ok(Self::of(&reader.workload(workload.kind, &workload.name).await?))
    }
}

impl Ingredients {
    /// Adds today's version of each object that `base` has and these ingredients lack.
    pub async fn read_beside(&self, reader: &Reader, base: &Self) -> Result<Self, Error> {
        reader.build(|view| self.completed(view, base)).await
    }

    /// The check's request tests, with their ConfigMaps taken from these ingredients.
    pub async fn request_lists(
        &self,
        mut snapshot: Snapshot,
        check: &Check,
    ) -> Result<Vec<RequestList>, Error> {
        let objects = &self.as_objects(snapshot.namespace());
        snapshot
            .fetch_for(objects, &Overrides::default(), |view| request_lists::read(view, check))
            .await
    }

    /// Builds the files from these ingredients alone. Also returns the renderer's warnings.
    pub async fn bundle(
        &self,
        mut snapshot: Snapshot,
        check: &Check,
    ) -> Result<(Bundle, Vec<Finding>), Error> {
        let (owner, source) = &self.source().ok_or_else(|| Error::not_found("the source"))?;
        let (objects, none) = (&self.as_objects(snapshot.namespace()), &Overrides::default());
        let request = Request { source, check, owner: owner.clone(), runtime_secret: None };
        let prepare = |view: View| request.prepare_files(view, request.resources(view)?.as_ref());
        snapshot.fetch_for(objects, none, prepare).await?.finish_aside().await
    }
}

/// Returns the files and the renderer's warnings.
pub async fn render_instance(
    reader: &Reader,
    resources: &InstanceResources,
) -> Result<(Bundle, Vec<Finding>), Error> {
    let render = reader.build(|view| resources.prepare_render(view)).await?;
    run_aside(move || render.run()).await
}

impl PreparedFiles {
    /// Like [`Self::finish`], but a render does not block the async runtime.
    pub async fn finish_aside(self) -> Result<(Bundle, Vec<Finding>), Error> {
        match self {
            Self::Joined(_) => self.finish(),
            Self::Render(_) => run_aside(move || self.finish()).await,
        }
    }
}

async fn run_aside<T: Send + 'static>(
    render: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let task = tokio::task::spawn_blocking(render);
    task.await.map_err(|error| Error::new(Reason::RenderFailed, error))?
}

/// `staged` is the temporary Secret, when `check` is that of a staged candidate.
pub async fn resolve(
    reader: &Reader,
    check: &Check,
    serving: &Serving,
    bundle: &Bundle,
    staged: Option<&Stored>,
) -> Result<Setting, Error> {
    let mut overrides = Overrides::default();
    if let Some(staged) = staged {
        let key = Key::new(Kind::Secret, reader.namespace(), CANDIDATE_SECRET);
        overrides.replace(key, Object::Stored(staged.clone()));
    }
    reader.build_with(&overrides, |view| setting::build(view, check, serving, bundle)).await
}

impl Overrides {
    /// As [`Self::of`], and with the data for `withSecrets`.
    pub(crate) async fn read(reader: &Reader, spec: &ConfigValidationSpec) -> Result<Self, Error> {
        let mut overrides = Self::of(spec, reader.namespace())?;
        let stand_ins = |view: View| {
            let key = |it: &StandInSecret| view.key(Kind::Secret, &it.from);
            view.require(spec.with_secrets.iter().map(key))?;
            let stand_in = |it: &StandInSecret| {
                let found = view.get(key(it))?.and_then(Object::stored).cloned();
                let missing =
                    || Error::not_found(format!("Secret {}, named in withSecrets,", it.from));
                let mut secret = found.ok_or_else(missing)?;
                secret.metadata.name = Some(it.name.clone());
                Ok((view.key(Kind::Secret, &it.name), Object::Stored(secret)))
            };
            spec.with_secrets.iter().map(stand_in).collect::<BuildResult<Vec<_>>>()
        };
        reader.build(stand_ins).await?.into_iter().for_each(|(key, it)| overrides.replace(key, it));
        Ok(overrides)
    }
}

impl OperatorResource {
    pub async fn instance(reader: &Reader, name: &str) -> Result<Self, Error> {
        reader.build(|view| view.instance(name).cloned()).await
    }
}

impl InstanceResources {
    /// Returns `None` for a source of files.
    pub async fn of_source(
        reader: &Reader,
        source: &Source,
        overrides: &Overrides,
    ) -> Result<Option<Self>, Error> {
        let Some(instance) = &source.instance else { return Ok(None) };
        Self::read(reader, &instance.name, overrides).await.map(Some)
    }

    pub async fn read(reader: &Reader, name: &str, overrides: &Overrides) -> Result<Self, Error> {
        reader.build_with(overrides, |view| Self::select(view, name)).await
    }

    /// A digest that changes with any Secret or ConfigMap that the config refers to, in any
    /// namespace.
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

impl InstancePods {
    pub async fn read(reader: &Reader, instance: &OperatorResource) -> Result<Self, Error> {
        let set = reader.get::<StatefulSet>(&names::stateful_set(instance.name())).await?;
        Self::new(instance, set.as_ref())
    }

    /// The files with the running image and env, and then with the wanted ones if they differ.
    pub async fn candidates(
        &self,
        reader: &Reader,
        check: &Check,
        files: Bundle,
    ) -> Result<Vec<Candidate>, Error> {
        reader.build(|view| self.build(view, check, &files)).await
    }

    /// The StatefulSet's older pods, with the files of `candidates`.
    pub(crate) async fn rollout(
        &self,
        reader: &Reader,
        check: &Check,
        candidates: &[Candidate],
        kinds: &[PodKind],
    ) -> Result<Rollout, Error> {
        let Some(first) = candidates.first() else { return Ok(Rollout::default()) };
        let setting = |view: View, kind: &PodKind| {
            self.serving_as(kind)
                .map(|pod| setting::build(view, check, &pod, first.bundle()))
                .transpose()
        };
        rollout(reader, first, kinds, setting).await
    }
}

/// Leaves out a kind of pod that can't start with any config, such as one whose Secret is gone.
async fn rollout(
    reader: &Reader,
    of_template: &Candidate,
    kinds: &[PodKind],
    setting: impl Fn(View, &PodKind) -> BuildResult<Option<Setting>>,
) -> Result<Rollout, Error> {
    let mut settings = Vec::new();
    for kind in kinds {
        match reader.build(|view| setting(view, kind)).await {
            Err(error) if error.is_transient() => return Err(error),
            built => settings.extend(built.ok().flatten().map(|setting| (kind, setting))),
        }
    }
    Ok(Rollout::of(of_template, settings, Timestamp::now()))
}
