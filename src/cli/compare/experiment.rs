//! Sends the drawn requests to both sides, and keeps the differences that repeat.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::api::{Expect, Finding, RequestTest};
use crate::candidate::Candidate;
use crate::diagnose::{ParsedCandidate, shorten};
use crate::routing::difference::{Difference, Kind, between, renames};
use crate::routing::draw::{Drawn, draw};
use crate::routing::expectation::unmet;
use crate::routing::{Observation, Plan, Request};
use crate::runner::local::Runner;

/// How often an example is sent again to each side. A rule that picks one of two backends at
/// random then looks like a steady difference only once in 2^32 examples.
const REPEATS: usize = 16;
const GROUP_LIMIT: usize = 200;
const EXAMPLES: usize = 3;
const TEST_LIMIT: usize = 2000;
const TEXT_LIMIT: usize = 300;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compared {
    pub subject: String,
    /// How many requests were sent to each side.
    pub requests: usize,
    pub differences: Vec<Found>,
    /// Groups of differences past the limit, which were not tried again.
    pub unconfirmed: usize,
    /// Whether more requests could have been drawn from what has changed.
    pub is_cut: bool,
    pub unexercised_before: Vec<Finding>,
    pub unexercised_after: Vec<Finding>,
    #[serde(skip)]
    pub tests: Vec<RequestTest>,
}

/// One group of differences, with an example. Its texts are redacted.
#[derive(Serialize)]
pub struct Found {
    pub kind: Kind,
    pub request: String,
    pub before: String,
    pub after: String,
    /// How many requests differed in this way, once each.
    pub count: usize,
}

pub struct Experiment<'a> {
    pub runner: &'a Runner,
    pub sides: [&'a Candidate; 2],
}

type Fallible<T> = Result<T, String>;

impl Experiment<'_> {
    pub async fn run(&self, subject: String, wants_tests: bool) -> Fallible<Compared> {
        let [before, after] = self.sides;
        let (drawn, renames) = (draw(before, after), renames(before, after));
        let [old, new] = self.observe(drawn.requests.clone()).await?;
        let mut groups: BTreeMap<_, Vec<(&Request, Difference)>> = BTreeMap::new();
        for (request, (old, new)) in drawn.requests.iter().zip(old.iter().zip(&new)) {
            for it in between(old, new, &renames) {
                groups.entry((it.kind, it.group.clone())).or_default().push((request, it));
            }
        }
        let tried =
            || groups.values().take(GROUP_LIMIT).map(|group| &group[..group.len().min(EXAMPLES)]);
        let [old_again, new_again] =
            self.observe(repeated(tried().flatten().map(|it| it.0))).await?;
        let mut again = old_again.chunks(REPEATS).zip(new_again.chunks(REPEATS));
        let parsed = self.sides.map(ParsedCandidate::of);
        let show = |text: &str| {
            let parts = text.split('?').map(|part| parsed[1].show(&parsed[0].show(part)));
            shorten(&Vec::from_iter(parts).join("?"), TEXT_LIMIT)
        };
        let mut differences = Vec::new();
        for (examples, group) in tried().zip(groups.values()) {
            let steady = examples.iter().zip(again.by_ref()).filter(|((_, it), (old, new))| {
                old.iter().zip(*new).all(|(old, new)| between(old, new, &renames).contains(it))
            });
            if let Some(((request, it), _)) = Vec::from_iter(steady).first() {
                let (request, before, after) =
                    (request.describe(show), show(&it.before), show(&it.after));
                differences.push(Found {
                    kind: it.kind,
                    request,
                    before,
                    after,
                    count: group.len(),
                });
            }
        }
        Ok(Compared {
            subject,
            requests: drawn.requests.len(),
            differences,
            unconfirmed: groups.len().saturating_sub(GROUP_LIMIT),
            is_cut: drawn.is_cut,
            unexercised_before: drawn.unexercised(0, before, &old),
            unexercised_after: drawn.unexercised(1, after, &new),
            tests: if wants_tests {
                self.tests(&drawn, &new, &parsed[1]).await?
            } else {
                Vec::new()
            },
        })
    }

    async fn observe(&self, requests: Vec<Request>) -> Fallible<[Vec<Observation>; 2]> {
        if requests.is_empty() {
            return Ok([Vec::new(), Vec::new()]);
        }
        let plan = &Plan { requests, watched: None };
        let [before, after] = self.sides.map(|side| self.runner.observe(side, plan));
        Ok(tokio::try_join!(before, after)?.into())
    }

    /// Makes request tests of what the config does after the change: one for each plain request,
    /// and one for each outcome that no plain request has.
    async fn tests(
        &self,
        drawn: &Drawn,
        observed: &[Observation],
        parsed: &ParsedCandidate<'_>,
    ) -> Fallible<Vec<RequestTest>> {
        let mut fates = HashSet::new();
        let all = drawn.requests.iter().zip(observed).enumerate();
        let telling = all
            .filter(|(at, (_, seen))| fates.insert((seen.fate(), &seen.rule)) || *at < drawn.plain);
        let expected = telling.map(|(_, (request, seen))| (request, expectation(request, seen)));
        // A request may hold a token from the config, which must not get into a file of tests.
        let is_public = |(request, expect): &(&Request, Expect)| {
            let mut texts = expect.path.iter().chain(expect.response_headers.values());
            request.describe(|it| parsed.show(it)) == request.describe(str::to_owned)
                && texts.all(|text| parsed.show(text) == *text)
        };
        let chosen = Vec::from_iter(expected.filter(is_public).take(TEST_LIMIT));
        let plan = Plan {
            requests: repeated(chosen.iter().map(|it| it.0)),
            watched: Some(["location".into()].into()),
        };
        let again = self.runner.observe(self.sides[1], &plan).await?;
        let holds = |((_, expect), again): &(&(&Request, Expect), &[Observation])| {
            again.iter().all(|seen| unmet(expect, seen).is_none())
        };
        Ok(chosen
            .iter()
            .zip(again.chunks(REPEATS))
            .filter(holds)
            .map(|((request, expect), _)| request.as_test(expect.clone()))
            .collect())
    }
}

fn repeated<'a>(requests: impl Iterator<Item = &'a Request>) -> Vec<Request> {
    requests.flat_map(|request| std::iter::repeat_n(request.clone(), REPEATS)).collect()
}

fn expectation(request: &Request, seen: &Observation) -> Expect {
    let path = seen.forwarded.as_ref().map(|it| it.target.clone());
    let location = seen.response_headers.get_key_value("location");
    Expect {
        status: seen.status.filter(|status| *status != 200 || seen.backend.is_none()),
        backend: seen.serving_backend().map(String::from),
        path: path.filter(|it| !it.is_empty() && *it != request.target),
        response_headers: location
            .map(|(name, value)| (name.clone(), value.clone()))
            .into_iter()
            .collect(),
        closed: seen.is_closed().then_some(true),
        ..Expect::default()
    }
}
