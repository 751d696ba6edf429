//! Draws the requests that may tell two configs apart.
//!
//! Every rule gets a request that meets it. A rule that has changed or moved also gets all its near
//! misses, and is combined with every other rule on a request's way.

mod side;
mod targets;
mod unexercised;
mod values;
mod wish;

use std::collections::{HashMap, HashSet};

use super::Request;
use crate::candidate::Candidate;
use crate::diagnose::ParsedCandidate;
use crate::diagnose::model::{Bind, proxies};
use side::{Side, Way, mark_changes};
use targets::Target;

/// How many requests each step may add.
const PLAIN_LIMIT: usize = 30_000;
const CHANGED_LIMIT: usize = 4000;
const COMBINED_LIMIT: usize = 4000;
const UNCHANGED_LIMIT: usize = 2000;
/// How many of a backend's ways in are tried.
const ROUTE_LIMIT: usize = 4;

#[derive(Default)]
pub struct Drawn {
    pub requests: Vec<Request>,
    /// How many of the first requests are plain: they meet a rule in the simplest way.
    pub plain: usize,
    /// Whether a step has reached its limit.
    pub is_cut: bool,
    indexes: HashMap<Request, usize>,
    /// For each side, by a rule's place, the requests that were made for it.
    meant_for: [HashMap<(String, u32), Vec<usize>>; 2],
}

pub fn draw(before: &Candidate, after: &Candidate) -> Drawn {
    let parsed = [before, after].map(ParsedCandidate::of);
    let proxies = parsed.each_ref().map(proxies);
    let mut sides = [0, 1].map(|side| Side::new(&proxies[side], &parsed[side]));
    mark_changes(&mut sides);

    let mut drawn = Drawn::default();
    for (number, side) in sides.iter().enumerate().rev() {
        let mut ways = Vec::from_iter(&side.ways);
        ways.sort_by_key(|(label, _)| *label);
        drawn.add(
            side,
            PLAIN_LIMIT,
            None,
            ways.into_iter().flat_map(|it| it.1.iter().take(1).cloned()),
        );
        drawn.add(side, PLAIN_LIMIT, None, side.own_pages(&proxies[number]));
        for target in &side.targets {
            let wishes = side.along_ways(target, &target.plain, 1);
            drawn.add(side, PLAIN_LIMIT, Some((number, target)), wishes);
        }
    }
    drawn.plain = drawn.requests.len();
    let known = sides.each_ref().map(|side| {
        HashSet::<_>::from_iter(side.targets.iter().flat_map(|it| &it.variants).map(|it| &it.1))
    });
    for (number, side) in sides.iter().enumerate() {
        // In a long list that has changed, the patterns that the other side lacks come first.
        let is_new = |pattern: &String| !known[1 - number].contains(pattern);
        drawn.add_variants(side, number, true, is_new);
        drawn.add_variants(side, number, true, |_| true);
    }
    sides.iter().for_each(|side| drawn.add_combinations(side));
    let is_cut = drawn.is_cut;
    drawn.add_variants(&sides[1], 1, false, |_| true);
    Drawn { is_cut, ..drawn }
}

impl Drawn {
    /// Adds requests until there are `limit` in all.
    fn add<'a>(
        &mut self,
        side: &Side,
        limit: usize,
        meant: Option<(usize, &Target)>,
        wishes: impl IntoIterator<Item = Way<'a>>,
    ) {
        for (frontend, wish) in wishes {
            let binds = frontend.binds().flat_map(|line| Bind::all_in(line, &side.parsed.env));
            let binds = binds.filter(|it| !it.is_path() && !it.is_datagram).take(4);
            for request in binds.filter_map(|bind| wish.at(&bind, frontend.is_http())) {
                let next = self.requests.len();
                if next >= limit {
                    self.is_cut = true;
                    return;
                }
                let index = *self.indexes.entry(request.clone()).or_insert(next);
                self.requests.extend((index == next).then_some(request));
                if let Some((number, Target { rule, .. })) = meant {
                    let place = (rule.line.file.to_string(), rule.line.number);
                    self.meant_for[number].entry(place).or_default().push(index);
                }
            }
        }
    }

    /// Adds variants of the changed targets, or of the others. Each gets an equal share of the limit.
    fn add_variants(
        &mut self,
        side: &Side,
        number: usize,
        is_changed: bool,
        is_wanted: impl Fn(&String) -> bool,
    ) {
        let room = if is_changed { CHANGED_LIMIT } else { UNCHANGED_LIMIT };
        let limit = self.requests.len() + room;
        let share = room.div_ceil(side.targets(is_changed).count().max(1));
        for target in side.targets(is_changed) {
            let wanted = target.variants.iter().filter(|it| is_wanted(&it.1)).map(|it| &it.0);
            let meant = Some((number, target)).filter(|_| target.rule.condition.is_negated);
            self.is_cut |= wanted.clone().count() > share;
            self.add(side, limit, meant, side.along_ways(target, wanted.take(share), ROUTE_LIMIT));
        }
    }

    /// Joins each changed rule with the other rules on its way. A change may show only for a
    /// request that another rule lets through, or would have taken.
    fn add_combinations(&mut self, side: &Side) {
        let share = COMBINED_LIMIT.div_ceil(side.targets(true).count().max(1));
        let end = self.requests.len() + COMBINED_LIMIT;
        for changed in side.targets(true).take(COMBINED_LIMIT / 10) {
            let limit = end.min(self.requests.len() + share);
            let own = changed.plain.iter().chain(changed.variants.iter().map(|it| &it.0)).take(24);
            for (frontend, wish) in side.along_ways(changed, own, 1) {
                let is_on_its_way = |it: &&Target| {
                    [frontend, changed.proxy].iter().any(|proxy| std::ptr::eq(it.proxy, *proxy))
                        || changed.route.as_ref() == Some(&it.proxy.section.name)
                };
                let others = side.targets.iter().filter(is_on_its_way);
                // Both ways of meeting a condition, for one that has a negated term.
                let negated = |it: &Target| {
                    it.rule.condition.is_negated
                        || it.rule.condition.terms().any(|it| it.is_negated)
                };
                let wishes = others.flat_map(|it| {
                    it.plain.iter().chain(
                        it.variants.iter().take(if negated(it) { 2 } else { 0 }).map(|it| &it.0),
                    )
                });
                let joined = wishes.filter_map(|other| Some((frontend, wish.and(other)?)));
                self.add(side, limit, None, joined);
                if self.requests.len() >= limit {
                    break;
                }
            }
        }
    }
}
