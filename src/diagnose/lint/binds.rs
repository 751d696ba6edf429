//! Two binds on one address. Both succeed, and the kernel shares the connections between them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::config::Line;
use crate::diagnose::model::Bind;
use crate::diagnose::parsed::ParsedCandidate;

/// Options that split one address on purpose.
const SPLITTERS: &[&str] = &["interface", "namespace"];
/// Within one section, these spread an address over threads.
const SPREADERS: &[&str] = &["thread", "process", "shards"];

/// What must be equal for two sockets to collide, ports aside.
#[derive(PartialEq, Eq, Hash)]
struct Host {
    is_datagram: bool,
    /// A wildcard and a specific address don't collide: the kernel prefers the specific one.
    address: String,
    splitters: Vec<String>,
}

pub fn doubled(parsed: &ParsedCandidate) -> Vec<Hit> {
    let mut taken: HashMap<Host, Vec<(RangeInclusive<u16>, &Line)>> = HashMap::new();
    let mut hits = Vec::new();
    for line in parsed.config.binds().filter(|line| !line.conditional) {
        let Some(word) = line.words.get(1) else { continue };
        let mut first = None;
        for (host, ports) in
            Bind::all_in(line, &parsed.env).into_iter().map(|bind| host(bind, line))
        {
            let earlier = taken.entry(host).or_default();
            let collides = |(other_ports, other): &&(RangeInclusive<u16>, &Line)| {
                other_ports.start() <= ports.end()
                    && ports.start() <= other_ports.end()
                    && !is_spread(line, other, parsed)
            };
            first = first.or(earlier.iter().find(collides).map(|(_, other)| *other));
            earlier.push((ports, line));
        }
        hits.extend(first.map(|first| {
            let message = format!(
                "{} binds {}, as {} does at {}: each will get part of the other's connections",
                parsed.section_label(line).unwrap_or_default(),
                parsed.show(&word.text),
                parsed.section_label(first).unwrap_or_default(),
                Place::of(first).describe(parsed),
            );
            Hit::at(Code::DuplicateBind, line, message)
        }));
    }
    hits
}

fn is_spread(line: &Line, other: &Line, parsed: &ParsedCandidate) -> bool {
    SPREADERS.iter().any(|option| line.has(option))
        && parsed.config.section_of(line).map(std::ptr::from_ref)
            == parsed.config.section_of(other).map(std::ptr::from_ref)
}

fn host(bind: Bind, line: &Line) -> (Host, RangeInclusive<u16>) {
    let splitters = SPLITTERS.iter().flat_map(|option| line.values(option));
    let splitters = splitters.map(|word| word.text.clone()).collect();
    (Host { is_datagram: bind.is_datagram, address: bind.host, splitters }, bind.ports)
}
