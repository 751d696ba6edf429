//! Warnings about what `haproxy -c` passes in silence.

mod binds;
mod certificates;
mod key_pairs;
mod routes;
mod values;

use k8s_openapi::jiff::Timestamp;
pub use values::empty_variables;

use super::blame::Problem;
use super::parsed::ParsedCandidate;

pub fn all(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Problem> {
    let lints = [
        certificates::served(parsed, now),
        certificates::authorities(parsed, now),
        certificates::revocation_lists(parsed, now),
        key_pairs::foreign_keys(parsed),
        values::variables(parsed),
        values::cut_by_comments(parsed),
        binds::doubled(parsed),
        routes::to_no_backend(parsed),
    ];
    lints.into_iter().flatten().collect()
}
