//! How one request fares differently on two sides.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Observation, Trouble};
use crate::candidate::Candidate;
use crate::diagnose::ParsedCandidate;
use crate::diagnose::model::{Address, Proxy, proxies};

/// The kinds of difference, the most dangerous first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    NowAllowed,
    NowDenied,
    Rerouted,
    Redirected,
    OtherAnswer,
    Rewritten,
    OtherCertificate,
    OtherHeader,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub kind: Kind,
    /// Differences of one kind and one group are told once.
    pub group: String,
    pub before: String,
    pub after: String,
}

/// By its old name, the new name of each backend that has only been renamed.
pub type Renames = BTreeMap<String, String>;

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::NowAllowed => "now allowed",
            Self::NowDenied => "now denied",
            Self::Rerouted => "rerouted",
            Self::Redirected => "redirected",
            Self::OtherAnswer => "other answer",
            Self::Rewritten => "rewritten",
            Self::OtherCertificate => "other certificate",
            Self::OtherHeader => "other header",
        }
    }
}

/// Pairs each backend that is gone with a new one that has the same lines or, failing that, the
/// same servers.
pub fn renames(before: &Candidate, after: &Candidate) -> Renames {
    let [mut old, mut new] = [before, after].map(|candidate| {
        let parsed = &ParsedCandidate::of(candidate);
        let marks = |proxy: &Proxy| {
            let servers = proxy.servers().into_iter().filter_map(|it| Address::own_word(it.line?));
            let lines = proxy.lines.iter().flat_map(|line| &line.words);
            let marks: [Vec<_>; 2] = [
                lines.map(|it| it.text.clone()).collect(),
                servers.map(|it| it.text.clone()).collect(),
            ];
            (proxy.section.name.clone(), marks)
        };
        BTreeMap::from_iter(proxies(parsed).iter().map(marks))
    });
    old.retain(|name, _| new.remove(name).is_none());
    let mut renames = Renames::new();
    for mark in 0..2 {
        old.retain(|name, own| {
            let twin = new.iter().find(|(_, it)| it[mark] == own[mark] && !own[mark].is_empty());
            let Some(twin) = twin.map(|it| it.0.clone()) else { return true };
            new.remove(&twin);
            renames.insert(name.clone(), twin);
            false
        });
    }
    renames
}

fn is_denied(seen: &Observation) -> bool {
    seen.forwarded.is_none()
        && seen.trouble != Some(Trouble::NoBind)
        && seen.status.is_none_or(|status| (400..=500).contains(&status))
}

fn is_allowed(seen: &Observation) -> bool {
    seen.forwarded.is_some() || seen.status.is_some_and(|status| status < 300)
}

fn location(seen: &Observation) -> Option<&String> {
    seen.response_headers.get("location").filter(|_| seen.status.is_some_and(|it| it / 100 == 3))
}

fn told(seen: &Observation) -> String {
    match location(seen).zip(seen.status) {
        Some((location, status)) => format!("{status} to {location}"),
        None => seen.fate(),
    }
}

/// All differences between two observations. If the request has gone another way, only that is
/// reported.
pub fn between(before: &Observation, after: &Observation, renames: &Renames) -> Vec<Difference> {
    let renamed = before.backend.as_ref().and_then(|name| renames.get(name)).cloned();
    let before = &Observation { backend: renamed.or(before.backend.clone()), ..before.clone() };
    let both = [before, after];
    let (is_redirect, [old, new]) = (both.iter().any(|it| location(it).is_some()), both.map(told));
    if old != new && !(before.is_closed() && after.is_closed())
        || before.forwarded.is_some() != after.forwarded.is_some()
    {
        let kind = match both.map(Observation::serving_backend) {
            _ if is_denied(before) && is_allowed(after) => Kind::NowAllowed,
            _ if is_denied(after) && !is_denied(before) => Kind::NowDenied,
            _ if is_redirect => Kind::Redirected,
            [one, other] if one != other => Kind::Rerouted,
            _ => Kind::OtherAnswer,
        };
        let group = format!("{} {}", before.fate(), after.fate());
        return vec![Difference { kind, group, before: old, after: new }];
    }
    let mut all = Vec::new();
    let mut compare = |kind, group: String, lead: &str, values: [Option<&String>; 2]| {
        let [before, after] = values.map(|it| it.map_or("none".to_owned(), Clone::clone));
        all.extend((values[0] != values[1]).then(|| Difference {
            kind,
            group,
            before: format!("{lead}{before}"),
            after,
        }));
    };
    let [sent_before, sent_after] = both.map(|it| it.forwarded.clone().unwrap_or_default());
    compare(
        Kind::Rewritten,
        after.fate(),
        "",
        [Some(&sent_before.target), Some(&sent_after.target)],
    );
    compare(Kind::OtherAnswer, after.fate(), "body ", both.map(|it| it.body.as_ref()));
    let covers = both.map(|it| {
        if it.foreign_certificate.is_some() { "another host's" } else { "its own" }.to_owned()
    });
    compare(Kind::OtherCertificate, covers[1].clone(), "", [Some(&covers[0]), Some(&covers[1])]);
    let headers = [
        ("request", [&sent_before.headers, &sent_after.headers]),
        ("response", both.map(|it| &it.response_headers)),
    ];
    for (side, maps) in headers {
        let names = BTreeSet::from_iter(maps.iter().flat_map(|it| it.keys()));
        for name in
            names.into_iter().filter(|it| !["date", "content-length"].contains(&it.as_str()))
        {
            let lead = format!("{side} header {name}: ");
            compare(Kind::OtherHeader, lead.clone(), &lead, maps.map(|it| it.get(name)));
        }
    }
    all
}
