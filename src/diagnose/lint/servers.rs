//! Servers whose names HAProxy will not turn into an address while it runs.

use super::Hit;
use crate::api::Code;
use crate::diagnose::model::{Proxy, Server};
use crate::diagnose::parsed::ParsedCandidate;

/// Docker's own DNS server, which knows containers by their bare names.
const DOCKER_DNS: &str = "127.0.0.11";

pub fn never_resolved(proxies: &[Proxy], parsed: &ParsedCandidate) -> Vec<Hit> {
    let is_docker =
        parsed.config.lines_in(&["resolvers"]).any(|it| it.word(2).starts_with(DOCKER_DNS));
    let lint = |server: Server| {
        let address = server
            .address(&parsed.env)
            .filter(|it| !server.is_disabled && !it.line.has_variable_options())?;
        let labels = Vec::from_iter(address.host.split('.').skip_while(|it| it.starts_with('_')));
        let is_short = matches!(labels[..], [_] | [_, "default"] | [_, .., "svc"]);
        let methods = server.init_methods(&parsed.env);
        let none_at = methods.iter().position(|method| method == "none");
        let (code, message) = match (server.resolvers, none_at) {
            (Some(_), _) if is_short && !is_docker => (
                Code::ShortServiceName,
                "HAProxy's resolvers use no search domains, so they never find this name, and the \
                 server goes down. Write it in full, as in NAME.NAMESPACE.svc.cluster.local.",
            ),
            (None, Some(at)) if methods[..at].iter().any(|method| method == "libc") => (
                Code::InitAddrWithoutResolvers,
                "if this name doesn't resolve at the start, the server stays down until HAProxy \
                 restarts. Give it 'resolvers', or take 'none' out of init-addr.",
            ),
            (None, Some(at)) if methods[..at].iter().all(|method| method == "last") => (
                Code::InitAddrWithoutResolvers,
                "with 'init-addr none' and no 'resolvers', this server never gets an address. Give \
                 it 'resolvers'.",
            ),
            _ => return None,
        };
        Some(Hit::at(code, address.line, message))
    };
    proxies.iter().flat_map(Proxy::servers).filter_map(lint).collect()
}
