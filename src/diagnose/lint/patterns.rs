//! Patterns, list entries and conditions that no request can match.

use std::collections::{HashMap, HashSet};

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::config::{BYTE_ORDER_MARK, Line};
use crate::diagnose::model::{
    Lookup, Method, Pattern, Proxy, Rule, Sample, Term, Test, cuts_port, lookups,
};
use crate::diagnose::parsed::{ParsedCandidate, key_and_value};

/// Each `acl` line, and each test between braces.
fn tests<'a>(proxy: &'a Proxy<'a>) -> Vec<&'a Test<'a>> {
    let terms = proxy.rules.iter().flat_map(|rule| rule.condition.terms());
    let inline = terms.filter(|term| term.name.is_empty()).map(|term| &*term.tests[0]);
    let mut all: Vec<_> = proxy.acls.tests().chain(inline).collect();
    all.sort_by_key(|test| test.line.number);
    all
}

pub fn dead_acls(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    let mut hits = Vec::new();
    for proxy in proxies {
        for test in tests(proxy).into_iter().filter(|test| !repeats_its_sample(test)) {
            let dead_pattern = |Pattern { text, is_variable }: &Pattern| {
                let why = why_dead(&test.sample, test.method, test.ignores_case, text)?;
                let shown =
                    if *is_variable { String::new() } else { format!(" '{}'", parsed.show(text)) };
                Some(format!("the pattern{shown} can never match: {why}."))
            };
            let message = misplaced_word(test)
                .or_else(|| wrong_sni(test, proxy))
                .or_else(|| test.patterns.iter().find_map(dead_pattern));
            hits.extend(message.map(|message| Hit::at(Code::AclNeverMatches, test.line, message)));
        }
        hits.extend(proxy.rules.iter().filter_map(contradiction));
    }
    hits
}

pub fn dead_entries(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    // One file may be read in several ways. An entry is dead only if it is for all of them.
    let mut uses: HashMap<String, Vec<_>> = HashMap::new();
    for test in proxies.iter().flat_map(tests) {
        for file in &test.files {
            let way = (test.sample.clone(), test.method, test.ignores_case, false);
            uses.entry(file.name.clone()).or_default().push((way, test.line));
        }
    }
    for line in &parsed.config.lines {
        for Lookup { sample, method, map } in lookups(line, parsed) {
            uses.entry(map.name).or_default().push(((sample, method, false, true), line));
        }
    }
    let mut uses = Vec::from_iter(uses);
    uses.sort_by(|a, b| a.0.cmp(&b.0));
    let mut hits = Vec::new();
    for (name, uses) in uses {
        let ways: HashSet<_> = uses.iter().map(|(way, _)| way).collect();
        let mut values = HashMap::new();
        for (number, entry) in parsed.named(&name).iter().flat_map(|file| file.entries()) {
            let (key, value) = key_and_value(&entry);
            let first = values.entry(key.to_owned()).or_insert_with(|| value.to_owned());
            let why = |(sample, method, ignores_case, is_map): &(Sample, Method, bool, bool)| {
                let is_doubled = *is_map && *first != value;
                why_dead(sample, *method, *ignores_case, if *is_map { key } else { &entry })
                    .or(is_doubled
                        .then_some("another entry has the same key, and only one is used"))
            };
            if let Some(cause) =
                why(&uses[0].0).filter(|_| ways.iter().all(|way| why(way).is_some()))
            {
                let message = format!("this entry of {name} can never match: {cause}.");
                let place = Place::Line(name.clone(), number);
                hits.push(Hit::new(Code::DeadListEntry, place, message).loaded_at(uses[0].1));
            }
        }
    }
    hits
}

fn why_dead(
    sample: &Sample,
    method: Method,
    ignores_case: bool,
    pattern: &str,
) -> Option<&'static str> {
    if pattern.starts_with(BYTE_ORDER_MARK) {
        return Some("it starts with a byte order mark");
    }
    let case = sample.converters.iter().rfind(|it| !cuts_port(it));
    let case = case.filter(|_| !ignores_case).map(String::as_str);
    let is_whole_start = matches!(method, Method::Exact | Method::Prefix);
    // These two methods take the delimiters off both ends of a pattern.
    let is_by_parts = matches!(method, Method::Directory | Method::Domain);
    let core = if is_by_parts { pattern.trim_matches(['/', '?', '.', ':']) } else { pattern };
    let (is_path, is_host) = (sample.is_path(), sample.is_host());
    Some(match case {
        _ if !method.is_literal() => return None,
        Some("lower") if pattern.contains(|c: char| c.is_ascii_uppercase()) => {
            "it has a capital letter, and the converter lower leaves none"
        }
        Some("upper") if pattern.contains(|c: char| c.is_ascii_lowercase()) => {
            "it has a small letter, and the converter upper leaves none"
        }
        _ if pattern.contains(" # ") => "in a list, a comment needs a line of its own",
        _ if is_path
            && pattern.len() > 1
            && (pattern.ends_with("/*") || pattern.starts_with("*.")) =>
        {
            "a * is plain text here, and path_beg or path_end needs none"
        }
        _ if is_host && pattern.contains(',') => "patterns have a space between them, and no comma",
        _ if (is_path || is_host) && pattern.contains([' ', '\t']) => {
            "a path or host has no space, and HAProxy takes all up to the line's end for the pattern"
        }
        _ if is_path && is_whole_start && !pattern.starts_with(['/', '*']) => {
            "a path starts with /"
        }
        _ if is_path && core.contains('?') => "a path ends before the ?, so test query or pathq",
        _ if is_host && core.contains('/') => "a host has no scheme and no path",
        _ if is_host && pattern.contains(['*', '^', '$']) => {
            "wildcards and anchors are plain text here, so use -m end or -m reg"
        }
        _ if is_host && sample.lacks_port() && core.contains(':') && !core.contains('[') => {
            "the name that it is compared with has no port"
        }
        _ => return None,
    })
}

/// A request has exactly one of each of these, and we know what their values look like.
fn is_path_host_or_method(sample: &Sample) -> bool {
    sample.is_path() || sample.is_host() || sample.fetch == "method"
}

/// Whether the test is written like `path /a || path /b`. HAProxy takes `/b` as one more pattern,
/// so it works as its author meant.
fn repeats_its_sample(test: &Test) -> bool {
    test.patterns.windows(2).any(|pair| {
        let (sample, method) = Sample::parse(&pair[1].text);
        ["||", "or"].contains(&pair[0].text.as_str())
            && sample == test.sample
            && method == test.method
    })
}

/// Finds an operator or a flag among the patterns, where HAProxy takes it as one more pattern.
fn misplaced_word(test: &Test) -> Option<String> {
    let texts = Vec::from_iter(test.patterns.iter().map(|it| it.text.as_str()));
    let is_sample = |text: &&str| {
        let (sample, _) = Sample::parse(text);
        text.contains(['(', '_']) && sample.is_steady() || *text == "path" || *text == "src"
    };
    let is_plain = is_path_host_or_method(&test.sample);
    texts.iter().enumerate().find_map(|(at, text)| match *text {
        "||" | "&&" | "or" | "OR" | "and" | "AND"
            if test.method != Method::Other && ((is_plain && !text.contains(char::is_alphabetic)) || texts.get(at + 1).is_some_and(is_sample)) =>
        {
            Some(format!(
                "here '{text}' and the words after it are only more patterns. Give each test an acl \
                 line or braces of its own, and join them in the rule's condition."
            ))
        }
        "-i" | "-m" | "-f" if at > 0 && is_plain => {
            Some(format!("here '{text}' is only one more pattern. Put the flags before the patterns."))
        }
        _ => None,
    })
}

fn wrong_sni(test: &Test, proxy: &Proxy) -> Option<String> {
    let message = match test.sample.name() {
        _ if test.patterns.is_empty() || proxy.binds().next().is_none() => return None,
        _ if proxy.binds().any(Line::has_variable_options) => return None,
        "req.ssl_sni" if proxy.binds().all(|it| it.has("ssl")) => {
            "req.ssl_sni never matches after a bind has ended TLS. Use ssl_fc_sni."
        }
        // Another frontend may hand its connections to a listen section.
        "ssl_fc_sni"
            if proxy.section.kind == "frontend" && proxy.binds().all(|it| !it.has("ssl")) =>
        {
            "ssl_fc_sni never matches where no bind ends TLS. Use req.ssl_sni."
        }
        _ => return None,
    };
    Some(message.to_owned())
}

/// Finds a condition that joins two tests with "and" where "or" was meant: one request can't have
/// two paths or hosts.
fn contradiction(rule: &Rule) -> Option<Hit> {
    let exclude = |one: &Test, other: &Test| {
        let is_simple = |it: &Test| {
            matches!(it.method, Method::Exact | Method::Prefix)
                && !it.may_have_more
                && (1..=32).contains(&it.patterns.len())
        };
        let takes_one_of = |own: &Test, from: &Test| {
            let matches = |a: &Pattern, b: &Pattern| own.method.matches(&a.text, &b.text, true);
            own.patterns.iter().any(|a| from.patterns.iter().any(|b| matches(a, b) != Some(false)))
        };
        one.sample == other.sample
            && is_path_host_or_method(&one.sample)
            && is_simple(one)
            && is_simple(other)
            && !takes_one_of(one, other)
            && !takes_one_of(other, one)
    };
    let clash = |one: &Term, other: &Term| {
        let is_small = |it: &Term| !it.is_negated && (1..=8).contains(&it.tests.len());
        is_small(one)
            && is_small(other)
            && one.tests.iter().all(|a| other.tests.iter().all(|b| exclude(a, b)))
    };
    let has_clash = |terms: &Vec<Term>| {
        terms.iter().enumerate().any(|(at, one)| terms[..at].iter().any(|other| clash(one, other)))
    };
    let message = "two tests of this condition exclude each other, and a space between them means \
        'and'. For 'or', write ||.";
    let is_dead = rule.condition.alternatives.iter().any(has_clash);
    is_dead.then(|| Hit::at(Code::AclNeverMatches, rule.line, message))
}
