//! Finds the causes for `Degraded` that all modes share. It is asked only if the mode has found
//! none.

use super::observed::Observed;
use super::situation::Situation;
use super::summary::ExtraCondition;
use crate::api::{Mode, Reason};
use crate::check::CheckHistory;
use crate::source::Error;

pub fn find(
    observed: &Observed<'_>,
    situation: &Situation<'_>,
    history: &CheckHistory<'_>,
) -> Option<ExtraCondition> {
    let gate = observed.gate;
    let applied = gate.status.as_ref().and_then(|status| status.applied_digest.as_ref());
    // Without its Instance, the operator's Secret is meant to be gone.
    let has_instance = match situation {
        Situation::Stall(error) => **error != Error::no_instance(gate.instance()?),
        other => matches!(other, Situation::Monitor(..) | Situation::Pause(_, Some(_))),
    };
    let is_needed = match gate.spec.mode {
        Mode::Guard => false,
        Mode::Direct => !observed.checks.serving.is_empty(),
        Mode::Operator => {
            has_instance && (applied.is_some() || !observed.checks.serving.is_empty())
        }
    };
    if is_needed && observed.runtime_secret().is_none() {
        let message = format!("Secret {} does not exist, so no pod can start", gate.secret_name());
        return Some(ExtraCondition::degraded(Reason::SecretMissing, message));
    }
    // A gate that builds no candidate can't check what is in service, so it goes by its last
    // verdict on that.
    let is_blind = match situation {
        Situation::Stall(_) => has_instance,
        other => matches!(other, Situation::Pause(..)),
    };
    let last_seen = applied.filter(|_| is_blind)?;
    ExtraCondition::of_restart_with(history, last_seen)
}
