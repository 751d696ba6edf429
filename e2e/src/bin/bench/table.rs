//! The rows of the result, in Markdown.

use std::time::Duration;

pub fn row(what: &str, measured: &str, target: &str, met: bool) {
    println!("| {what} | {measured} | {target} | {} |", if met { "yes" } else { "**no**" });
}

pub fn fact(what: &str, measured: &str) {
    println!("| {what} | {measured} | | |");
}

pub fn ratio(what: &str, time: Duration, base: (&str, Duration), limit: f64) {
    row(what, &against(time, base), &format!("{limit} ×"), time.div_duration_f64(base.1) <= limit);
}

/// A time against a baseline and its name.
pub fn against(time: Duration, (name, base): (&str, Duration)) -> String {
    let ratio = time.div_duration_f64(base);
    format!("{ratio:.2} × {name} ({} against {})", shown(time), shown(base))
}

pub fn shown(time: Duration) -> String {
    match time.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.2} s", time.as_secs_f64()),
    }
}

pub fn quantile(times: &[Duration], share: f64) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort();
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}

pub fn median(times: &[Duration]) -> Duration {
    quantile(times, 0.5)
}
