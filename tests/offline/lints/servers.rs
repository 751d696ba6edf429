//! The lints about a server's name, with a real DNS server.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{codes, files};
use crate::check_support::haproxies;
use crate::serving_support::{eventually, name_server, web_server};

/// No resolver knows a name below `invalid`, so it fails at the start.
const FULL: &str = "shop.team.svc.cluster.invalid";

#[test]
fn a_late_service_is_found_only_with_resolvers_and_its_full_name() {
    let web = web_server(Duration::ZERO).0;
    for haproxy in haproxies() {
        let (dns, exists) = name_server(FULL);
        let servers = [
            (FULL, "init-addr last,libc,none", "init-addr-without-resolvers"),
            (FULL, "init-addr none", "init-addr-without-resolvers"),
            ("shop", "resolvers dns init-addr none", "short-service-name"),
            ("shop.team.svc", "resolvers dns init-addr none", "short-service-name"),
            (FULL, "resolvers dns init-addr last,libc,none", ""),
        ];
        let started = servers.map(|(name, options, code)| {
            let files = files(&format!(
                "default_backend s\nresolvers dns\n nameserver one 127.0.0.1:{dns}\n timeout resolve 100ms\n \
                 timeout retry 100ms\nbackend s\n default-server {options}\n server s {name}:{web}"
            ));
            let mut found = codes(&haproxy, &files);
            found.retain(|code| code != "unresolved-name");
            assert_eq!(found.join(" "), code, "{files:?}");
            haproxy.serve(&files, &[])
        });
        started.iter().for_each(|serving| assert_eq!(serving.get("/"), "503"));
        exists.store(true, Ordering::Relaxed);
        eventually("our advice to work", || (started[4].get("/") == "served").then_some(()));
        started[..4].iter().for_each(|serving| assert_eq!(serving.get("/"), "503"));
    }
}
