//! All that one reconcile of a gate has read, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use super::alternatives::Alternatives;
use super::drafts::Drafts;
use super::proposal::{Proposal, Proposed};
use super::renders::Renders;
use super::resources::Resources;
use super::rollout::Pods;
use crate::api::{ConfigGate, Enforcement, Finding, Mode, Reason};
use crate::candidate::{Bundle, Candidate, Digest};
use crate::check::{CheckHistory, StoredChecks, StoredGate};
use crate::cluster::ApiError;
use crate::policy::pause::Pause;
use crate::policy::wake::Wakes;
use crate::revision::Shelf;
use crate::source::dependencies::Dependencies;
use crate::source::{self, Ingredients, OperatorResource, Rollout, Stored};

pub struct Observed<'a> {
    pub gate: &'a ConfigGate,
    /// The gates of its namespace.
    pub gates: Vec<Arc<StoredGate>>,
    pub enforcement: Enforcement,
    pub checks: StoredChecks,
    pub memory: Memory,
    /// How often the operator has been woken for the gate's Instance.
    pub wakes: Option<Wakes>,
    /// An error if any request failed, since a partial view must decide nothing.
    pub inputs: Result<Inputs, ApiError>,
    pub alternatives: Alternatives,
}

/// What is read live from the API server.
pub struct Inputs {
    pub dependencies: Dependencies,
    pub runtime_secret: Option<Stored>,
    pub sources: Sources,
    /// Which of the Services that the candidates name exist.
    pub services: BTreeSet<String>,
    pub shelf: Shelf,
    /// Only with `rollout`.
    pub pods: Option<Pods>,
}

pub enum Sources {
    /// A paused gate reads only its Instance, and only in mode `Operator`.
    Paused(Pause, Option<Box<OperatorResource>>),
    /// Mode `Guard` has these inputs too, but never with files that it has written.
    Direct(Box<DirectInputs>),
    Operator(Result<Box<OperatorInputs>, source::Error>),
}

pub struct DirectInputs {
    /// For a gate whose source is an Instance.
    pub resources: Option<Resources>,
    /// The Secrets that those resources refer to.
    pub referenced_secrets: BTreeSet<String>,
    /// Whether an operator writes for that Instance too.
    pub operator_is_active: bool,
    pub desired: Proposed,
    /// Known even if they give no candidate.
    pub ingredients: Option<Ingredients>,
    /// The files that we last wrote, in today's image and env, and the digest that they had then.
    /// With no record of a write, as after a restore, these are the files that the Secret has.
    pub last_written: Option<(Candidate, String)>,
    /// The files that we last wrote, for each older kind of pod.
    pub older_in_service: Vec<Candidate>,
}

/// Each list of candidates has the running image and env first, and then the Instance's new ones
/// if those differ.
pub struct OperatorInputs {
    pub resources: Resources,
    /// What the runtime Secret contains.
    pub in_service: Vec<Candidate>,
    /// The older kinds of pod, with the files that are in service.
    pub rollout: Rollout,
    /// Our own render. It gives the check a head start, and decides nothing.
    pub rendered: Result<OwnRender, source::Error>,
    /// A fingerprint of the Secrets and ConfigMaps that the resources refer to.
    pub references: Digest,
    pub ingredients: Option<Ingredients>,
    /// The checksum that the operator puts on the pod template under `rolloutOnConfigChange`.
    pub checksum: Option<String>,
}

pub struct OwnRender {
    pub candidates: Vec<Candidate>,
    /// The renderer's warnings.
    pub warnings: Vec<Finding>,
}

/// What a gate remembers between reconciles. Losing it in a restart costs at most a short delay,
/// or a repeated write.
#[derive(Clone, Default)]
pub struct Memory {
    /// When we first saw that the gate is being deleted.
    pub deleted_since: Option<Timestamp>,
    /// For each file of the runtime Secret with certificates, when the first of them ends.
    pub expiries: BTreeMap<String, Timestamp>,
    /// The phases that were last written, and when.
    pub phases_written: Option<(Digest, Timestamp)>,
    /// The reason of the last `RenderMatches` condition.
    pub render_reported: Option<Reason>,
    /// Our render, and since when it has differed from the operator's.
    pub render_differs_since: Option<(Digest, Timestamp)>,
    /// The references that the operator was woken for, and what it had last written then.
    pub woken_for: Option<(Digest, String)>,
    /// The warnings whose culprits have had their Event.
    pub warned: BTreeSet<Digest>,
    pub drafts: Drafts,
    pub renders: Renders,
}

impl Observed<'_> {
    pub fn history(&self, now: Timestamp) -> CheckHistory<'_> {
        let (mut checks, inputs) = (self.checks.clone(), self.inputs.as_ref().ok());
        let mode = self.gate.spec.mode;
        let guarded = (mode == Mode::Guard).then(Bundle::default);
        let files = self.runtime_secret().map(Stored::files);
        checks.surroundings.in_service = guarded.as_ref().or(files.as_ref()).map(Bundle::digest);
        checks.surroundings.files_in_service = files;
        checks.surroundings.may_promote = mode == Mode::Direct;
        checks.surroundings.services = inputs.map(|inputs| inputs.services.clone());
        let latest = inputs.iter().flat_map(|it| it.sources.candidates());
        let others = self.alternatives.proposals.values().flatten().flat_map(Proposal::candidates);
        CheckHistory::of(self.gate, checks, latest.chain(others), now)
    }

    pub fn shelf(&self) -> Option<&Shelf> {
        self.inputs.as_ref().ok().map(|inputs| &inputs.shelf)
    }

    pub fn ingredients(&self) -> Option<&Ingredients> {
        match &self.inputs.as_ref().ok()?.sources {
            Sources::Direct(inputs) => inputs.ingredients.as_ref(),
            Sources::Operator(inputs) => inputs.as_ref().ok()?.ingredients.as_ref(),
            Sources::Paused(..) => None,
        }
    }

    /// The files of the runtime Secret in today's image and env. In mode `Direct`, `None` after a
    /// hand edit.
    pub fn in_service(&self) -> Option<&Candidate> {
        match &self.inputs.as_ref().ok()?.sources {
            Sources::Direct(inputs) => inputs.last_written.as_ref().map(|it| &it.0),
            Sources::Operator(inputs) => inputs.as_ref().ok()?.in_service.first(),
            Sources::Paused(..) => None,
        }
    }

    /// The operator's resources whose phases this gate may write.
    pub fn resources(&self) -> Option<&Resources> {
        match &self.inputs.as_ref().ok()?.sources {
            Sources::Direct(it) => it.resources.as_ref().filter(|_| !it.operator_is_active),
            Sources::Operator(inputs) => Some(&inputs.as_ref().ok()?.resources),
            Sources::Paused(..) => None,
        }
    }

    pub fn runtime_secret(&self) -> Option<&Stored> {
        self.inputs.as_ref().ok()?.runtime_secret.as_ref()
    }

    pub fn decoded_gates(&self) -> impl Iterator<Item = &ConfigGate> {
        self.gates.iter().filter_map(|stored| stored.0.as_ref().ok())
    }

    pub fn is_enforced(&self) -> bool {
        self.enforcement == Enforcement::Enforce
    }
}

impl Sources {
    pub fn candidates(&self) -> Vec<&Candidate> {
        match self {
            Self::Direct(it) => {
                let in_service = it.last_written.iter().map(|it| &it.0).chain(&it.older_in_service);
                it.desired().chain(in_service).collect()
            }
            Self::Operator(Ok(it)) => {
                it.rendered().iter().chain(&it.in_service).chain(&it.rollout.older).collect()
            }
            Self::Operator(Err(_)) | Self::Paused(..) => Vec::new(),
        }
    }
}

impl DirectInputs {
    /// The latest inputs for each kind of pod, the workload's own first.
    pub fn desired(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.desired.iter().flat_map(Proposal::candidates)
    }
}

impl OperatorInputs {
    pub fn rendered(&self) -> &[Candidate] {
        self.rendered.as_ref().map_or(&[], |render| &render.candidates)
    }
}
