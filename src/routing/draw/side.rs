//! One of the two configs: its targets, which of them have changed, and the ways to each proxy.

use std::collections::HashMap;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::targets::{self, Target};
use super::wish::{Part, Wish};
use crate::diagnose::ParsedCandidate;
use crate::diagnose::model::Proxy;

/// A frontend, and what a request must be like to get from there to a proxy.
pub type Way<'a> = (&'a Proxy<'a>, Wish);

pub struct Side<'a> {
    pub parsed: &'a ParsedCandidate<'a>,
    pub targets: Vec<Target<'a>>,
    is_changed: Vec<bool>,
    /// The ways to each proxy, by its section's label.
    pub ways: HashMap<String, Vec<Way<'a>>>,
}

/// Marks as unchanged the targets that a diff finds on both sides in the same order. All others
/// have changed or moved.
pub fn mark_changes(sides: &mut [Side; 2]) {
    let [old, new] = sides
        .each_ref()
        .map(|side| Vec::from_iter(side.targets.iter().map(|it| it.signature.clone())));
    for step in capture_diff_slices(Algorithm::Patience, &old, &new) {
        if let DiffOp::Equal { .. } = step {
            sides[0].is_changed[step.old_range()].fill(false);
            sides[1].is_changed[step.new_range()].fill(false);
        }
    }
}

impl<'a> Side<'a> {
    pub fn new(proxies: &'a [Proxy<'a>], parsed: &'a ParsedCandidate<'a>) -> Self {
        let targets = targets::of(proxies, parsed);
        let mut ways: HashMap<_, Vec<_>> = HashMap::new();
        for proxy in proxies.iter().filter(|it| it.takes_connections()) {
            let default =
                proxy.setting(&["default_backend"]).map(|it| format!("backend {}", it.word(1)));
            for label in default.into_iter().chain([proxy.section.label()]) {
                ways.entry(label).or_default().push((proxy, Wish::default()));
            }
        }
        for target in targets.iter().filter(|it| it.proxy.takes_connections()) {
            let Some(route) = &target.route else { continue };
            let own = target.plain.iter().map(|wish| (target.proxy, wish.clone()));
            ways.entry(format!("backend {route}")).or_default().extend(own);
        }
        Self { parsed, is_changed: vec![true; targets.len()], targets, ways }
    }

    /// The pages that HAProxy serves by itself, with no rule.
    pub fn own_pages(&self, proxies: &[Proxy]) -> Vec<Way<'a>> {
        let mut all = Vec::new();
        for proxy in proxies {
            let stats = proxy.setting(&["stats", "uri"]).map(|line| line.word(2));
            let stats = stats.or(proxy.setting(&["stats"]).map(|_| "/haproxy?stats"));
            let paths =
                stats.into_iter().chain(proxy.setting(&["monitor-uri"]).map(|line| line.word(1)));
            let way = self.ways.get(&proxy.section.label()).and_then(|ways| ways.first());
            all.extend(paths.filter_map(|path| {
                Some((way?.0, way?.1.overruled_by(&Wish::of(Part::Path, path))))
            }));
        }
        all
    }

    /// These wishes of a target, each joined with the first ways to its proxy.
    pub fn along_ways<'w>(
        &self,
        target: &Target,
        wishes: impl IntoIterator<Item = &'w Wish>,
        count: usize,
    ) -> Vec<Way<'a>> {
        let ways = self.ways.get(&target.proxy.section.label()).map_or(&[][..], Vec::as_slice);
        let mut all = Vec::new();
        for wish in wishes {
            for (frontend, way) in ways.iter().take(count) {
                let joined = way
                    .and(wish)
                    .into_iter()
                    .chain(way.above(wish).filter(|_| count > 1 || way.and(wish).is_none()));
                all.extend(joined.map(|it| (*frontend, it)));
            }
        }
        all
    }

    pub fn targets(&self, is_changed: bool) -> impl Iterator<Item = &Target<'a>> {
        self.targets
            .iter()
            .zip(&self.is_changed)
            .filter(move |it| *it.1 == is_changed)
            .map(|it| it.0)
    }
}
