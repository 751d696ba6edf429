//! Answers one write of the operator: checks its bytes, waits a little for the verdict, and records
//! a refusal.

use std::time::Instant;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::jiff::Timestamp;
use kube::{Api, Resource, ResourceExt};

use super::state::Webhook;
use super::write::{AfterWrite, Write};
use crate::api::{ConfigGate, Enforcement, Reason};
use crate::candidate::{Bundle, Candidate};
use crate::check::{
    Answer, Attempt, CheckHistory, NotStarted, Refusal, refusal_reason, services_named_by,
};
use crate::cluster::events::Tone;
use crate::cluster::{ApiError, During, annotate_all, automatic_gate};
use crate::diagnose;
use crate::policy::admission::{Decision, Observed, decide};
use crate::policy::pause::Pause;
use crate::policy::refusal::RefusalRecord;
use crate::runner::start_attempt;
use crate::source::{
    self, InstancePods, InstanceResources, OperatorResource, Overrides, Reader, dependencies,
    render_instance,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    NotStarted(#[from] NotStarted),
}

impl Error {
    /// An API error's text varies from call to call, so only the log has it.
    pub fn refusal(&self) -> Refusal {
        match self {
            Self::Source(error) if !error.is_transient() => {
                Refusal::new(error.reason, &error.message)
            }
            Self::NotStarted(NotStarted::Unfit(error)) => {
                Refusal::new(error.reason(), error.to_string())
            }
            Self::NotStarted(NotStarted::Api(error))
                if refusal_reason(error) == Reason::QuotaExceeded =>
            {
                let text = "the change could not be checked: a quota allows no more validations";
                Refusal::new(Reason::QuotaExceeded, text)
            }
            _ => Refusal::new(
                Reason::ApiError,
                "the change could not be checked: the controller's log says why",
            ),
        }
    }
}

const UNGATED: Answer = Answer::Admit { reason: Reason::NotEnforced, warning: None };

impl Webhook {
    pub(super) async fn admit(&self, write: Write) -> Result<Answer, Error> {
        let is_recorded = !write.dry_run && write.object.promoted_digest().is_none();
        let gate =
            self.caches.operator_gate(&write.namespace, &write.instance).filter(|_| is_recorded);
        let answer = self.answer(write).await;
        // Record this refusal too, or the gate would take the last recorded one for this write's.
        if let (Err(error), Some(gate)) = (&answer, gate) {
            self.record(&gate, &[], &Answer::Refuse(error.refusal())).await?;
        }
        answer
    }

    async fn answer(&self, write: Write) -> Result<Answer, Error> {
        let Write { namespace, instance, object, dry_run } = write;
        let promoted = object.promoted_digest();
        let is_a_promotion = promoted.is_some();
        let reader = Reader::new(&self.client, &namespace, self.options.cross_namespace_secrets);
        let (instance, after) = tokio::try_join!(
            OperatorResource::instance(&reader, &instance),
            AfterWrite::read(&reader, &instance, object)
        )?;
        let Some(after) = after else { return Ok(UNGATED) };

        let gate = match self.caches.operator_gate(&namespace, instance.name()) {
            Some(gate) => gate,
            // The API server may see a label's removal later than we do.
            None if !self.is_enforced(&namespace).await? => return Ok(UNGATED),
            None if dry_run => return Ok(Answer::NotYet(Refusal::dry_run())),
            None => automatic_gate(&self.client, &instance.metadata).await?,
        };
        let pods = InstancePods::new(&instance, after.stateful_set.as_ref())?;
        let mut candidates = pods.candidates(&reader, &gate.spec.check, after.files).await?;
        let mut is_stalled = false;
        if after.changes_the_pod {
            candidates.truncate(1);
        } else {
            let kinds = self.caches.pod_kinds(&gate);
            let rollout = pods.rollout(&reader, &gate.spec.check, &candidates, &kinds).await?;
            (candidates, is_stalled) = (rollout.line_up(&candidates), rollout.is_stalled);
        }
        if let Some(digest) = &promoted {
            candidates = self.with_checked_requests(&gate, digest, candidates);
        }
        let obeys_the_pin = !is_a_promotion && !after.changes_the_pod;
        let closed = self.closed(&reader, &gate, obeys_the_pin).await?;
        let history = &self.history(&gate, &candidates, after.in_service.as_ref());
        let observed = Observed {
            history,
            closed: closed.as_ref(),
            candidates: &candidates,
            is_stalled,
            dry_run,
        };
        let (answer, digests) = match decide(&observed) {
            Decision::Answer(answer) if dry_run || is_a_promotion => return Ok(answer),
            Decision::Answer(answer) => (answer, observed.digests()),
            Decision::Hold { start } => {
                let started = self.start_checks(&reader, history, instance.name(), start).await?;
                let history = &self.hold(&observed, started, after.in_service.as_ref()).await;
                // The gate may have been suspended or pinned, or lost a dependency, during the hold.
                let latest = self.caches.operator_gate(&namespace, instance.name());
                let latest = latest.as_ref().unwrap_or(&gate);
                let closed = self.closed(&reader, latest, obeys_the_pin).await?;
                let observed = Observed { history, closed: closed.as_ref(), ..observed };
                (observed.answer(), observed.digests())
            }
        };
        self.record(&gate, &digests, &answer).await?;
        Ok(answer)
    }

    /// The gate may hold a change of the request tests. What it promotes has then passed with the
    /// earlier tests, so its write is judged with those.
    fn with_checked_requests(
        &self,
        gate: &ConfigGate,
        promoted: &str,
        candidates: Vec<Candidate>,
    ) -> Vec<Candidate> {
        let attempts = self.caches.checks(gate).attempts;
        let Some(checked) = attempts.iter().find(|it| it.digest == promoted) else {
            return candidates;
        };
        candidates.into_iter().map(|it| it.with_requests(&checked.check.request_lists)).collect()
    }

    fn history<'a>(
        &self,
        gate: &'a ConfigGate,
        candidates: &'a [Candidate],
        in_service: Option<&Bundle>,
    ) -> CheckHistory<'a> {
        let mut checks = self.caches.checks(gate);
        checks.surroundings.files_in_service = in_service.cloned();
        checks.surroundings.may_promote = true;
        CheckHistory::of(gate, checks, candidates, Timestamp::now())
    }

    /// The refusal for a paused gate, or for a pinned one if this write obeys the pin.
    async fn closed(
        &self,
        reader: &Reader,
        gate: &ConfigGate,
        obeys_the_pin: bool,
    ) -> Result<Option<Refusal>, ApiError> {
        let pause = match gate.spec.suspend {
            true => Some(Pause::Suspended),
            false => Pause::of(gate, &dependencies::read(reader, &self.caches.gates, gate).await?),
        };
        let pinned = (obeys_the_pin && gate.pin().is_some()).then(Refusal::pinned);
        Ok(pause.map(|pause| pause.refusal()).or(pinned))
    }

    async fn is_enforced(&self, namespace: &str) -> Result<bool, ApiError> {
        let found = Api::<Namespace>::all(self.client.clone()).get_metadata(namespace).await;
        Ok(Enforcement::of(found.during("read the namespace")?.labels()) == Enforcement::Enforce)
    }

    async fn start_checks(
        &self,
        reader: &Reader,
        history: &CheckHistory<'_>,
        instance: &str,
        due: Vec<&Candidate>,
    ) -> Result<Vec<Attempt>, Error> {
        let ours = if due.is_empty() { None } else { our_render(reader, instance).await };
        // Each check records which Services exist, so that the gate notices when one is deleted.
        let named =
            due.iter().flat_map(|candidate| services_named_by(candidate, reader.namespace()));
        let services =
            reader.existing_services(named.map(|(service, _)| service).collect()).await?;
        let history = &history.clone().with_services(services);
        let mut started = Vec::new();
        for candidate in due {
            let mut files = candidate.bundle().clone();
            diagnose::map_by_sections(&mut files, instance, ours.as_ref());
            let mapped = Candidate::new(files, candidate.setting().clone());
            started.push(start_attempt(&self.client, history, &mapped).await?);
        }
        Ok(started)
    }

    /// Waits a little for the verdict, so that a good change passes with no `Error` in between.
    async fn hold<'a>(
        &self,
        observed: &Observed<'a>,
        started: Vec<Attempt>,
        in_service: Option<&Bundle>,
    ) -> CheckHistory<'a> {
        let (gate, mut changes) = (observed.history.gate(), self.caches.validations.changes());
        let latest_history = || {
            let mut history = self.history(gate, observed.candidates, in_service);
            started.iter().cloned().for_each(|attempt| history.add(attempt));
            history
        };
        let verdict = async {
            while (Observed { history: &latest_history(), ..*observed }).is_worth_waiting_for() {
                drop(changes.changed().await);
            }
        };
        let names: Vec<_> = observed.candidates.iter().map(Candidate::change).collect();
        let write = format!("{:?} {names:?}", gate.uid());
        let allowance = self.holds.allowance(&write, Instant::now());
        if tokio::time::timeout(allowance, verdict).await.is_err() {
            self.holds.ran_out(&write, allowance);
        }
        latest_history()
    }

    async fn record(
        &self,
        gate: &ConfigGate,
        digests: &[String],
        answer: &Answer,
    ) -> Result<(), ApiError> {
        match answer {
            Answer::Admit { warning: None, .. } => {}
            Answer::Admit { warning: Some(warning), .. } => {
                let about = gate.object_ref(&());
                self.events.publish(about, Tone::Warning, Reason::RestartUnsafe, warning).await;
            }
            Answer::NotYet(refusal) | Answer::Refuse(refusal) => {
                let record = RefusalRecord { gate, digests, refusal };
                if !record.is_stored() {
                    let namespace = gate.namespace().unwrap_or_default();
                    let api = Api::<ConfigGate>::namespaced(self.client.clone(), &namespace);
                    annotate_all(&api, &gate.name_any(), &record.annotations()).await?;
                }
            }
        }
        Ok(())
    }
}

/// Our own render. Its source map tells which resource each line of the operator's config is from.
async fn our_render(reader: &Reader, instance: &str) -> Option<Bundle> {
    let resources = InstanceResources::read(reader, instance, &Overrides::default()).await.ok()?;
    render_instance(reader, &resources).await.ok().map(|(files, _)| files)
}
