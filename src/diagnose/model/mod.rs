//! What a config means for a request: its proxies with their rules, conditions and servers.
//!
//! Like the outline that it is built on, it never fails. What it can't read is marked as unknown.

mod bind;
mod condition;
mod pattern;
mod proxy;
mod rule;
mod server;

pub use bind::Bind;
pub use condition::{Condition, Term};
pub use pattern::{Lookup, Method, Pattern, Sample, Test, cuts_port, lookups, network};
pub use proxy::{Proxy, proxies};
pub use rule::Rule;
pub use server::{Address, Server};
