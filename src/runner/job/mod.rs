//! Runs a check as a Job, with one container for each stage.

mod launch;
mod manifest;
mod pod;
mod progress;
pub mod secret;
mod volumes;

pub use launch::{read_log, start};
pub(crate) use manifest::STUBBED_NAMES;
pub use manifest::{JobPolicy, does_the_same, job, pod_of, template};
pub use pod::{Exits, why_unscheduled};
pub use progress::{had_a_pod, progress, timed_out};
