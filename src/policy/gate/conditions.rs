//! The conditions that each follow from one fact. `None` leaves a condition out of the status.

use super::acted::Acted;
use super::observed::{Inputs, Observed};
use super::summary::ExtraCondition;
use crate::api::{ConditionType, ConfigGate, Mode, Reason};
use crate::check::refusal_reason;
use crate::policy::pause::{Unmet, first_unmet};

pub fn dependencies_ready(gate: &ConfigGate, inputs: &Inputs) -> Option<ExtraCondition> {
    let type_ = ConditionType::DependenciesReady;
    (!gate.spec.depends_on.is_empty()).then(|| match first_unmet(gate, &inputs.dependencies) {
        Some(Unmet { reason, message }) => ExtraCondition::new(type_, false, reason, message),
        None => ExtraCondition::new(type_, true, Reason::DependenciesReady, "all are ready"),
    })
}

pub fn enforced(observed: &Observed<'_>) -> Option<ExtraCondition> {
    let (is_true, message) = (observed.is_enforced(), observed.enforcement.explain());
    let reason = if is_true { Reason::Enforced } else { Reason::NotEnforced };
    (observed.gate.spec.mode == Mode::Operator)
        .then(|| ExtraCondition::new(ConditionType::Enforced, is_true, reason, message))
}

pub fn revision_stored(acted: &Acted<'_>) -> Option<ExtraCondition> {
    let error = acted.not_stored.as_ref()?;
    let type_ = ConditionType::RevisionStored;
    Some(ExtraCondition::new(type_, false, refusal_reason(error), error.to_string()))
}
