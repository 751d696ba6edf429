//! What is worth a request in one config: each rule, and each entry of a map that a rule reads.

use std::collections::HashMap;

use super::values::{hits, misses};
use super::wish::{Part, Wish};
use crate::candidate::Digest;
use crate::diagnose::config::Line;
use crate::diagnose::model::{Method, Proxy, Rule, Sample, Term, Test, lookups};
use crate::diagnose::{ParsedCandidate, key_and_value};

/// The most entries that are taken from one test's pattern files.
const ENTRY_LIMIT: usize = 5000;
const VARIANT_LIMIT: usize = 20_000;

pub struct Target<'a> {
    pub proxy: &'a Proxy<'a>,
    pub rule: &'a Rule<'a>,
    /// It is equal on both sides if the target has not changed.
    pub signature: Digest,
    /// The backend that it picks.
    pub route: Option<String>,
    /// One wish for each alternative of its condition that a client can meet.
    pub plain: Vec<Wish>,
    /// The wishes that use another pattern, or in which one part just misses. Each comes with its
    /// pattern's text.
    pub variants: Vec<(Wish, String)>,
}

struct Reader<'a> {
    parsed: &'a ParsedCandidate<'a>,
    /// The sample that `set-var` first stores in each variable.
    stored: HashMap<&'a str, Sample>,
    backends: Vec<&'a str>,
    proxies: &'a [Proxy<'a>],
}

pub fn of<'a>(proxies: &'a [Proxy<'a>], parsed: &'a ParsedCandidate<'a>) -> Vec<Target<'a>> {
    let is_about_requests = |rule: &&Rule| !rule.set.contains("response");
    let rules = || {
        proxies.iter().flat_map(|proxy| {
            proxy.rules.iter().filter(is_about_requests).map(move |it| (proxy, it))
        })
    };
    let stored = rules().rev().filter_map(|(_, rule)| {
        let name = rule.verb().strip_prefix("set-var(")?.split([',', ')']).next()?;
        Some((name, Sample::parse(&rule.action.get(1)?.text).0))
    });
    let backends =
        proxies.iter().filter(|it| it.section.kind == "backend").map(|it| &*it.section.name);
    let reader = Reader { parsed, stored: stored.collect(), backends: backends.collect(), proxies };
    rules().flat_map(|(proxy, rule)| reader.targets(proxy, rule)).collect()
}

impl<'a> Reader<'a> {
    fn wish(&self, sample: &Sample, method: Method, value: &str) -> Option<Wish> {
        let name = sample.fetch.strip_prefix("var(").and_then(|it| it.split([',', ')']).next());
        Wish::that(name.and_then(|name| self.stored.get(name)).unwrap_or(sample), method, value)
    }

    fn patterns(&self, test: &Test) -> Vec<String> {
        let listed =
            test.files.iter().flat_map(|file| file.entries()).take(ENTRY_LIMIT).map(|it| it.1);
        let own = test.patterns.iter().map(|it| it.text.clone()).chain(listed);
        let own =
            Vec::from_iter(own.filter(|it| !["eq", "ge", "gt", "le", "lt"].contains(&it.as_str())));
        // With no pattern, as for `-m found`, any value will do.
        if own.is_empty() { vec!["1".to_owned()] } else { own }
    }

    /// What makes the term's ACL match, and what just misses it, each with its pattern.
    fn around(&self, term: &Term) -> [Vec<(Wish, String)>; 2] {
        if let Some(method) = term.name.strip_prefix("METH_") {
            return [
                vec![(Wish::of(Part::Method, method), String::new())],
                vec![(Wish::of(Part::Method, "PATCH"), String::new())],
            ];
        }
        let mut both = [Vec::new(), Vec::new()];
        match term.name {
            "LOCALHOST" => both[0].push((Wish::of(Part::Source, "127.0.0.1"), String::new())),
            "TRUE" | "HTTP" | "HTTP_1.1" | "WAIT_END" => both[0].push(Default::default()),
            _ => {}
        }
        for test in term.tests.iter() {
            let method =
                if test.sample.name().ends_with("_ip") { Method::Address } else { test.method };
            for pattern in self.patterns(test) {
                for (list, values) in
                    both.iter_mut().zip([hits(method, &pattern), misses(method, &pattern)])
                {
                    let wishes =
                        values.iter().filter_map(|value| self.wish(&test.sample, method, value));
                    list.extend(wishes.map(|wish| (wish, pattern.clone())));
                }
            }
            if test.sample.fetch == "method" {
                both[1].push((Wish::of(Part::Method, "PATCH"), String::new()));
            }
        }
        both
    }

    fn targets(&self, proxy: &'a Proxy<'a>, rule: &'a Rule<'a>) -> Vec<Target<'a>> {
        let (mut plain, mut variants) = (Vec::new(), Vec::new());
        for terms in &rule.condition.alternatives {
            let around = Vec::from_iter(terms.iter().map(|term| self.around(term)));
            let wanted = |skipped: Option<usize>| {
                let wanted =
                    (0..terms.len()).filter(|at| !terms[*at].is_negated && Some(*at) != skipped);
                let firsts = wanted.filter_map(|at| Some(&around[at][0].first()?.0));
                firsts.fold(Wish::default(), |all, it| all.joined(it))
            };
            let can_be_met =
                terms.iter().zip(&around).all(|(term, it)| term.is_negated || !it[0].is_empty());
            plain.extend(can_be_met.then(|| wanted(None)));
            for (at, own) in around.iter().enumerate() {
                let others = wanted(Some(at));
                let joined =
                    |(wish, pattern): &(Wish, String)| (others.joined(wish), pattern.clone());
                variants.extend(own.iter().flatten().take(VARIANT_LIMIT).map(joined));
                variants.push((others, String::new()));
            }
        }
        let own = Target {
            proxy,
            rule,
            signature: self.signature(proxy, rule),
            route: (rule.set == "use_backend").then(|| rule.verb().to_owned()),
            variants: [variants, self.of_action(rule, &plain)].concat(),
            plain,
        };
        let mut lines =
            Vec::from_iter(rule.condition.tests().map(|test| test.line).chain([rule.line]));
        lines.dedup_by_key(|line| line.number);
        let mut all = Vec::from_iter(lines.into_iter().flat_map(|line| self.entries(&own, line)));
        all.insert(0, own);
        all
    }

    /// An action may have a pattern of its own, or take a backend's name from the request.
    fn of_action(&self, rule: &Rule, plain: &[Wish]) -> Vec<(Wish, String)> {
        let mut wishes = Vec::new();
        if let ("replace-path" | "replace-pathq" | "replace-uri", Some(word)) =
            (rule.verb(), rule.action.get(1))
        {
            let path = Sample::parse("path").0;
            wishes.extend(
                hits(Method::Regex, &word.text)
                    .iter()
                    .filter_map(|it| Wish::that(&path, Method::Regex, it)),
            );
        }
        if let Some(found) =
            regex!(r"^([^%]*)%\[(.*)\]$").captures(rule.verb()).filter(|it| !it[2].contains("map"))
        {
            let names = self.backends.iter().filter_map(|name| name.strip_prefix(&found[1]));
            wishes
                .extend(names.filter_map(|name| {
                    self.wish(&Sample::parse(&found[2]).0, Method::Exact, name)
                }));
        }
        // A client may send a header that the rule is there to remove, or that it trusts.
        let named = rule.action.get(1).map_or("", |word| &word.text);
        if rule.verb().ends_with("-header") && !named.eq_ignore_ascii_case("host") {
            wishes.push(Wish::of(Part::Header(named.to_lowercase()), "forged"));
        }
        if rule.verb() == "set-src" {
            let tests =
                self.proxies.iter().flat_map(|it| &it.rules).flat_map(|it| it.condition.tests());
            let sources =
                tests.filter(|it| it.method == Method::Address).flat_map(|it| it.patterns.first());
            let addresses = sources.flat_map(|it| hits(Method::Address, &it.text).pop()).take(8);
            wishes.extend(
                addresses.filter_map(|it| self.wish(&Sample::parse(named).0, Method::Address, &it)),
            );
        }
        let first = plain.first().cloned().unwrap_or_default();
        wishes.iter().map(|it| (first.and(it).unwrap_or(it.clone()), String::new())).collect()
    }

    fn entries(&self, own: &Target<'a>, line: &Line) -> Vec<Target<'a>> {
        let (mut all, condition) = (Vec::new(), own.plain.first().cloned().unwrap_or_default());
        for lookup in lookups(line, self.parsed) {
            for (_, entry) in lookup.map.entries() {
                let (key, value) = key_and_value(&entry);
                let wishes = |values: Vec<String>| {
                    let own = values
                        .into_iter()
                        .filter_map(|it| self.wish(&lookup.sample, lookup.method, &it));
                    Vec::from_iter(own.map(|it| condition.joined(&it)))
                };
                let (hits, misses) =
                    (wishes(hits(lookup.method, key)), wishes(misses(lookup.method, key)));
                let prefix = own.rule.verb().split('%').next().filter(|_| own.route.is_some());
                all.push(Target {
                    signature: Digest::of([own.signature.as_str(), key, value]),
                    route: Some(format!("{}{}", prefix.unwrap_or_default(), value)),
                    plain: hits.iter().take(1).cloned().collect(),
                    variants: hits
                        .into_iter()
                        .chain(misses)
                        .map(|it| (it, key.to_owned()))
                        .collect(),
                    ..*own
                });
            }
        }
        all
    }

    fn signature(&self, proxy: &Proxy, rule: &Rule) -> Digest {
        let mut parts = vec![proxy.section.label()];
        parts.extend(
            rule.line.words.iter().map(|word| self.parsed.env.expand(word).unwrap_or_default()),
        );
        for test in rule.condition.tests() {
            parts.push(format!("{:?} {:?} {:?}", test.sample, test.method, test.spelling));
            parts.extend(
                test.files.iter().map(|file| Digest::of([file.content.bytes()]).to_string()),
            );
        }
        Digest::of(parts)
    }
}
