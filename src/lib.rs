//! A runtime Secret takes only bytes that the target HAProxy image has accepted.
//!
//! The product's interface is the binary and its resources. The modules are public for the
//! tests and benchmarks. `docs/architecture.md` gives each one's job, and what it may import.

/// A pattern that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a fixed pattern"));
        &*COMPILED
    }};
}

pub mod api;
pub mod candidate;
pub mod check;
pub mod cli;
pub mod cluster;
pub mod controller;
pub mod diagnose;
pub mod metrics;
mod policy;
pub mod render;
mod revision;
mod routing;
pub mod runner;
pub mod source;
pub mod webhook;
