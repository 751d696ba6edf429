//! Runs a check as a Job, with one container for each stage.

mod launch;
mod manifest;
mod pod;
mod progress;
pub mod secret;
mod volumes;

pub use launch::{read_log, start};
pub use manifest::{JobPolicy, does_the_same, job, pod_of, template};
pub(crate) use manifest::{STUBBED_NAMES, helper_container, helper_mount, helper_volume};
pub(crate) use pod::exits;
pub use pod::{Exits, why_unscheduled};
pub use progress::{had_a_pod, progress, timed_out};
