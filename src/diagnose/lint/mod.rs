//! Warnings about what `haproxy -c` passes in silence.

mod binds;
mod certificates;
mod routes;
mod values;

use k8s_openapi::jiff::Timestamp;
pub use values::empty_variables;

use super::blame::Note;
use super::scene::Scene;

pub fn all(scene: &Scene, now: Timestamp) -> Vec<Note> {
    let lints = [
        certificates::served(scene, now),
        certificates::authorities(scene, now),
        certificates::revocation_lists(scene, now),
        values::variables(scene),
        values::cut_by_comments(scene),
        binds::doubled(scene),
        routes::to_no_backend(scene),
    ];
    lints.into_iter().flatten().collect()
}
