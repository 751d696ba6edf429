//! Two binds on one address. Both succeed, and the kernel shares the connections between them.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::config::Line;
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
    let mut problems = Vec::new();
    for line in parsed.config.binds().filter(|line| !line.conditional) {
        let Some(word) = line.words.get(1) else { continue };
        // The same variable has the same value, whatever that is.
        let list = parsed.env.expand(word).unwrap_or_else(|| word.text.clone());
        let mut first = None;
        for (host, ports) in list.split(',').filter_map(|address| socket(address, line)) {
            let earlier = taken.entry(host).or_default();
            let collides = |(other_ports, other): &&(RangeInclusive<u16>, &Line)| {
                other_ports.start() <= ports.end()
                    && ports.start() <= other_ports.end()
                    && !is_spread(line, other, parsed)
            };
            first = first.or(earlier.iter().find(collides).map(|(_, other)| *other));
            earlier.push((ports, line));
        }
        problems.extend(first.map(|first| {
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
    problems
}

fn is_spread(line: &Line, other: &Line, parsed: &ParsedCandidate) -> bool {
    SPREADERS.iter().any(|option| line.has(option))
        && parsed.config.section_of(line).map(std::ptr::from_ref)
            == parsed.config.section_of(other).map(std::ptr::from_ref)
}

fn socket(address: &str, line: &Line) -> Option<(Host, RangeInclusive<u16>)> {
    let (family, address) = address.split_once('@').unwrap_or(("", address));
    let is_path = address.starts_with('/') || ["unix", "abns"].contains(&family);
    let (address, ports) = if is_path {
        (address.to_owned(), 0..=0)
    } else {
        let (host, ports) = address.rsplit_once(':')?;
        let (low, high) = ports.split_once('-').unwrap_or((ports, ports));
        let host = match host.trim_matches(['[', ']']) {
            "" | "*" if family.ends_with('6') => "::".to_owned(),
            "" | "*" => "0.0.0.0".to_owned(),
            host => host.parse::<IpAddr>().map_or_else(|_| host.to_owned(), |ip| ip.to_string()),
        };
        (host, low.parse().ok()?..=high.parse().ok()?)
    };
    let is_datagram =
        line.keyword() == "dgram-bind" || family.starts_with("quic") || family.starts_with("udp");
    let splitters = SPLITTERS.iter().flat_map(|option| line.values(option));
    let splitters = splitters.map(|word| word.text.clone()).collect();
    Some((Host { is_datagram, address, splitters }, ports))
}
