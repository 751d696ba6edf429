//! Host names that only the cluster can resolve.

use crate::api::{Code, Finding};
use crate::candidate::{Candidate, Comparison};
use crate::check::service_named;
use crate::diagnose::{shorten, unknown_services, with_stubbed_names};
use crate::source::manifests::{Document, Manifests};

const LIST_LIMIT: usize = 2000;

/// The candidate with stand-ins for its names, and the warning that lists them.
pub fn stubbed(candidate: &Candidate) -> (Candidate, Option<Finding>) {
    let (stubbed, names) = with_stubbed_names(candidate, true);
    let list = shorten(&names.join(", "), LIST_LIMIT);
    let message =
        format!("these names were not looked up, and must resolve in the cluster: {list}");
    (stubbed, (!names.is_empty()).then(|| Finding::warning(message).coded(Code::StubbedNames)))
}

/// Points out the names that look like a Service's and match none, if the manifests hold Services.
pub fn against_services(
    candidate: Candidate,
    manifests: &Manifests,
    namespace: Option<&str>,
) -> Candidate {
    let is_service = |it: &&Document| it.kind_name() == "Service" && it.json["apiVersion"] == "v1";
    let services = Vec::from_iter(manifests.documents().iter().filter(is_service));
    let is_unknown = |host: &str| {
        let Some((own_namespace, name, is_sure)) = service_named(host) else { return false };
        // A Service with no namespace gets one when it is applied.
        let is_there = |it: &&&Document| {
            let wanted = own_namespace.or(namespace);
            it.json["metadata"]["namespace"].is_null()
                || wanted.is_none_or(|wanted| wanted == it.namespace())
        };
        let is_ours = is_sure || services.iter().any(|it| Some(it.namespace()) == own_namespace);
        is_ours
            && !services.is_empty()
            && !services.iter().filter(is_there).any(|it| it.name() == name)
    };
    let findings = unknown_services(&candidate, is_unknown);
    candidate.compared(Comparison { findings, known_warnings: None })
}
