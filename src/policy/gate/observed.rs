//! All that one reconcile of a gate has read, as plain data.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

use crate::api::{ConfigGate, Enforcement, Finding, Reason};
use crate::candidate::{Candidate, Digest};
use crate::check::{CheckHistory, StoredChecks, StoredGate};
use crate::cluster::ApiError;
use crate::policy::pause::Pause;
use crate::policy::wake::Wakes;
use crate::source::dependencies::Dependencies;
use crate::source::{self, OperatorResource, Stored};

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
}

/// What is read live from the API server.
pub struct Inputs {
    pub dependencies: Dependencies,
    pub runtime_secret: Option<Stored>,
    pub sources: Sources,
}

pub enum Sources {
    /// A paused gate reads only its Instance, and only in mode `Operator`.
    Paused(Pause, Option<Box<OperatorResource>>),
    Direct(Box<DirectInputs>),
    Operator(Result<Box<OperatorInputs>, source::Error>),
}

pub struct DirectInputs {
    /// For a gate whose source is an Instance.
    pub resources: Option<Resources>,
    /// Whether an operator writes for that Instance too.
    pub operator_is_active: bool,
    pub desired: Result<Built<Candidate>, source::Error>,
    /// The files that we last wrote, in the image and env of today, and the digest that they had.
    pub last_written: Option<(Candidate, String)>,
}

/// Each list of candidates has the running image and env first, and then the Instance's new ones
/// if those differ.
pub struct OperatorInputs {
    pub resources: Resources,
    /// What the runtime Secret contains.
    pub in_service: Vec<Candidate>,
    /// Our own render. It gives the check a head start, and decides nothing.
    pub rendered: Result<Built<Vec<Candidate>>, source::Error>,
    /// A fingerprint of the Secrets and ConfigMaps that the resources refer to.
    pub references: Digest,
}

pub struct Built<T> {
    pub value: T,
    /// The renderer's warnings.
    pub warnings: Vec<Finding>,
}

/// An Instance, and the Frontends, Backends, Listens and Resolvers that it selects.
#[derive(Clone)]
pub struct Resources {
    pub instance: OperatorResource,
    pub selected: Vec<OperatorResource>,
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
}

impl Observed<'_> {
    pub fn history(&self, now: Timestamp) -> CheckHistory<'_> {
        let latest = match self.inputs.as_ref().map(|inputs| &inputs.sources) {
            Ok(Sources::Direct(direct)) => direct.desired(),
            Ok(Sources::Operator(Ok(operator))) => operator.rendered(),
            _ => &[],
        };
        CheckHistory::of(self.gate, self.checks.clone(), latest, now)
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

impl DirectInputs {
    pub fn desired(&self) -> &[Candidate] {
        self.desired.as_ref().map_or(&[], |built| std::slice::from_ref(&built.value))
    }
}

impl OperatorInputs {
    pub fn rendered(&self) -> &[Candidate] {
        self.rendered.as_ref().map_or(&[], |built| &built.value)
    }
}

impl Resources {
    pub fn all(&self) -> impl Iterator<Item = &OperatorResource> {
        self.selected.iter().chain([&self.instance])
    }
}
