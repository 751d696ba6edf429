//! Mode `Guard`: someone else writes the config. We check it, and write nothing.

use super::checks::{COALESCE, CheckPlan, digests};
use super::direct::headline_of_check;
use super::observed::DirectInputs;
use super::summary::{ExtraCondition, Summary};
use crate::api::Reason;
use crate::check::{CheckHistory, NotStarted};

pub fn plan_checks<'a>(inputs: &'a DirectInputs, history: &CheckHistory<'_>) -> CheckPlan<'a> {
    let kinds = inputs.desired().iter().chain(&inputs.rollout.older);
    CheckPlan::new(history, kinds.clone(), digests(kinds), COALESCE)
}

pub fn summarize<'a>(
    inputs: &DirectInputs,
    history: &CheckHistory<'_>,
    failure: Option<&NotStarted>,
) -> Summary<'a> {
    let headline = headline_of_check(inputs, history);
    let degraded = match &inputs.desired {
        // The kubelet starts no pod that lacks a Secret, a ConfigMap or one of their keys.
        Err(error)
            if error.culprit.is_some()
                && matches!(error.reason, Reason::SourceNotFound | Reason::InvalidConfig) =>
        {
            Some(ExtraCondition::restart_unsafe(&error.message))
        }
        _ => ExtraCondition::of_restart(
            history,
            inputs.desired().iter().chain(&inputs.rollout.older),
        ),
    };
    Summary {
        applied: headline.attempted.clone(),
        conditions: Vec::from_iter(degraded),
        inventory: Some(Vec::new()),
        ..headline.or_write_failure(failure).into()
    }
}
