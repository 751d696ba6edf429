//! All that an `Operator` gate reads.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;

use super::enforcement;
use crate::api::names::annotation;
use crate::api::{Enforcement, Finding};
use crate::candidate::{Candidate, Digest};
use crate::check::CheckHistory;
use crate::controller::gate::Pass;
use crate::controller::gate::report::Stop;
use crate::diagnose;
use crate::source::{self, Edits, Family, Member, Operated, render_instance};

/// Each list of candidates has the running image and env first, and then the wanted ones if
/// those differ.
pub struct Scene {
    pub family: Family,
    pub is_enforced: bool,
    pub secret: Option<ObjectMeta>,
    /// What the runtime Secret holds.
    pub in_service: Vec<Candidate>,
    /// Our own render and its warnings. It decides nothing.
    pub ours: Result<(Vec<Candidate>, Vec<Finding>), source::Error>,
    /// The digests of the write that was refused, while the Instance shows a refusal.
    pub held: Vec<String>,
    pub references: Digest,
}

impl Scene {
    pub async fn read(pass: &Pass<'_>) -> Result<Self, Stop> {
        let (gate, reader, check) = (pass.gate, pass.reader, &pass.gate.spec.check);
        let is_enforced = enforcement(pass) == Enforcement::Enforce;
        let family =
            Family::read(reader, gate.instance().unwrap_or_default(), &Edits::default()).await?;
        let (operated, runtime, render) = tokio::join!(
            Operated::read(reader, &family.instance),
            pass.runtime_secret(),
            render_instance(reader, &family),
        );
        let (operated, runtime) = (operated?, runtime?);

        let mut in_service = Vec::new();
        if let Some(secret) = &runtime {
            let mut files = secret.files();
            diagnose::map_by_sections(
                &mut files,
                family.instance.name(),
                render.as_ref().ok().map(|(ours, _)| ours),
            );
            in_service = operated.candidates(reader, check, files).await?;
        }
        let ours = match render
            .and_then(|(files, warnings)| Ok(files.check_size(0).map(|()| (files, warnings))?))
        {
            Ok((files, warnings)) => {
                Ok((operated.candidates(reader, check, files).await?, warnings))
            }
            Err(error) if error.is_transient() => return Err(error.into()),
            Err(error) => Err(error),
        };
        let is_refused = is_enforced && family.instance.status.refusal().is_some();
        let held = gate.annotations().get(annotation::HELD).filter(|_| is_refused);
        Ok(Self {
            held: held
                .iter()
                .flat_map(|digests| digests.split_terminator(','))
                .map(str::to_owned)
                .collect(),
            references: family.references_digest(reader).await?,
            secret: runtime.map(|secret| secret.metadata),
            family,
            is_enforced,
            in_service,
            ours,
        })
    }

    pub fn rendered(&self) -> &[Candidate] {
        self.ours.as_ref().map_or(&[], |(candidates, _)| candidates)
    }

    /// Whether a selected resource has an edit that the operator has neither applied nor tried to.
    pub fn awaits_the_operator(&self) -> bool {
        let is_new = |it: &Member| it.status.observed_generation != it.metadata.generation;
        self.family.instance.status.phase == "Running" && self.family.selected().any(is_new)
    }

    /// Every digest whose verdict matters now.
    pub fn digests(&self) -> Vec<String> {
        let known = self.in_service.iter().chain(self.rendered());
        known.map(|candidate| candidate.digest().to_string()).chain(self.held.clone()).collect()
    }

    /// Whether the write that was refused is the one that we rendered, or a variant of it.
    pub fn holds_our_render(&self, ledger: &CheckHistory<'_>) -> bool {
        self.rendered().iter().any(|ours| {
            let change = Some(ours.change().to_string());
            self.held.iter().any(|held| {
                held == ours.digest().as_str()
                    || ledger.attempts_at(held).iter().any(|attempt| attempt.change == change)
            })
        })
    }
}
