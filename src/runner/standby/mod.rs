//! Runs a check in a Job that was started ahead. Its answer is advice, and never promotes.
//!
//! The Pod has a check's image, user, DNS and paths, with empty volumes at those paths. A question
//! brings the files and the variables, through an exec of our own program.

pub mod inside;
mod manifest;
mod pool;
mod question;

pub use manifest::Standby;
pub use pool::{Settings, Standbys, Started, is_standby};
pub use question::Question;
