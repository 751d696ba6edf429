//! The host names that HAProxy looks up while it reads a config, and stand-ins for them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::HostAlias;

use super::lint::Hit;
use super::model::{Address, Proxy, proxies};
use super::parsed::ParsedCandidate;
use crate::api::names::is_subdomain;
use crate::api::{Code, Finding};
use crate::candidate::{Candidate, Content};

/// Each name gets an address of its own, since HAProxy warns of servers that share one.
const FIRST_STAND_IN: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

fn addresses<'a>(parsed: &'a ParsedCandidate) -> impl Iterator<Item = Address<'a>> {
    parsed.config.lines.iter().flat_map(|line| Address::all_in(line, &parsed.env))
}

/// The names without which HAProxy does not start.
pub(crate) fn resolved_at_start(candidate: &Candidate) -> BTreeSet<String> {
    let parsed = &ParsedCandidate::of(candidate);
    let ignores_failures = parsed.setting.args.iter().any(|arg| arg == "-dr");
    let mut tolerated = HashSet::new();
    for server in proxies(parsed).iter().flat_map(Proxy::servers) {
        // With `none` or an address as its last resort, a server starts whatever its name.
        let last_resort = server.init_methods(&parsed.env).pop().unwrap_or_default();
        if ignores_failures || !["libc", "last"].contains(&last_resort.as_str()) {
            tolerated.extend(server.address(&parsed.env).map(|it| std::ptr::from_ref(it.word)));
        }
    }
    let needed = addresses(parsed).filter(|it| !tolerated.contains(&std::ptr::from_ref(it.word)));
    needed.map(|address| address.host).collect()
}

/// The same candidate, in a Pod where each of its names resolves. Also returns those names.
///
/// A Job's spec must not have the value of a secret variable, so `may_reveal` is false for one.
pub(crate) fn with_stubbed_names(
    candidate: &Candidate,
    may_reveal: bool,
) -> (Candidate, Vec<String>) {
    let parsed = &ParsedCandidate::of(candidate);
    let mut setting = candidate.setting().clone();
    let aliased = aliases(parsed);
    let mut names = BTreeMap::new();
    for Address { word, host, .. } in addresses(parsed) {
        let is_secret = parsed.env.is_secret(word);
        if is_subdomain(&host) && !aliased.contains_key(&host) && (may_reveal || !is_secret) {
            let shown = if is_secret { parsed.show(&word.text) } else { parsed.show(&host) };
            names.insert(host, shown);
        }
    }
    for (index, name) in (0..).zip(names.keys()) {
        let ip = Ipv4Addr::from_bits(FIRST_STAND_IN.to_bits() + index).to_string();
        let alias = HostAlias { ip, hostnames: Some(vec![name.clone()]) };
        setting.pod.host_aliases.get_or_insert_default().push(alias);
    }
    (Candidate::new(candidate.bundle().clone(), setting), names.into_values().collect())
}

fn aliases<'a>(parsed: &'a ParsedCandidate) -> BTreeMap<&'a String, &'a String> {
    let all = parsed.setting.pod.host_aliases.iter().flatten().rev();
    all.flat_map(|it| it.hostnames.iter().flatten().map(|name| (name, &it.ip))).collect()
}

/// For a program that can't be given an /etc/hosts: the config files that name a host of
/// `hostAliases`, by their paths, with its address in place of the name.
pub(crate) fn with_aliases_applied(candidate: &Candidate) -> BTreeMap<String, Content> {
    let parsed = &ParsedCandidate::of(candidate);
    let aliases = aliases(parsed);
    let mut files: BTreeMap<&str, Vec<Vec<u8>>> = BTreeMap::new();
    let mut edits = Vec::from_iter(addresses(parsed).filter(|it| aliases.contains_key(&it.host)));
    // Edit each line from its end, so that an edit does not move the words that are still to be
    // edited.
    edits.sort_by_key(|it| std::cmp::Reverse(it.word.span.start));
    for Address { line, word, prefix, host, port } in edits {
        let Some(file) = parsed.named(&line.file) else { continue };
        let split = || file.content.bytes().split(|byte| *byte == b'\n').map(Vec::from).collect();
        let bytes = &mut files.entry(&line.file).or_insert_with(split)[line.number as usize - 1];
        // A byte that is not UTF-8 before the word would have moved it.
        if bytes.get(word.span.clone()) == Some(line.raw[word.span.clone()].as_bytes()) {
            let port = if port.is_empty() && aliases[&host].contains(':') { ":" } else { &port };
            bytes.splice(
                word.span.clone(),
                format!("{prefix}{}{port}", aliases[&host]).into_bytes(),
            );
        }
    }
    let edited =
        |(path, name): (&str, &str)| Some((path.to_owned(), files.get(name)?.join(&b'\n').into()));
    parsed.files.paths().filter_map(edited).collect()
}

/// A finding for each host name for which `is_unknown` returns true.
pub(crate) fn unknown_services(
    candidate: &Candidate,
    is_unknown: impl Fn(&str) -> bool,
) -> Vec<Finding> {
    let parsed = &ParsedCandidate::of(candidate);
    let aliases = aliases(parsed);
    let unknown =
        addresses(parsed).filter(|it| !aliases.contains_key(&it.host) && is_unknown(&it.host));
    let lint = |Address { line, word, host, .. }: Address| {
        let message = format!("no Service in the manifests has the name {}", parsed.show(&host));
        let hit = Some(Hit::at(Code::UnknownService, line, message));
        hit.filter(|_| !parsed.env.is_secret(word))?.finding(parsed)
    };
    unknown.filter_map(lint).take(100).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Bundle, Setting};

    #[test]
    fn only_a_name_that_can_stop_the_start_counts() {
        for (config, expected) in [
            (
                "backend a\n server s api.shop:80\n server t 10.0.0.1:80\n server u /run/s",
                "api.shop",
            ),
            ("backend a\n server s api init-addr last,libc,none", ""),
            ("defaults\n default-server init-addr none\nbackend a\n server s api:80", ""),
            ("backend a\n default-server init-addr none\nbackend b\n server s api:80", "api"),
            ("backend a\n server-template s 3 tcp4@Api.svc.:80 resolvers dns", "api.svc"),
            ("global\n log stdout local0\n log ring@r local0\n log logs:514 local0", "logs"),
        ] {
            let mut bundle = Bundle::default();
            bundle.insert("haproxy.cfg", config.into(), []).unwrap();
            let names = resolved_at_start(&Candidate::new(bundle, Setting::new("haproxy")));
            assert_eq!(Vec::from_iter(names).join(" "), expected, "{config}");
        }
    }
}
