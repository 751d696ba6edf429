//! A fault never counts as a pass. The gate names its cause, and recovers when the cause is gone.

mod admission;
mod deletions;
mod haproxy;
mod injected;
mod planted;
mod pod;
mod quotas;
pub mod support;
