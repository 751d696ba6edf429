//! Reads request tests, and compares what they expect with what was observed.

use std::collections::BTreeSet;

use super::trace::deciding_place;
use super::{Headers, Observation, Plan, Request};
use crate::api::{Code, Culprit, Expect, Finding, Kind, RequestList, RequestTest};
use crate::candidate::Candidate;
use crate::diagnose::config::BYTE_ORDER_MARK;
use crate::diagnose::model::proxies;
use crate::diagnose::{FINDING_LIMIT, MESSAGE_LIMIT, ParsedCandidate, blame, shorten};

/// The most tests of one candidate. Their results must fit into the log that a runner reads.
const TEST_LIMIT: usize = 5000;
/// The only name in the certificates of `--stub-secrets`.
pub const STUB_NAME: &str = "stub.invalid";

pub struct Case<'a> {
    list: &'a RequestList,
    name: Option<String>,
    request: Request,
    expect: Expect,
}

/// An expectation that a request has not met.
pub struct Unmet {
    expected: String,
    got: String,
    /// Whether it is the status or the backend, for which we can name the rule that decided.
    is_about_route: bool,
}

impl Unmet {
    fn new(expected: impl Into<String>, got: String) -> Self {
        Self { expected: expected.into(), got, is_about_route: false }
    }

    fn of_route(expected: String, got: String) -> Self {
        Self { expected, got, is_about_route: true }
    }
}

/// All tests of a candidate, or a finding for each list that can't be read.
pub fn read(candidate: &Candidate) -> Result<Vec<Case<'_>>, Vec<Finding>> {
    let (mut cases, mut faults) = (Vec::new(), Vec::new());
    for list in &candidate.setting().requests {
        match read_list(list, TEST_LIMIT - cases.len()) {
            Ok(own) => cases.extend(own),
            Err((line, message)) => faults.push((list, line, message)),
        }
    }
    if faults.is_empty() {
        return Ok(cases);
    }
    let parsed = ParsedCandidate::of(candidate);
    let finding = |(list, line, message): (_, Option<u32>, String)| {
        let finding = Finding::error(shorten(&parsed.show(&message), MESSAGE_LIMIT));
        // The API server has written the inline tests on one line.
        Finding {
            line: line.filter(|it| *it > 1),
            ..in_list(finding.coded(Code::InvalidRequestTest), list)
        }
    };
    Err(faults.into_iter().map(finding).collect())
}

fn in_list(finding: Finding, list: &RequestList) -> Finding {
    let culprit =
        list.config_map.as_ref().map(|it| Culprit::new(Kind::ConfigMap, it).with_key(&list.key));
    Finding { file: Some(list.key.clone()), ..finding.blaming(culprit) }
}

fn read_list(list: &RequestList, room: usize) -> Result<Vec<Case<'_>>, (Option<u32>, String)> {
    let documents = serde_saphyr::from_multiple::<Vec<RequestTest>>(
        list.text.trim_start_matches(BYTE_ORDER_MARK),
    );
    let tests = documents.map_err(|error| {
        let line = error.location().and_then(|it| it.line().try_into().ok());
        (line, format!("this is not a list of request tests: {}", error.without_snippet()))
    })?;
    let tests = tests.concat();
    if tests.is_empty() || tests.len() > room {
        return Err((
            None,
            format!("a list needs at least one test, and all may have {TEST_LIMIT}"),
        ));
    }
    let case = |(number, test): (usize, RequestTest)| {
        let others = Expect { closed: None, ..test.expect.clone() } != Expect::default();
        let request = match (test.expect.closed, others) {
            (None, false) => Err("it expects nothing"),
            (Some(true), true) => {
                Err("it expects a closed connection, and also something that needs an open one")
            }
            _ => Request::of(&test),
        };
        let request = request.map_err(|fault| (None, format!("request test {number}: {fault}")))?;
        Ok(Case { list, name: test.name, request, expect: test.expect })
    };
    (1..).zip(tests).map(case).collect()
}

pub fn plan(cases: &[Case]) -> Plan {
    let expected = cases.iter().map(|case| &case.expect);
    let names = expected.flat_map(|it| it.request_headers.keys().chain(it.response_headers.keys()));
    let watched = BTreeSet::from_iter(names.map(|name| name.to_lowercase()));
    Plan {
        requests: cases.iter().map(|case| case.request.clone()).collect(),
        watched: Some(watched),
    }
}

/// A finding for each test that has failed.
pub fn judge(cases: &[Case], observed: &[Observation], candidate: &Candidate) -> Vec<Finding> {
    let parsed = &ParsedCandidate::of(candidate);
    let proxies = proxies(parsed);
    let failed = cases
        .iter()
        .zip(observed)
        .filter_map(|(case, seen)| Some((case, seen, unmet(&case.expect, seen)?)));
    let finding = |(index, (case, seen, unmet)): (usize, (&Case, &Observation, Unmet))| {
        let name = case
            .name
            .clone()
            .unwrap_or_else(|| format!("{} {}", case.request.method, case.request.url()));
        let owner = case
            .list
            .config_map
            .as_ref()
            .map(|it| format!(" of ConfigMap {it}"))
            .unwrap_or_default();
        let [name, expected, got] =
            [&name, &unmet.expected, &unmet.got].map(|text| parsed.show(text));
        let message = format!("the request test '{name}'{owner} expects {expected}, and got {got}");
        let finding = Finding::error(shorten(&message, MESSAGE_LIMIT)).coded(Code::RequestFailed);
        // Tracing is costly, and only so many findings are shown.
        let place = (unmet.is_about_route && index < FINDING_LIMIT)
            .then(|| deciding_place(&proxies, &case.request, seen, parsed));
        match place.flatten() {
            Some(place) => blame(finding, &place, parsed),
            None => in_list(finding, case.list),
        }
    };
    failed.enumerate().map(finding).collect()
}

/// The first expectation that is not met, and what was there in its place.
pub fn unmet(expect: &Expect, seen: &Observation) -> Option<Unmet> {
    let fate = || seen.fate();
    if let Some(status) = expect.status.filter(|it| seen.status != Some(*it)) {
        return Some(Unmet::of_route(status.to_string(), fate()));
    }
    if let Some(backend) = expect.backend.as_deref().filter(|it| seen.serving_backend() != Some(it))
    {
        return Some(Unmet::of_route(format!("backend {backend}"), fate()));
    }
    match expect.closed {
        Some(true) if !seen.is_closed() => return Some(Unmet::new("a closed connection", fate())),
        Some(true) => return None,
        _ if seen.trouble.is_some() => return Some(Unmet::new("an answer", fate())),
        _ => {}
    }
    if let Some(names) = seen.foreign_certificate.as_ref().filter(|it| *it != STUB_NAME) {
        return Some(Unmet::new("a certificate for its host", format!("one for {names}")));
    }
    if expect.path.is_some() || !expect.request_headers.is_empty() {
        let Some(forwarded) = seen.forwarded.as_ref().filter(|it| !it.target.is_empty()) else {
            return Some(Unmet::new("that a server gets it as HTTP", fate()));
        };
        let path = forwarded.target.split('?').next().unwrap_or_default();
        if let Some(wanted) =
            expect.path.as_ref().filter(|it| **it != forwarded.target && *it != path)
        {
            return Some(Unmet::new(format!("the path {wanted}"), forwarded.target.clone()));
        }
        if let Some(unmet) = unmet_header("request", &expect.request_headers, &forwarded.headers) {
            return Some(unmet);
        }
    }
    if seen.status.is_none() && !expect.response_headers.is_empty() {
        return Some(Unmet::new("a response", fate()));
    }
    unmet_header("response", &expect.response_headers, &seen.response_headers)
}

fn unmet_header(side: &str, expected: &Headers, seen: &Headers) -> Option<Unmet> {
    let describe =
        |value: &str| if value.is_empty() { "none".to_owned() } else { format!("'{value}'") };
    expected.iter().find_map(|(name, wanted)| {
        let got = seen.get(&name.to_lowercase()).map_or("", String::as_str);
        (got != wanted).then(|| {
            Unmet::new(format!("{} as the {side} header {name}", describe(wanted)), describe(got))
        })
    })
}
