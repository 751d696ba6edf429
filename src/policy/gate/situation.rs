//! Where a gate's latest inputs stand.

use super::observed::{DirectInputs, Observed, OperatorInputs, Sources};
use super::proposal::Step;
use super::target::{self, Conflict};
use crate::api::{ConfigGate, Mode};
use crate::check::CheckHistory;
use crate::cluster::ApiError;
use crate::policy::pause::Pause;
use crate::source::{self, OperatorResource};

pub enum Situation<'a> {
    /// A read failed, so everything stays as it is.
    Retry(&'a ApiError),
    Pause(&'a Pause, Option<&'a OperatorResource>),
    /// The gate may not write the runtime Secret, or decide for it.
    Yield(Conflict),
    /// Mode `Operator`: the Instance, or what its pod needs, is missing or can't be used.
    Stall(&'a source::Error),
    Direct(&'a DirectInputs, Step<'a>),
    /// Mode `Guard`: the gate checks what the workload mounts.
    Guard(&'a DirectInputs),
    /// Mode `Operator`: the webhook decides. The gate checks what runs and what is coming.
    Monitor(&'a OperatorInputs),
}

impl<'a> Situation<'a> {
    pub fn of(observed: &'a Observed<'a>, history: &CheckHistory<'a>) -> Self {
        let sources = match &observed.inputs {
            Ok(inputs) => &inputs.sources,
            Err(error) => return Self::Retry(error),
        };
        match (sources, target::conflict(observed)) {
            (Sources::Paused(pause, instance), _) => Self::Pause(pause, instance.as_deref()),
            (_, Some(conflict)) => Self::Yield(conflict),
            (Sources::Operator(Err(error)), _) => Self::Stall(error),
            (Sources::Operator(Ok(inputs)), _) => Self::Monitor(inputs),
            (Sources::Direct(it), _) if observed.gate.spec.mode == Mode::Guard => Self::Guard(it),
            (Sources::Direct(inputs), _) => {
                Self::Direct(inputs, Step::of(&inputs.desired, history))
            }
        }
    }

    /// The inputs of a `Direct` gate that can't promote them yet, and is not pinned. Only such a
    /// gate keeps drafts.
    pub fn awaiting_promotion(&self, gate: &ConfigGate) -> Option<&'a DirectInputs> {
        match self {
            Self::Direct(inputs, Step::Check | Step::Reject(_)) if gate.pin().is_none() => {
                Some(inputs)
            }
            _ => None,
        }
    }
}
