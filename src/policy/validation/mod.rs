//! What a `ConfigValidation` does next, and what its status says.

mod decide;
mod observed;
mod status;
#[cfg(test)]
mod tests;

pub use decide::{Decision, after_error, decide, may_await_secret};
pub use observed::{Leftovers, Observed, Progress, Started, State, Timers};
pub use status::{Phase, status};
