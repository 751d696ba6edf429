//! Reads what the decision about a validation needs.
//!
//! A cache that lacks an object may only be behind, so the API server is asked to confirm that.

use futures::future::try_join_all;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ListParams, ObjectMeta};
use kube::{Api, Resource, ResourceExt};

use crate::api::names::{self, label};
use crate::api::{ConfigValidation, Culprit, Kind, Reason};
use crate::candidate::{Candidate, Comparison};
use crate::check::CheckHistory;
use crate::cluster::{ApiError, Cache, During, is_owned_by};
use crate::controller::context::Context;
use crate::policy::validation::{
    Leftovers, Observed, Progress, Started, State, Timers, may_await_secret,
};
use crate::runner::CheckError;
use crate::runner::job::secret::{self, Staged};
use crate::runner::job::{self, Exits};
use crate::source::{self, InstanceResources, Overrides};

struct Observer<'a> {
    context: &'a Context,
    validation: &'a ConfigValidation,
    namespace: String,
}

pub async fn observe(context: &Context, validation: &ConfigValidation) -> Observed {
    let namespace = validation.namespace().unwrap_or_default();
    let timers = context.slots.timers(validation);
    Observed {
        state: Observer { context, validation, namespace }.state(timers).await,
        validation: validation.clone(),
        job_policy: context.options.job_policy,
        timers: timers.unwrap_or_default(),
    }
}

impl Observer<'_> {
    async fn state(&self, slot: Option<Timers>) -> Result<State, CheckError> {
        let (validation, caches) = (self.validation, &self.context.caches);
        let status = validation.status.as_ref();
        if validation.verdict().is_some() {
            // An object that is not in a cache yet starts another reconcile when it arrives.
            return Ok(State::Finished(Leftovers {
                secrets: self.leftovers(&caches.temporary_secrets),
                jobs: self.leftovers(&caches.jobs),
                pods: self.leftovers(&caches.check_pods),
            }));
        }
        if let Some(job) = status.and_then(|status| status.job_name.as_ref()) {
            let Some(mut started) = self.started(job).await? else {
                return Ok(State::JobDeleted(job.clone()));
            };
            if started.progress.quotes_kubernetes() {
                started.progress = started.progress.redacted(self.staged().await)?;
            }
            return Ok(State::Started(Box::new(started)));
        }
        let Some(timers) = slot else { return Ok(State::Queued) };
        // The digest is stored before any Pod mounts the Secret, so nothing is staged twice.
        if validation.spec.candidate.is_none() && status.is_none_or(|it| it.digest.is_none()) {
            return Ok(self.inputs().await?);
        }
        if self.cached_secret_uid().is_none() && may_await_secret(validation, timers) {
            return Ok(State::Staged(None));
        }
        Ok(State::Staged(secret::load(&self.context.reader(&self.namespace), validation).await?))
    }

    async fn inputs(&self) -> Result<State, source::Error> {
        let (spec, reader) = (&self.validation.spec, &self.context.reader(&self.namespace));
        if let Some(running) = &spec.running {
            let candidate = source::running::candidate(reader, running, &spec.check).await?;
            let caveats = candidate.caveats().collect();
            return Ok(State::Unstaged(candidate, caveats));
        }
        let source =
            spec.source.as_ref().ok_or_else(|| source::Error::invalid_spec("source is missing"))?;
        let overrides = Overrides::read(reader, spec).await?;
        let reader = &self.context.reader(&self.namespace).overriding(overrides);
        let resources = InstanceResources::of_source(reader, source, reader.overrides()).await?;
        let owner = Culprit::new(Kind::ConfigValidation, self.validation.name_any());
        let runtime_secret = spec.runtime_secret.as_deref();
        let request = source::Request { source, check: &spec.check, owner, runtime_secret };
        let (candidate, warnings) = request.candidate(reader, resources.as_ref()).await?;
        request.refuse_if_strict(&warnings)?;
        let remarks = request.remarks(&candidate, &warnings);
        let comparison = self.comparison(&candidate).await?;
        Ok(State::Unstaged(candidate.compared(comparison), remarks))
    }

    /// A validation that names a gate's runtime Secret is compared with it, as that gate's are.
    async fn comparison(&self, candidate: &Candidate) -> Result<Comparison, ApiError> {
        let (name, caches) =
            (self.validation.spec.runtime_secret.as_ref(), &self.context.gate_caches);
        let gates = caches.gates.decoded(&self.namespace, |gate| Some(&gate.secret_name()) == name);
        let Some((gate, name)) = gates.first().zip(name) else { return Ok(Comparison::default()) };
        let secret = self.context.reader(&self.namespace).stored(Kind::Secret, name).await?;
        let mut checks = caches.checks(gate);
        checks.surroundings.files_in_service = secret.map(|secret| secret.files());
        Ok(CheckHistory::of(gate, checks, [], Timestamp::now()).comparison(candidate))
    }

    /// Returns `None` if the Job is gone or being deleted.
    async fn started(&self, name: &str) -> Result<Option<Started>, ApiError> {
        let is_alive = |job: &Job| job.metadata.deletion_timestamp.is_none();
        let live = async || self.api().get_opt(name).await.during("read the check's Job");
        let job = match self.context.caches.jobs.get(&self.namespace, name) {
            Some(cached) => Some((*cached).clone()),
            None => live().await?,
        };
        let Some(job) = job.filter(is_alive) else { return Ok(None) };
        let pods = self.pods(&job).await?;
        let pod = pods.first();
        let progress = match (job::progress(&job, pod, &self.events(&job, pod)), pod) {
            (Ok(Some(exits)), Some(pod)) => self.results(pod, exits).await,
            (Ok(_), _) => {
                pod.and_then(job::why_unscheduled).map_or(Progress::Running, Progress::Unscheduled)
            }
            (Err(fault), _) => Progress::Failed(fault),
        };
        let mut started = Started { job, pods, progress, secret_uid: self.cached_secret_uid() };
        if let Progress::Exited { staged, .. } = &started.progress {
            started.secret_uid = (**staged).as_ref().ok().and_then(|it| it.secret.uid.clone());
        } else if started.verify_secret().is_err() {
            let name = names::check(self.validation.check_id());
            let found = self.api::<Secret>().get_metadata_opt(&name).await;
            started.secret_uid = found.during("read the temporary Secret")?.and_then(|it| it.uid());
        }
        // Deleting a Job also deletes its Pod and Secret, and their watches may report it first.
        let lost_a_part = started.verify_secret().is_err()
            || matches!(started.progress, Progress::Failed((Reason::PodDeleted, _)));
        let is_gone = lost_a_part && live().await?.filter(is_alive).is_none();
        Ok((!is_gone).then_some(started))
    }

    async fn pods(&self, job: &Job) -> Result<Vec<Pod>, ApiError> {
        let is_its = |pod: &Pod| is_owned_by(&pod.metadata, &job.metadata);
        let cached = self.context.caches.check_pods.select(&self.namespace, is_its);
        if !cached.is_empty() || !job::had_a_pod(job) {
            return Ok(cached.iter().map(|pod| (**pod).clone()).collect());
        }
        let ours = format!("{}={}", label::CHECK_ID, self.validation.check_id());
        let listed = self.api().list(&ListParams::default().labels(&ours)).await;
        Ok(listed.during("list the check's Pods")?.into_iter().filter(is_its).collect())
    }

    fn events(&self, job: &Job, pod: Option<&Pod>) -> Vec<Event> {
        let caches = &self.context.caches;
        let (cache, uid) = match pod {
            Some(pod) => (&caches.failed_mounts, &pod.metadata.uid),
            None => (&caches.failed_creates, &job.metadata.uid),
        };
        let about = cache.select(&self.namespace, |event| event.involved_object.uid == *uid);
        about.iter().map(|event| (**event).clone()).collect()
    }

    async fn results(&self, pod: &Pod, Exits { codes, image_id }: Exits) -> Progress {
        let pods = self.api();
        let logs = try_join_all(codes.into_iter().map(|exit| job::read_log(&pods, pod, exit)));
        let (staged, runs) = tokio::join!(self.staged(), logs);
        Progress::Exited { staged: Box::new(staged), runs, image_id }
    }

    async fn staged(&self) -> Result<Staged, CheckError> {
        let found = secret::load(&self.context.reader(&self.namespace), self.validation).await?;
        found.ok_or_else(CheckError::secret_missing)
    }

    fn cached_secret_uid(&self) -> Option<String> {
        let name = names::check(self.validation.check_id());
        self.context.caches.temporary_secrets.get(&self.namespace, &name)?.uid()
    }

    fn leftovers<K: Resource<DynamicType = ()> + Clone>(
        &self,
        cache: &Cache<K>,
    ) -> Vec<ObjectMeta> {
        let found = cache.select(&self.namespace, |object| {
            let check_id = object.meta().name.as_deref().and_then(names::check_id);
            check_id == Some(self.validation.check_id())
                && object.meta().deletion_timestamp.is_none()
        });
        found.iter().map(|object| object.meta().clone()).collect()
    }

    fn api<K>(&self) -> Api<K>
    where
        K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
    {
        self.context.api_beside(self.validation)
    }
}
