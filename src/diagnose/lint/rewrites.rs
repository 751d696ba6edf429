//! HAProxy runs every `http-request` rule before any `use_backend`, which then sees the new path.

use regex::Regex;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::model::{Condition, Method, Proxy, Rule, Test};
use crate::diagnose::parsed::ParsedCandidate;

/// Each path is taken through all rewrites, so the work is bounded: this many of them.
const STEP_LIMIT: usize = 1_000_000;

enum Rewrite {
    Set(String),
    /// `replace-path`: if the expression matches anywhere, the whole path is replaced.
    Whole(Regex, String),
    /// `regsub`: the match is replaced.
    Part(Regex, String),
    Unknown,
}

pub fn rewritten_paths(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    let (mut hits, mut steps) = (Vec::new(), 0);
    for proxy in proxies.iter().filter(|proxy| proxy.takes_connections()) {
        let routes = proxy.rules.iter().filter(|rule| rule.set == "use_backend");
        let mut routes = routes.filter(|rule| !rule.condition.is_negated).peekable();
        if routes.peek().is_none() {
            continue;
        }
        let rules = proxy.rules.iter().filter(|rule| rule.set == "http-request");
        let rewrites: Vec<_> = rules.filter_map(|rule| Some((rule, Rewrite::of(rule)?))).collect();
        for route in routes.filter(|_| !rewrites.is_empty()) {
            let mut paths = paths_meant_for(&route.condition).take_while(|_| {
                steps += rewrites.len();
                steps < STEP_LIMIT
            });
            hits.extend(paths.find_map(|path| diverting(&path, route, &rewrites)).map(|rewrite| {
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

fn paths_meant_for(condition: &Condition) -> impl Iterator<Item = String> {
    let tests = condition.terms().filter(|it| !it.is_negated).flat_map(|it| it.tests.iter());
    tests.filter(|test| test.sample.is_path()).flat_map(|test| {
        test.patterns.iter().filter_map(|pattern| match test.method {
            Method::Exact => Some(pattern.text.clone()),
            Method::Prefix | Method::Directory => {
                Some(format!("{}/x", pattern.text.trim_end_matches('/')))
            }
            _ => None,
        })
    })
}

/// The first rewrite of this path, if the route's condition surely fails after all of them.
fn diverting<'a>(
    meant: &str,
    route: &Rule,
    rewrites: &[(&'a Rule<'a>, Rewrite)],
) -> Option<&'a Rule<'a>> {
    let holds = |condition: &Condition, path: &str| {
        // A regular expression would be compiled anew for each path.
        let is_cheap = |test: &Test| test.sample.is_path() && test.method.is_literal();
        condition.holds(|test| if is_cheap(test) { test.matches(path) } else { None })
    };
    let (mut path, mut first) = (meant.to_owned(), None);
    for (rule, rewrite) in rewrites {
        let is_implied = first.is_none() && route.condition.implies(&rule.condition);
        if is_implied || holds(&rule.condition, &path)? {
            let next = rewrite.apply(&path).filter(|_| !rule.line.conditional)?;
            first = first.or((next != path).then_some(*rule));
            path = next;
        }
    }
    let is_lost = holds(&route.condition, &path) == Some(false);
    first.filter(|_| is_lost && holds(&route.condition, meant) != Some(false))
}

impl Rewrite {
    fn of(rule: &Rule) -> Option<Self> {
        let word = |at: usize| rule.action.get(at).map_or("", |word| word.text.as_str());
        let template = |text: &str| regex!(r"\\(\d)").replace_all(text, "$${$1}").into_owned();
        let is_plain = |text: &str| !text.contains(['%', '$']);
        let regsub = regex!(
            r#"^%\[(?:path|pathq|url),regsub\(["']?([^,]+?)["']?,["']?([^,)"']*)["']?\)\]$"#
        );
        let known = match rule.verb() {
            "set-path" | "set-pathq" | "set-uri" => match regsub.captures(word(1)) {
                Some(it) => {
                    Regex::new(&it[1]).ok().map(|regex| Self::Part(regex, template(&it[2])))
                }
                None => (is_plain(word(1)) && word(1).starts_with('/'))
                    .then(|| Self::Set(word(1).into())),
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
            Self::Set(text) => new += text,
            Self::Whole(regex, template) => match regex.captures(path) {
                Some(found) => found.expand(template, &mut new),
                None => new += path,
            },
            Self::Part(regex, template) => new += &regex.replace(path, template),
            Self::Unknown => return None,
        }
        new.split('?').next().filter(|it| it.len() < 4096).map(String::from)
    }
}
