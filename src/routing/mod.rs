//! Where requests go: a config with stand-in servers, the requests to send, and what to make of
//! their fate.
//!
//! ```text
//! tests ──▶ Request ─▶ (a runner) ─▶ Observation ─▶ expectation ─▶ Finding
//! draw ───▶                                      └─▶ difference
//! ```
//!
//! Nothing here uses a client, a clock or a file system.

pub mod difference;
pub mod draw;
pub mod expectation;
mod observation;
mod request;
pub mod stand_in;
mod trace;

pub use observation::{ANSWER_TIME, Forwarded, Headers, Observation, Report, Trouble};
pub use request::{Plan, Request};
