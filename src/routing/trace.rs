//! The rule that sent a request to its backend. HAProxy doesn't say, so we work it out.

use super::{Observation, Request};
use crate::diagnose::model::{Lookup, Proxy, Sample, Test, lookups};
use crate::diagnose::{ParsedCandidate, Place};

/// The text that a fetch gives for a request as it was sent. `None` for one that we don't know.
fn fetched(sample: &Sample, request: &Request) -> Option<String> {
    let header = sample.fetch.strip_prefix("req.hdr(").and_then(|it| it.strip_suffix(')'));
    Some(match sample.fetch.as_str() {
        "src" if sample.converters.is_empty() => request.from.to_string(),
        _ if !sample.is_text() => return None,
        "path" => request.path().to_owned(),
        "url" | "pathq" => request.target.clone(),
        "base" => format!("{}{}", request.host_header(), request.path()),
        "method" => request.method.clone(),
        "req.hdr(host)" => request.host_header().to_owned(),
        _ if sample.is_sni() => request.host.clone(),
        _ => request.headers.get(header?).cloned().unwrap_or_default(),
    })
}

fn result(test: &Test, request: &Request) -> Option<bool> {
    test.matches(&fetched(&test.sample, request)?)
}

/// The rule or map entry that decided what became of a request. `None` if several could have.
pub fn deciding_place(
    proxies: &[Proxy],
    request: &Request,
    seen: &Observation,
    parsed: &ParsedCandidate,
) -> Option<Place> {
    if let Some((path, line)) =
        seen.rule.as_ref().filter(|_| seen.forwarded.is_none() && seen.status >= Some(400))
    {
        return Some(Place::Line(parsed.files.name_at(path)?.to_owned(), *line));
    }
    if seen.forwarded.is_none() && seen.status.is_some_and(|status| status != 503) {
        return answering_rule(proxies, request, seen);
    }
    let (frontend, backend) = (seen.frontend.as_ref()?, seen.backend.as_ref()?);
    let frontend =
        proxies.iter().find(|it| it.takes_connections() && it.section.name == *frontend)?;
    let mut possible = Vec::new();
    for rule in frontend.rules.iter().filter(|it| it.set == "use_backend") {
        let is_computed = rule.verb().contains('%');
        let holds = || rule.condition.holds(|test| result(test, request));
        let Some(holds) = (is_computed || rule.verb() == backend).then(holds) else { continue };
        let entry =
            || lookups(rule.line, parsed).iter().find_map(|it| entry_for(it, request, backend));
        match (holds, is_computed.then(entry).flatten()) {
            (Some(false), _) => {}
            (_, Some(entry)) => return Some(entry),
            (Some(true), None) if !is_computed && possible.is_empty() => {
                return Some(Place::of(rule.line));
            }
            _ => possible.push(rule.line),
        }
    }
    possible.extend(frontend.setting(&["default_backend"]).filter(|it| it.word(1) == backend));
    if let [only] = possible[..] { Some(Place::of(only)) } else { None }
}

/// HAProxy names a rule that denies, but none that redirects, returns or asks for a password.
fn answering_rule(proxies: &[Proxy], request: &Request, seen: &Observation) -> Option<Place> {
    let named =
        |name: &Option<String>| proxies.iter().find(|it| Some(&it.section.name) == name.as_ref());
    let backend = named(&seen.backend).filter(|_| seen.backend != seen.frontend);
    let rules = named(&seen.frontend).into_iter().chain(backend).flat_map(|it| &it.rules);
    let answering = rules.filter(|it| {
        it.set == "redirect"
            || (it.set == "http-request" && ["redirect", "return", "auth"].contains(&it.verb()))
    });
    let results = answering.map(|rule| (rule, rule.condition.holds(|test| result(test, request))));
    match Vec::from_iter(results.filter(|it| it.1 != Some(false)))[..] {
        [(rule, _)] | [(rule, Some(true)), ..] => Some(Place::of(rule.line)),
        _ => None,
    }
}

fn entry_for(
    Lookup { sample, method, map }: &Lookup,
    request: &Request,
    backend: &str,
) -> Option<Place> {
    let value = sample.convert(&fetched(sample, request)?);
    let is_it = |entry: &str| {
        let (key, name) = entry.split_once([' ', '\t'])?;
        Some(name.trim() == backend && method.matches(key, &value, false)?)
    };
    let (line, _) = map.entries().into_iter().find(|(_, entry)| is_it(entry) == Some(true))?;
    Some(Place::Line(map.name.clone(), line))
}
