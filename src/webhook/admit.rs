//! One write of the operator, to an answer.

use std::time::Instant;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::{Api, Resource, ResourceExt};

use super::Webhook;
use crate::api::names::{self, annotation};
use crate::api::{ConfigGate, Enforcement, Kind, Reason};
use crate::candidate::{Bundle, Candidate};
use crate::check::{
    self, Answer, Attempt, CheckHistory, CheckState, NotStarted, Refusal, answer, automatic_gate,
    deciding_digest,
};
use crate::cluster::events::Tone;
use crate::cluster::{ApiError, During, annotate};
use crate::diagnose;
use crate::source::{self, Edits, Family, Member, Operated, Reader, Stored, render_instance};

pub enum Written {
    Secret(Box<Secret>),
    StatefulSet(Box<StatefulSet>),
}

/// A change to the data of an Instance's Secret, or to the image or env of its StatefulSet.
pub struct Write {
    pub namespace: String,
    pub instance: String,
    pub object: Written,
    pub dry_run: bool,
}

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
        let gate = self
            .records
            .operator_gate(&write.namespace, &write.instance)
            .filter(|_| !write.dry_run);
        let answer = self.decide(write).await;
        // The write that was held before must not be taken for this one.
        if let (Err(error), Some(gate)) = (&answer, gate) {
            self.record(&gate, &[], &Answer::Refuse(error.refusal())).await?;
        }
        answer
    }

    async fn decide(&self, write: Write) -> Result<Answer, Error> {
        let Write { namespace, instance, object, dry_run } = write;
        let reader = Reader::new(&self.client, &namespace, self.options.cross_namespace_secrets);
        let (instance, proposal) = tokio::try_join!(
            Member::instance(&reader, &instance),
            Proposal::read(&reader, &instance, object)
        )?;
        let Some(proposal) = proposal else { return Ok(UNGATED) };

        let gate = match self.records.operator_gate(&namespace, instance.name()) {
            Some(gate) => gate,
            // The API server may see a label's removal later than we do.
            None if !self.is_enforced(&namespace).await? => return Ok(UNGATED),
            None if dry_run => return Ok(Answer::NotYet(Refusal::dry_run())),
            None => automatic_gate(&self.client, &instance.metadata).await?,
        };
        let operated = Operated::new(&instance, proposal.stateful_set.as_ref())?;
        let mut candidates = operated.candidates(&reader, &gate.spec.check, proposal.files).await?;
        if proposal.changes_the_pod {
            candidates.truncate(1);
        }
        let ledger = self.records.ledger(&gate, Timestamp::now());
        let mut digests = deciding_digests(&ledger, &candidates);
        let mut answer =
            Refusal::of_gate(&gate).map_or_else(|| answer(&ledger, &digests), Answer::Refuse);
        if matches!(answer, Answer::NotYet(_)) {
            let is_due = |candidate: &&Candidate| {
                digests.contains(&candidate.digest().to_string())
                    && matches!(ledger.standing(candidate), CheckState::Due { .. })
            };
            let due: Vec<_> = candidates.iter().filter(is_due).collect();
            if !dry_run {
                let started = self.start_checks(&reader, &ledger, instance.name(), due).await?;
                (answer, digests) = self.hold(&gate, &candidates, started).await;
                // The gate may have been suspended, or lost a dependency, during the hold.
                let latest = self.records.operator_gate(&namespace, instance.name());
                answer = latest.as_ref().and_then(Refusal::of_gate).map_or(answer, Answer::Refuse);
            } else if !due.is_empty() {
                answer = Answer::NotYet(Refusal::dry_run());
            }
        }
        if dry_run {
            return Ok(answer);
        }
        self.record(&gate, &digests, &answer).await?;
        Ok(answer)
    }

    async fn is_enforced(&self, namespace: &str) -> Result<bool, ApiError> {
        let found = Api::<Namespace>::all(self.client.clone()).get_metadata(namespace).await;
        Ok(Enforcement::of(found.during("read the namespace")?.labels()) == Enforcement::Enforce)
    }

    async fn start_checks(
        &self,
        reader: &Reader,
        ledger: &CheckHistory<'_>,
        instance: &str,
        due: Vec<&Candidate>,
    ) -> Result<Vec<Attempt>, Error> {
        let ours = if due.is_empty() { None } else { our_render(reader, instance).await };
        let mut started = Vec::new();
        for candidate in due {
            let mut files = candidate.bundle().clone();
            diagnose::map_by_sections(&mut files, instance, ours.as_ref());
            let mapped = Candidate::new(files, candidate.setting().clone());
            started.push(check::start(&self.client, ledger, &mapped).await?);
        }
        Ok(started)
    }

    /// Waits a little for the verdict, so that a good change passes with no `Error` in between.
    async fn hold(
        &self,
        gate: &ConfigGate,
        candidates: &[Candidate],
        started: Vec<Attempt>,
    ) -> (Answer, Vec<String>) {
        let mut changes = self.records.validations.changes();
        let current = || {
            let mut ledger = self.records.ledger(gate, Timestamp::now());
            started.iter().cloned().for_each(|attempt| ledger.add(attempt));
            let digests = deciding_digests(&ledger, candidates);
            (answer(&ledger, &digests), digests)
        };
        let verdict = async {
            // A retry after a failure is no likelier to be quick.
            while matches!(current().0, Answer::NotYet(why) if why.reason == Reason::Checking) {
                drop(changes.changed().await);
            }
        };
        let names: Vec<_> = candidates.iter().map(Candidate::change).collect();
        let write = format!("{:?} {names:?}", gate.uid());
        let allowance = self.holds.allowance(&write, Instant::now());
        if tokio::time::timeout(allowance, verdict).await.is_err() {
            self.holds.ran_out(&write, allowance);
        }
        current()
    }

    /// A refusal names no digest, so the gate learns here which write is held.
    async fn record(
        &self,
        gate: &ConfigGate,
        digests: &[String],
        answer: &Answer,
    ) -> Result<(), ApiError> {
        let held = digests.join(",");
        match answer {
            Answer::Admit { warning: Some(warning), .. } => {
                self.events
                    .publish(gate.object_ref(&()), Tone::Warning, Reason::RestartUnsafe, warning)
                    .await;
            }
            Answer::NotYet(_) | Answer::Refuse(_)
                if gate.annotations().get(annotation::HELD) != Some(&held) =>
            {
                let api = Api::<ConfigGate>::namespaced(
                    self.client.clone(),
                    &gate.namespace().unwrap_or_default(),
                );
                annotate(&api, &gate.name_any(), annotation::HELD, &held).await?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn deciding_digests(ledger: &CheckHistory<'_>, candidates: &[Candidate]) -> Vec<String> {
    candidates.iter().map(|candidate| deciding_digest(ledger, candidate)).collect()
}

/// The Secret and the StatefulSet as they would be after the write.
struct Proposal {
    files: Bundle,
    stateful_set: Option<StatefulSet>,
    /// Then only the new image and env count.
    changes_the_pod: bool,
}

impl Proposal {
    /// Nothing, for a StatefulSet with no Secret: its first write will be checked instead.
    async fn read(
        reader: &Reader,
        instance: &str,
        written: Written,
    ) -> Result<Option<Self>, source::Error> {
        Ok(match written {
            Written::Secret(secret) => Some(Self {
                files: Stored::from(*secret).files(),
                stateful_set: reader.get(&names::stateful_set(instance)).await?,
                changes_the_pod: false,
            }),
            Written::StatefulSet(set) => {
                let secret = reader.stored(Kind::Secret, &names::runtime_secret(instance)).await?;
                secret.map(|secret| Self {
                    files: secret.files(),
                    stateful_set: Some(*set),
                    changes_the_pod: true,
                })
            }
        })
    }
}

/// Only for its source map.
async fn our_render(reader: &Reader, instance: &str) -> Option<Bundle> {
    let family = Family::read(reader, instance, &Edits::default()).await.ok()?;
    render_instance(reader, &family).await.ok().map(|(files, _)| files)
}
