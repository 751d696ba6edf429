//! A candidate to its Secret and Job; a Pod to a verdict; the local runner.

mod answer;
mod attempt;
mod automatic;
mod caches;
pub mod command;
mod deprecated;
mod history;
mod job;
pub mod judge;
pub mod local;
mod outcome;
mod progress;
mod stage;
mod volumes;

pub use answer::{Answer, Refusal, answer, deciding_digest};
pub use attempt::{Attempt, End, NotStarted, start};
pub use automatic::automatic_gate;
pub use caches::GateCaches;
#[allow(deprecated)]
pub use deprecated::*;
pub use history::{CheckHistory, CheckState, Passed};
pub use job::{CHECK_CONTAINER, JobPolicy, TRIAL_CONTAINER, does_the_same, job, pod_of, template};
pub use outcome::Outcome;
pub use progress::{Exits, Progress, had_a_pod, progress, refusal_reason, timed_out};
pub use stage::{Staging, secret_data, unstage};
