//! HAProxy runs every `http-request` rule before any `use_backend`, which then sees the new path.

use regex::Regex;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::model::{Condition, Method, Proxy, Rule, Sample, Test};
use crate::diagnose::parsed::ParsedCandidate;

/// The lint stops after this many comparisons with a pattern, to bound its time.
const COMPARISON_LIMIT: usize = 5_000_000;
/// For each route, this many of its paths are tried.
const PATH_LIMIT: usize = 8;

enum Rewrite {
    /// `set-path`, in which `%[path]` may stand.
    Set(String),
    /// `replace-path`: if the expression matches anywhere, the whole path is replaced.
    Whole(Regex, String),
    /// `regsub`: the number says how many matches are replaced, and 0 means all.
    Part(Regex, String, usize),
    Unknown,
}

pub fn rewritten_paths(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    let (mut hits, mut compared) = (Vec::new(), 0);
    for proxy in proxies.iter().filter(|proxy| proxy.takes_connections()) {
        let of_set = |set| proxy.rules.iter().filter(move |rule| rule.set == set);
        let rules = of_set("http-request").filter(|_| of_set("use_backend").next().is_some());
        let rewrites: Vec<_> = rules.filter_map(|rule| Some((rule, Rewrite::of(rule)?))).collect();
        let size: usize = rewrites.iter().map(|(rule, _)| rule.condition.size()).sum();
        for route in of_set("use_backend").filter(|it| size > 0 && !it.condition.is_negated) {
            compared += size * (route.condition.size() + PATH_LIMIT);
            if compared > COMPARISON_LIMIT {
                return hits;
            }
            let diverted = |meant: String| {
                let (rewrite, path) = diverting(&meant, route, &rewrites)?;
                let mut own = of_set("use_backend").filter(|it| it.verb() == route.verb());
                let is_default = proxy
                    .setting(&["default_backend"])
                    .is_some_and(|it| it.word(1) == route.verb());
                (!is_default && own.all(|it| holds(&it.condition, &path) == Some(false)))
                    .then_some(rewrite)
            };
            let rewrite = paths_meant_for(&route.condition).take(PATH_LIMIT).find_map(diverted);
            hits.extend(rewrite.map(|rewrite| {
                let message = format!(
                    "the rule at {} has rewritten the path by the time that use_backend tests it, \
                     so the request goes elsewhere. Move the rewrite into the backend.",
                    Place::of(rewrite.line).describe(parsed)
                );
                Hit::at(Code::PathRewritten, route.line, message)
            }));
        }
    }
    hits
}

/// A URL without a query is its path.
fn reads_path(sample: &Sample) -> bool {
    matches!(sample.fetch.as_str(), "path" | "pathq" | "url") && sample.is_text()
}

fn paths_meant_for(condition: &Condition) -> impl Iterator<Item = String> {
    let tests = condition.terms().filter(|it| !it.is_negated).flat_map(|it| it.tests.iter());
    tests.filter(|test| reads_path(&test.sample)).flat_map(|test| {
        test.patterns.iter().filter_map(|pattern| match test.method {
            Method::Exact => Some(pattern.text.clone()),
            Method::Prefix | Method::Directory => {
                Some(format!("{}/x", pattern.text.trim_end_matches('/')))
            }
            _ => None,
        })
    })
}

fn holds(condition: &Condition, path: &str) -> Option<bool> {
    // A regular expression would be compiled anew for each path.
    let is_cheap = |test: &Test| reads_path(&test.sample) && test.method.is_literal();
    condition.holds(|test| if is_cheap(test) { test.matches(path) } else { None })
}

/// The first rule that rewrites every request for the route, and this path after all rewrites.
fn diverting<'a>(
    meant: &str,
    route: &Rule,
    rewrites: &[(&'a Rule<'a>, Rewrite)],
) -> Option<(&'a Rule<'a>, String)> {
    let (mut path, mut first) = (meant.to_owned(), None);
    for (rule, rewrite) in rewrites {
        let applies = match first {
            // A rule that rewrites only some of the route's requests may be meant to, so it does
            // not count.
            None => route.condition.implies(&rule.condition),
            Some(_) => holds(&rule.condition, &path)?,
        };
        if applies {
            let next = rewrite.apply(&path).filter(|_| !rule.line.conditional)?;
            first = first.or((next != path).then_some(*rule));
            path = next;
        }
    }
    first.filter(|_| holds(&route.condition, meant) != Some(false)).zip(Some(path))
}

impl Rewrite {
    fn of(rule: &Rule) -> Option<Self> {
        let word = |at: usize| rule.action.get(at).map_or("", |word| word.text.as_str());
        let template = |text: &str| regex!(r"\\(\d)").replace_all(text, "$${$1}").into_owned();
        let is_plain = |text: &str| !text.contains(['%', '$']);
        let regsub = regex!(
            r#"^%\[(?:path|pathq|url),regsub\(["']?([^,]+?)["']?,["']?([^,)"']*)["']?(,g)?\)\]$"#
        );
        let known = match rule.verb() {
            "set-path" | "set-pathq" | "set-uri" => match regsub.captures(word(1)) {
                Some(it) => {
                    let count = usize::from(it.get(3).is_none());
                    Regex::new(&it[1]).ok().map(|regex| Self::Part(regex, template(&it[2]), count))
                }
                None => {
                    is_plain(&word(1).replace("%[path]", "")).then(|| Self::Set(word(1).into()))
                }
            },
            "replace-path" | "replace-pathq" | "replace-uri" => {
                let regex = Regex::new(word(1)).ok().filter(|_| is_plain(word(2)));
                regex.map(|regex| Self::Whole(regex, template(word(2))))
            }
            verb if verb.starts_with("lua.") || verb == "normalize-uri" => None,
            _ => return None,
        };
        Some(known.unwrap_or(Self::Unknown))
    }

    fn apply(&self, path: &str) -> Option<String> {
        let mut new = String::new();
        match self {
            Self::Set(text) => new += &text.replace("%[path]", path),
            Self::Whole(regex, template) => match regex.captures(path) {
                Some(found) => found.expand(template, &mut new),
                None => new += path,
            },
            Self::Part(regex, template, count) => new += &regex.replacen(path, *count, template),
            Self::Unknown => return None,
        }
        new.split('?').next().filter(|it| it.len() < 4096 && !it.contains("://")).map(String::from)
    }
}
