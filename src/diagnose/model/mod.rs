//! What a config means for a request: its proxies with their rules, conditions and servers.
//!
//! Like the outline that it is built on, it never fails. What it can't read is marked as unknown.

mod bind;
mod condition;
mod lookup;
mod method;
mod pattern;
mod proxy;
mod rule;
mod sample;
mod server;

pub use bind::Bind;
pub use condition::{Condition, Term};
pub use lookup::{Lookup, lookups};
pub use method::{Method, network};
pub use pattern::{Pattern, Test};
pub use proxy::{Proxy, proxies};
pub use rule::Rule;
pub use sample::{Sample, cuts_port};
pub use server::{Address, Server};
