//! The numbers with which a randomised test can be made longer, or given another seed.

use std::env;

/// The number in this environment variable, or else the default.
pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}
