//! Runs a check as a Job, with one container for each stage.

mod manifest;
mod pod;
mod progress;
mod volumes;

pub use manifest::{JobPolicy, does_the_same, job, pod_of, template};
pub use pod::Exits;
pub use progress::{had_a_pod, progress, timed_out};
