//! A frontend, backend or listen section, with the defaults that it inherits.

use super::condition::Acls;
use super::rule::Rule;
use super::server::Server;
use crate::diagnose::config::{Line, Section};
use crate::diagnose::parsed::ParsedCandidate;

/// A proxy inherits from at most about this many `defaults` sections, so that a long chain of them
/// takes bounded memory.
const INHERITANCE_LIMIT: usize = 16;

pub struct Proxy<'a> {
    pub section: &'a Section,
    /// Its own lines, without the heading.
    pub lines: &'a [Line],
    /// The lines of its `defaults` sections, the nearest last.
    inherited: Vec<&'a [Line]>,
    /// Its own rules, in the order in which they are written.
    pub rules: Vec<Rule<'a>>,
    pub acls: Acls<'a>,
}

/// Every section that can have rules or servers, `defaults` among them.
pub fn proxies<'a>(parsed: &'a ParsedCandidate) -> Vec<Proxy<'a>> {
    let mut defaults: Vec<(&str, Vec<&[Line]>)> = Vec::new();
    let mut proxies = Vec::new();
    for section in &parsed.config.sections {
        let heading = parsed.config.heading(section);
        let lines = &parsed.config.lines_of(section)[1..];
        let inherited = match (section.kind.as_str(), heading.values("from").next()) {
            ("ring" | "peers", _) | ("defaults", None) => None,
            ("defaults" | "frontend" | "backend" | "listen", Some(from)) => {
                defaults.iter().rfind(|(name, _)| *name == from.text)
            }
            ("frontend" | "backend" | "listen", None) => defaults.last(),
            _ => continue,
        };
        let inherited = inherited.map(|(_, lines)| lines.clone()).unwrap_or_default();
        if section.kind == "defaults" {
            let kept = &inherited[inherited.len().saturating_sub(INHERITANCE_LIMIT)..];
            defaults.push((&section.name, [kept, &[lines]].concat()));
        }
        let mut acls = Acls::default();
        lines.iter().filter(|it| it.keyword() == "acl").for_each(|it| acls.declare(it, parsed));
        let rules = lines.iter().filter_map(|line| Rule::parse(line, &acls, parsed)).collect();
        proxies.push(Proxy { section, lines, inherited, rules, acls });
    }
    proxies
}

impl<'a> Proxy<'a> {
    pub fn takes_connections(&self) -> bool {
        matches!(self.section.kind.as_str(), "frontend" | "listen")
    }

    /// The inherited lines, and then its own.
    pub fn all_lines(&self) -> impl DoubleEndedIterator<Item = &'a Line> {
        self.inherited.iter().copied().flatten().chain(self.lines)
    }

    /// The last line that starts with these words, inherited or not.
    pub fn setting(&self, words: &[&str]) -> Option<&'a Line> {
        self.all_lines().rfind(|line| (0..).zip(words).all(|(at, word)| line.word(at) == *word))
    }

    pub fn is_http(&self) -> bool {
        self.setting(&["mode"]).is_some_and(|line| line.word(1) == "http")
    }

    pub fn binds(&self) -> impl Iterator<Item = &'a Line> + Clone {
        self.lines.iter().filter(|line| line.keyword() == "bind")
    }

    pub fn servers(&self) -> Vec<Server<'a>> {
        let mut shared = Server::default();
        let mut servers = Vec::new();
        for line in self.all_lines() {
            match line.keyword() {
                "default-server" => shared = shared.with_options_of(line),
                "server" | "server-template" => servers.push(shared.with_options_of(line)),
                _ => {}
            }
        }
        servers
    }
}
