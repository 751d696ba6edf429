//! Finds the rules that a comparison says nothing about, because no request has met them.

use std::collections::HashSet;

use super::Drawn;
use crate::api::Finding;
use crate::candidate::Candidate;
use crate::diagnose::model::proxies;
use crate::diagnose::{ParsedCandidate, Place, blame};
use crate::routing::Observation;

impl Drawn {
    /// The rules of one side, 0 or 1, that no request is known to have met.
    pub fn unexercised(
        &self,
        side: usize,
        candidate: &Candidate,
        observed: &[Observation],
    ) -> Vec<Finding> {
        let parsed = &ParsedCandidate::of(candidate);
        let answered = observed.iter().filter_map(|it| it.rule.as_ref());
        let answered: HashSet<_> = answered
            .filter_map(|(path, line)| Some((parsed.files.name_at(path)?, *line)))
            .collect();
        let entered: HashSet<_> =
            observed.iter().flat_map(|it| [&it.frontend, &it.backend]).flatten().collect();
        let mut findings = Vec::new();
        for proxy in proxies(parsed).iter().filter(|it| it.section.kind != "defaults") {
            for rule in &proxy.rules {
                let (file, line) = (&*rule.line.file, rule.line.number);
                let meant = self.meant_for[side].get(&(file.to_owned(), line));
                let mut seen = meant.into_iter().flatten().map(|index| &observed[*index]);
                let has_arrived = |it: &Observation| {
                    [&it.frontend, &it.backend].contains(&&Some(proxy.section.name.clone()))
                };
                let is_met = match rule.set.as_str() {
                    _ if answered.contains(&(file, line)) => true,
                    "use_backend" if rule.verb().contains('%') => {
                        seen.any(|it| it.backend.is_some())
                    }
                    "use_backend" => seen.any(|it| it.backend.as_deref() == Some(rule.verb())),
                    "http-request" if ["deny", "tarpit"].contains(&rule.verb()) => false,
                    "http-request" | "redirect" if rule.is_final() && rule.verb() != "allow" => {
                        seen.any(|it| {
                            has_arrived(it) && it.forwarded.is_none() && it.status != Some(403)
                        })
                    }
                    _ if rule.condition.terms().next().is_none() => {
                        entered.contains(&proxy.section.name)
                    }
                    _ => seen.any(has_arrived),
                };
                let finding =
                    || Finding::warning(format!("{} {}", rule.set, parsed.show(rule.verb())));
                findings.extend((!is_met).then(|| blame(finding(), &Place::of(rule.line), parsed)));
            }
        }
        findings
    }
}
