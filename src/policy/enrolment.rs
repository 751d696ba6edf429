//! Which automatic gates a namespace's label asks for.

use kube::ResourceExt;

use crate::api::names::{annotation, label};
use crate::api::{ConfigGate, Enforcement, Mode};
use crate::check::deciding_gate;
use crate::source::OperatorResource;

pub struct Observed {
    pub enforcement: Enforcement,
    pub gates: Vec<ConfigGate>,
    pub instances: Vec<OperatorResource>,
}

#[derive(Debug)]
pub enum Step<'a> {
    DeleteGate(&'a ConfigGate),
    CreateGateFor(&'a OperatorResource),
    /// Remove the Instance's annotation `settled-generation`, because no gate keeps it up to date
    /// any more.
    Unmark(&'a OperatorResource),
    /// The webhook no longer guards this Instance. If it still shows our refusal, the operator
    /// must be woken to apply the change.
    Release {
        instance: &'a OperatorResource,
        shows_refusal: bool,
    },
}

pub fn decide(observed: &Observed) -> Vec<Step<'_>> {
    let Observed { enforcement, gates, instances } = observed;
    let is_obsolete = |gate: &&ConfigGate| {
        let deciding = gate.instance().and_then(|instance| deciding_gate(gates, instance));
        *enforcement == Enforcement::Off || deciding.is_some_and(|it| it.uid() != gate.uid())
    };
    let obsolete = gates.iter().filter(|gate| is_automatic(gate)).filter(is_obsolete);
    let mut steps: Vec<_> = obsolete.map(Step::DeleteGate).collect();
    for instance in instances {
        // A `Direct` gate counts too. If the operator writes all the same, the webhook adds a gate.
        let has_gate = gates.iter().any(|gate| gate.instance() == Some(instance.name()));
        if *enforcement != Enforcement::Off && !has_gate {
            steps.push(Step::CreateGateFor(instance));
        }
        if *enforcement != Enforcement::Enforce {
            let is_direct = |gate: &ConfigGate| {
                gate.spec.mode == Mode::Direct && gate.instance() == Some(instance.name())
            };
            let annotations = instance.metadata.annotations.as_ref();
            if annotations.is_some_and(|it| it.contains_key(annotation::SETTLED_GENERATION))
                && !gates.iter().any(is_direct)
            {
                steps.push(Step::Unmark(instance));
            }
            let shows_refusal = instance.status.webhook_error().is_some();
            steps.push(Step::Release { instance, shows_refusal });
        }
    }
    steps
}

fn is_automatic(gate: &ConfigGate) -> bool {
    gate.spec.mode == Mode::Operator && gate.labels().contains_key(label::AUTOMATIC)
}

#[cfg(test)]
mod tests;
