//! Parses a flag's duration, as kubectl does.

use std::time::Duration;

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|parsed| !parsed.is_negative());
    parsed.map(Duration::from).ok_or_else(|| "expected a duration such as 30s or 2m".to_owned())
}
