//! Reads the revisions and builds the proposals that a decision asks for.

use std::collections::BTreeSet;

use crate::api::ConfigGate;
use crate::candidate::Candidate;
use crate::check::services_named_by;
use crate::cluster::{ApiError, PodKind};
use crate::policy::gate::{Material, Observed, Opened, Proposal, Proposed, Recipe, Want};
use crate::revision;
use crate::source::{self, InstancePods, InstanceResources, Reader, Request};

/// Puts any files into the image and env that a reconcile has read.
pub struct Builder<'a> {
    pub gate: &'a ConfigGate,
    pub reader: &'a Reader,
    pub kinds: Vec<PodKind>,
    /// Mode `Direct`, with an Instance.
    pub resources: Option<InstanceResources>,
    /// Mode `Operator`.
    pub pods: Option<InstancePods>,
}

impl Builder<'_> {
    pub async fn supply(&self, observed: &mut Observed<'_>, want: Want) -> Result<(), ApiError> {
        match want {
            Want::Revision(number) => {
                let opened = self.open(observed, number).await?;
                observed.alternatives.revisions.insert(number, opened);
            }
            Want::Proposal(recipe, material) => {
                let proposed = unless_transient(self.propose_for(&recipe, *material).await)?;
                let candidates = proposed.iter().map(|it| &it.candidate).collect();
                if let Ok(inputs) = &mut observed.inputs {
                    inputs.services.extend(existing_services(self.reader, candidates).await?);
                }
                observed.alternatives.proposals.insert(recipe, proposed);
            }
        }
        Ok(())
    }

    async fn open(&self, observed: &Observed<'_>, number: u32) -> Result<Option<Opened>, ApiError> {
        let Some(listed) = observed.shelf().and_then(|it| it.get(number)) else { return Ok(None) };
        let Some(revision) = revision::load(self.reader.client(), self.gate, listed).await? else {
            return Ok(None);
        };
        let mut today = None;
        if let Some(base) = &revision.ingredients {
            let latest = observed.ingredients().cloned().unwrap_or_default();
            today = unless_transient(latest.read_beside(self.reader, base).await)?.ok();
        }
        Ok(Some(Opened { revision, today }))
    }

    /// A ConfigMap of request tests is held like any other. The way back passes no test, since a
    /// test for what it takes back would block it.
    async fn propose_for(&self, recipe: &Recipe, material: Material) -> Proposed {
        let (proposal, check) = (self.propose(material).await?, &self.gate.spec.check);
        let requests = match (recipe, &proposal.ingredients) {
            (Recipe::Holding(..) | Recipe::Draft(_), Some(mix)) if self.gate.pin().is_none() => {
                mix.request_lists(self.reader.empty_snapshot(), check).await?
            }
            (Recipe::Draft(_), _) => return Ok(proposal),
            _ => Vec::new(),
        };
        Ok(proposal.with_requests(&requests))
    }

    pub async fn propose(&self, Material { files, ingredients }: Material) -> Proposed {
        let (Self { gate, reader, kinds, .. }, check) = (self, &self.gate.spec.check);
        let (files, warnings) = match files {
            Some(files) => files,
            None => {
                ingredients
                    .clone()
                    .unwrap_or_default()
                    .bundle(reader.empty_snapshot(), check)
                    .await?
            }
        };
        if let Some(pods) = &self.pods {
            // A blocked operator leaves its StatefulSet alone, so only the running image counts.
            // As in the webhook, the renderer's warnings decide nothing.
            let mut candidates = pods.candidates(reader, check, files).await?;
            candidates.truncate(1);
            let rollout = pods.rollout(reader, check, &candidates, kinds).await?;
            let candidate = candidates.remove(0);
            return Ok(Proposal { candidate, warnings: Vec::new(), rollout, ingredients });
        }
        let secret_name = gate.secret_name();
        let request = Request { runtime_secret: Some(&secret_name), ..Request::of_gate(gate) };
        let candidate = request.with_files(reader, self.resources.as_ref(), files).await?;
        let rollout = unless_transient(request.rollout(reader, &candidate, kinds).await)?;
        Ok(Proposal { candidate, warnings, rollout: rollout.unwrap_or_default(), ingredients })
    }
}

/// Which of the Services that these candidates name exist.
pub async fn existing_services(
    reader: &Reader,
    candidates: Vec<&Candidate>,
) -> Result<BTreeSet<String>, ApiError> {
    let named = candidates.into_iter().flat_map(|it| services_named_by(it, reader.namespace()));
    reader.existing_services(named.map(|(service, _)| service).collect()).await
}

/// Separates a failed request, which a retry may cure, from a fault of the inputs themselves.
pub fn unless_transient<T>(
    result: Result<T, source::Error>,
) -> Result<Result<T, source::Error>, ApiError> {
    match result {
        Err(error) if error.is_transient() => Err(ApiError::new("read the inputs", error)),
        result => Ok(result),
    }
}
