//! Mode `Guard`: someone else writes the config. We check it, and write nothing.

use super::checks::{COALESCE, Wanted, digests};
use super::observed::DirectInputs;
use super::proposal::headline_of_check;
use super::summary::{ExtraCondition, Summary};
use crate::api::Reason;
use crate::check::CheckHistory;

pub fn wanted_checks(inputs: &DirectInputs) -> Wanted<'_> {
    let kinds = inputs.desired();
    Wanted { candidates: kinds.clone().collect(), needed: digests(kinds), cancel_after: COALESCE }
}

pub fn summarize<'a>(inputs: &DirectInputs, history: &CheckHistory<'_>) -> Summary<'a> {
    let headline = headline_of_check(&inputs.desired, history);
    let degraded = match &inputs.desired {
        // The kubelet starts no pod that lacks a Secret, a ConfigMap or one of their keys.
        Err(error)
            if error.culprit.is_some()
                && matches!(error.reason, Reason::SourceNotFound | Reason::InvalidConfig) =>
        {
            Some(ExtraCondition::restart_unsafe(&error.message))
        }
        _ => ExtraCondition::of_restart(history, inputs.desired()),
    };
    Summary {
        applied: headline.attempted.clone(),
        conditions: Vec::from_iter(degraded),
        inventory: Some(Vec::new()),
        ..headline.into()
    }
}
