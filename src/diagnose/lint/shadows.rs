//! A rule that no request reaches, because an earlier one takes all that it would match.

use std::collections::HashMap;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::model::{Proxy, Rule, Test};
use crate::diagnose::parsed::ParsedCandidate;

/// Each rule is compared with all before it. To bound its time, the lint stops after this many
/// pairs of patterns.
const COMPARISON_LIMIT: usize = 30_000_000;

pub fn shadowed_rules(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    let (mut hits, mut compared) = (Vec::new(), 0);
    let is_disabled = |it: &&Proxy| it.setting(&["disabled"]).is_some();
    let disabled = Vec::from_iter(proxies.iter().filter(is_disabled).map(|it| &*it.section.name));
    for proxy in proxies {
        let mut earlier: HashMap<&str, Vec<(&Rule, usize)>> = HashMap::new();
        for rule in &proxy.rules {
            let (before, size) = (earlier.entry(&rule.set).or_default(), rule.condition.size());
            compared += size * before.iter().map(|it| it.1).sum::<usize>();
            if compared > COMPARISON_LIMIT {
                return hits;
            }
            let first =
                before.iter().map(|it| it.0).find(|it| rule.condition.implies(&it.condition));
            // After a rule that does the same, this one is needless, and does no harm.
            hits.extend(first.filter(|first| !does_the_same(first, rule) && !is_reserve(first, rule)).map(|first| {
                let message = format!(
                    "this rule never applies: the one at {} comes first, and takes all that this \
                     one would match. Put the narrower rule first.",
                    Place::of(first.line).describe(parsed)
                );
                Hit::at(Code::ShadowedRule, rule.line, message)
            }));
            if !rule.is_final() && may_change_a_sample(rule) {
                before.retain(|(earlier, _)| is_unaffected(earlier, rule));
            } else if rule.is_final() && !rule.line.conditional && !disabled.contains(&rule.verb())
            {
                before.push((rule, size));
            }
        }
    }
    hits
}

fn does_the_same(one: &Rule, other: &Rule) -> bool {
    one.action.iter().map(|word| &word.text).eq(other.action.iter().map(|word| &word.text))
}

/// From 3.4 on, a backend can be withdrawn while HAProxy runs, and the next rule then takes over.
fn is_reserve(first: &Rule, rule: &Rule) -> bool {
    rule.set == "use_backend"
        && first.condition.terms().chain(rule.condition.terms()).next().is_none()
}

/// A rule that edits a header changes no path, method or source.
fn is_unaffected(earlier: &Rule, by: &Rule) -> bool {
    let header = by.action.get(1).map(|word| word.text.to_lowercase()).unwrap_or_default();
    let is_other = |test: &Test| {
        matches!(test.sample.name(), "path" | "method" | "src" | "ssl_fc")
            || (test.sample.is_host() && header != "host")
    };
    ["set-header", "add-header"].contains(&by.verb()) && earlier.condition.tests().all(is_other)
}

fn may_change_a_sample(rule: &Rule) -> bool {
    let is_harmless = regex!(r"^(track-sc\d+|capture|set-log-level|set-nice|set-timeout|sc-.*)$");
    rule.set != "use_backend" && !is_harmless.is_match(rule.verb())
}
