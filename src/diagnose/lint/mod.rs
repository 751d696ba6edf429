//! Finds mistakes that `haproxy -c` accepts. A lint reports only what it is sure of.

mod binds;
mod certificates;
mod directives;
mod hit;
mod key_pairs;
mod patterns;
mod renewals;
mod rewrites;
mod routes;
mod servers;
mod shadows;
mod sni;
mod spoe;
mod units;
mod values;

pub use hit::Hit;
use k8s_openapi::jiff::Timestamp;
pub use renewals::{first_start, is_expired_renewal, renewals};
pub use units::{has_suffixed_size, ignored_suffixes};
pub use values::empty_variables;

use super::model::proxies;
use super::parsed::ParsedCandidate;
use super::served::loaded;

pub fn all(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Hit> {
    let (proxies, loaded) = (&proxies(parsed), &loaded(parsed));
    let lints = [
        key_pairs::foreign_keys(loaded),
        certificates::served(loaded, parsed, now),
        certificates::older_winners(loaded, parsed, now),
        certificates::authorities(parsed, now),
        certificates::revocation_lists(parsed, now),
        values::variables(parsed),
        values::unquoted_variables(parsed),
        values::cut_by_comments(parsed),
        units::short_times(parsed),
        directives::unknown(parsed),
        binds::doubled(parsed),
        routes::to_no_backend(parsed),
        shadows::shadowed_rules(proxies, parsed),
        patterns::dead_acls(proxies, parsed),
        patterns::dead_entries(proxies, parsed),
        rewrites::rewritten_paths(proxies, parsed),
        sni::without_wait(proxies),
        spoe::never_sent(parsed),
        servers::never_resolved(proxies, parsed),
    ];
    lints.into_iter().flatten().collect()
}
