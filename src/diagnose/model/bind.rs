//! An address that a `bind` listens on.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use crate::diagnose::config::{Environment, Line};

#[derive(Clone, Debug)]
pub struct Bind {
    /// An IP address in its usual spelling, a name, or the path of a socket.
    pub host: String,
    /// A socket with a path has the single port 0.
    pub ports: RangeInclusive<u16>,
    pub is_datagram: bool,
    pub ends_tls: bool,
}

impl Bind {
    pub fn all_in(line: &Line, env: &Environment) -> Vec<Self> {
        let Some(word) = line.words.get(1) else { return Vec::new() };
        // The same variable has the same value, whatever that is.
        let list = env.expand_address(word).unwrap_or_else(|| word.text.clone());
        let all = list.split(',').filter_map(|address| Self::parse(address, line.has("ssl")));
        all.map(|it| Self { is_datagram: it.is_datagram || line.keyword() == "dgram-bind", ..it })
            .collect()
    }

    pub fn parse(address: &str, ends_tls: bool) -> Option<Self> {
        let (family, address) = address.split_once('@').unwrap_or(("", address));
        let (host, ports) = if address.starts_with('/') || ["unix", "abns"].contains(&family) {
            (address.to_owned(), 0..=0)
        } else {
            let (host, ports) = address.rsplit_once(':')?;
            let (low, high) = ports.split_once('-').unwrap_or((ports, ports));
            let host = match host.trim_matches(['[', ']']) {
                "" | "*" if family.ends_with('6') => "::".to_owned(),
                "" | "*" => "0.0.0.0".to_owned(),
                host => {
                    host.parse::<IpAddr>().map_or_else(|_| host.to_owned(), |ip| ip.to_string())
                }
            };
            (host, low.parse().ok()?..=high.parse().ok()?)
        };
        let is_datagram = family.starts_with("quic") || family.starts_with("udp");
        Some(Self { host, ports, is_datagram, ends_tls })
    }

    pub fn is_path(&self) -> bool {
        *self.ports.end() == 0
    }
}
