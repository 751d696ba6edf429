//! The `phase` and `error` that a gate writes to the operator's resources.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::observed::Observed;
use super::resources::Resources;
use super::summary::{Headline, Phases, Summary};
use crate::api::names::annotation;
use crate::api::{ConfigGate, Finding, HeldObject, Kind, Mode, Reason};
use crate::candidate::Digest;
use crate::source::{OperatorResource, OperatorStatus};

/// If the very same phases need writing again, someone overwrites them. We then wait this long.
const REWRITE_DELAY: SignedDuration = SignedDuration::from_secs(60);
/// Starts every error that we write, so that we can tell our own.
const SIGNATURE: &str = "haproxy-preflight: ConfigGate ";

/// A resource and its next status. `None` removes the status.
pub type PhaseWrite = (OperatorResource, Option<OperatorStatus>);

#[derive(Default)]
pub struct PhasePlan {
    pub writes: Vec<PhaseWrite>,
    /// Whether to search the whole namespace for this gate's errors, and take them back.
    pub withdraw: bool,
    /// The next `status.errorsReported`.
    pub errors_reported: bool,
    /// The next [`super::Memory::phases_written`].
    pub written: Option<(Digest, Timestamp)>,
    /// The Instance, and the next value of its annotation `settled-generation`.
    pub mark: Option<(ObjectMeta, Option<i64>)>,
    pub revisit: Option<Timestamp>,
}

pub fn plan(
    observed: &Observed<'_>,
    Summary { phases, headline, held, generation, .. }: &Summary<'_>,
    now: Timestamp,
) -> PhasePlan {
    let gate = observed.gate;
    // Under `enforce`, a gate in mode `Operator` keeps this annotation, so a `Direct` gate must not
    // remove it.
    let generation = generation.filter(|it| it.1.is_some() || !observed.is_enforced());
    let were_reported = gate.status.as_ref().is_some_and(|status| status.errors_reported);
    let last = observed.memory.phases_written.clone();
    let (mut writes, cleared) = match *phases {
        Phases::Unchanged => {
            return PhasePlan {
                errors_reported: were_reported,
                written: last,
                mark: generation.and_then(unless_marked),
                ..PhasePlan::default()
            };
        }
        Phases::NoErrors(resources) => (Vec::new(), resources),
        Phases::Passed(resources) => (passed(resources), Some(resources)),
        Phases::Refused(resources) => (refused(gate, resources, headline), None),
        Phases::Partly(resources) => {
            (partly(gate, resources, headline, held.as_deref().unwrap_or_default()), None)
        }
    };
    let is_written = |(resource, next): &mut PhaseWrite| Some(&resource.status) == next.as_ref();
    let mut done = Vec::from_iter(writes.extract_if(.., is_written)).into_iter().map(|it| it.0);
    let ours = done.find(|resource| resource.kind == Kind::Instance).map(|it| it.metadata);
    let contested = writes.extract_if(.., |(it, _)| has_error_of_other_gate(observed, it)).count();

    let described =
        writes.iter().map(|(it, next)| format!("{:?}{:?}{next:?}", it.metadata.uid, it.status));
    let digest = Digest::of(described);
    let is_repeat = last.as_ref().is_some_and(|(last, at)| {
        !writes.is_empty() && *last == digest && now.duration_since(*at) <= REWRITE_DELAY
    });
    if is_repeat {
        writes.clear();
    }
    let is_refused = matches!(phases, Phases::Refused(_) | Phases::Partly(_));
    // The status misses our errors if the controller died between writing them and recording so.
    let shows_errors = cleared.is_some_and(|it| it.all().any(|it| has_error_of(gate, it)));
    let withdraw = !is_refused && (were_reported || shows_errors);
    let written = if writes.is_empty() { last } else { Some((digest, now)) };
    PhasePlan {
        writes,
        mark: generation.or(ours.as_ref().map(|it| (it, it.generation))).and_then(unless_marked),
        withdraw,
        errors_reported: is_refused,
        written: written.filter(|_| !withdraw),
        // No watch tells us when another gate takes its error back.
        revisit: (contested > 0 || is_repeat).then(|| now + REWRITE_DELAY),
    }
}

fn unless_marked(
    (instance, generation): (&ObjectMeta, Option<i64>),
) -> Option<(ObjectMeta, Option<i64>)> {
    let said = instance.annotations.as_ref().and_then(|it| it.get(annotation::SETTLED_GENERATION));
    (said.and_then(|it| it.parse().ok()) != generation).then(|| (instance.clone(), generation))
}

/// The writes that take back a gate's errors from these resources.
pub fn withdrawals(gate: &ConfigGate, resources: Vec<OperatorResource>) -> Vec<PhaseWrite> {
    let marked = resources.into_iter().filter(|resource| has_error_of(gate, resource));
    marked.map(|resource| (resource.clone(), without_our_error(&resource))).collect()
}

fn passed(resources: &Resources) -> Vec<PhaseWrite> {
    let running = OperatorStatus { phase: "Running".to_owned(), ..OperatorStatus::default() };
    let selected = resources.selected.iter();
    let selected = selected.map(|it| (it.clone(), Some(active(it.metadata.generation))));
    selected.chain([(resources.instance.clone(), Some(running))]).collect()
}

fn refused(gate: &ConfigGate, resources: &Resources, headline: &Headline) -> Vec<PhaseWrite> {
    let findings: Vec<&Finding> = headline.blocking_findings().collect();
    let first = findings.first().map_or_else(|| headline.message.clone(), ToString::to_string);
    let culprit = findings.iter().find_map(|finding| finding.culprit.as_ref());
    let error = |resource, phase, text: &str| error(gate, resource, phase, text);
    let mut writes = Vec::new();
    for resource in &resources.selected {
        let blames_it = |finding: &&&Finding| {
            let culprit = finding.culprit.as_ref();
            culprit.is_some_and(|it| it.kind == resource.kind && it.name == resource.name())
        };
        let own: Vec<String> = findings.iter().filter(blames_it).map(ToString::to_string).collect();
        let is_edited = resource.status.observed_generation != resource.metadata.generation;
        let next = match culprit {
            _ if !own.is_empty() => error(resource, "Error", &own.join("\n")),
            None => error(resource, "Error", &first),
            Some(culprit) if is_edited => {
                let text = format!("not applied, because {culprit} blocks the config");
                error(resource, "Error", &text)
            }
            Some(_) if has_error_of(gate, resource) => without_our_error(resource),
            Some(_) => continue,
        };
        writes.push((resource.clone(), next));
    }
    // In mode Operator, the operator itself copies our refusal into the Instance's status.
    if gate.spec.mode == Mode::Direct {
        let phase = if headline.reason == Reason::NothingSelected { "Pending" } else { "Error" };
        writes.push((resources.instance.clone(), error(&resources.instance, phase, &first)));
    }
    writes
}

fn partly(
    gate: &ConfigGate,
    resources: &Resources,
    headline: &Headline,
    held: &[HeldObject],
) -> Vec<PhaseWrite> {
    let of_selected = |resource: &OperatorResource| {
        let next = match held.iter().find(|it| it.object() == resource.culprit()) {
            Some(it) if it.is_at_fault() => {
                error(gate, resource, "Error", &format!("held: {}", it.message))
            }
            Some(_) => without_our_error(resource),
            None => Some(active(resource.metadata.generation)),
        };
        (resource.clone(), next)
    };
    let instance = Some(&resources.instance).filter(|_| gate.spec.mode == Mode::Direct);
    let of_instance = instance.map(|it| (it.clone(), error(gate, it, "Error", &headline.message)));
    resources.selected.iter().map(of_selected).chain(of_instance).collect()
}

fn error(
    gate: &ConfigGate,
    resource: &OperatorResource,
    phase: &str,
    text: &str,
) -> Option<OperatorStatus> {
    Some(OperatorStatus {
        phase: phase.to_owned(),
        error: Some(format!("{}{text}", signature(gate))),
        observed_generation: resource.status.observed_generation,
    })
}

fn active(observed_generation: Option<i64>) -> OperatorStatus {
    OperatorStatus { phase: "Active".to_owned(), error: None, observed_generation }
}

/// Our errors leave `observedGeneration` alone, so it tells whether the resource was ever applied.
fn without_our_error(resource: &OperatorResource) -> Option<OperatorStatus> {
    resource.status.observed_generation.map(|generation| active(Some(generation)))
}

fn signature(gate: &ConfigGate) -> String {
    format!("{SIGNATURE}{}: ", gate.name_any())
}

/// The name of the gate that wrote a resource's error.
fn author(resource: &OperatorResource) -> Option<&str> {
    Some(resource.status.error.as_ref()?.strip_prefix(SIGNATURE)?.split_once(':')?.0)
}

fn has_error_of(gate: &ConfigGate, resource: &OperatorResource) -> bool {
    author(resource).is_some_and(|author| author == gate.name_any())
}

/// Two Instances can select one resource. Don't overwrite another gate's error.
fn has_error_of_other_gate(observed: &Observed<'_>, resource: &OperatorResource) -> bool {
    let other = author(resource).filter(|_| !has_error_of(observed.gate, resource));
    other.is_some_and(|name| observed.gates.iter().any(|gate| gate.name_any() == name))
}
