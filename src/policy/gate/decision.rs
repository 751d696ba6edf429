//! What a gate does now.

use k8s_openapi::jiff::Timestamp;

use super::checks::CheckPlan;
use super::direct::{self, Step};
use super::guard;
use super::observed::{DirectInputs, Observed, OperatorInputs, Sources};
use super::operator::Monitor;
use super::target::{self, Conflict, Promotion};
use crate::api::Mode;
use crate::cluster::ApiError;
use crate::policy::pause::Pause;
use crate::source::{self, OperatorResource};

pub enum Decision<'a> {
    /// A read failed, so everything stays as it is.
    Retry(&'a ApiError),
    Pause(&'a Pause, Option<&'a OperatorResource>),
    /// The gate may not write the runtime Secret, or decide for it.
    Yield(Conflict),
    /// Mode `Operator`: the Instance, or what its pod needs, is missing or can't be used.
    Stall(&'a source::Error),
    /// Mode `Direct`: the latest inputs may go into service.
    Promote(&'a DirectInputs, Promotion<'a>, CheckPlan<'a>),
    /// Mode `Direct`: the latest inputs have not passed. They need a check, wait for one, or
    /// were refused.
    Check(&'a DirectInputs, CheckPlan<'a>),
    /// Mode `Direct`: the latest inputs are refused without a check.
    Reject(&'a DirectInputs, source::Error, CheckPlan<'a>),
    /// Mode `Guard`: the gate checks what the workload mounts.
    Guard(&'a DirectInputs, CheckPlan<'a>),
    /// Mode `Operator`: the webhook decides. The gate checks what runs and what is coming.
    Monitor(&'a OperatorInputs, CheckPlan<'a>),
}

pub fn decide<'a>(observed: &'a Observed<'a>, now: Timestamp) -> Decision<'a> {
    let sources = match &observed.inputs {
        Ok(inputs) => &inputs.sources,
        Err(error) => return Decision::Retry(error),
    };
    let history = observed.history(now);
    match (sources, target::conflict(observed)) {
        (Sources::Paused(pause, instance), _) => Decision::Pause(pause, instance.as_deref()),
        (_, Some(conflict)) => Decision::Yield(conflict),
        (Sources::Operator(Err(error)), _) => Decision::Stall(error),
        (Sources::Operator(Ok(inputs)), _) => {
            Decision::Monitor(inputs, Monitor::new(observed, inputs, &history).plan_checks())
        }
        (Sources::Direct(inputs), _) if observed.gate.spec.mode == Mode::Guard => {
            Decision::Guard(inputs, guard::plan_checks(inputs, &history))
        }
        (Sources::Direct(inputs), _) => {
            let step = direct::promote_or_check(inputs, &history);
            let checks = direct::plan_checks(inputs, &step, &history);
            match step {
                Step::Promote(passed) => {
                    Decision::Promote(inputs, Promotion::of(observed, passed), checks)
                }
                Step::Check => Decision::Check(inputs, checks),
                Step::Reject(error) => Decision::Reject(inputs, error, checks),
            }
        }
    }
}

impl<'a> Decision<'a> {
    pub fn checks(&self) -> Option<&CheckPlan<'a>> {
        match self {
            Self::Promote(.., checks)
            | Self::Check(.., checks)
            | Self::Reject(.., checks)
            | Self::Guard(.., checks)
            | Self::Monitor(.., checks) => Some(checks),
            Self::Retry(_) | Self::Pause(..) | Self::Yield(_) | Self::Stall(_) => None,
        }
    }
}
