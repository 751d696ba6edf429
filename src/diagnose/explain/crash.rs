//! Names the cause where HAProxy crashes, or reports only an internal error.

use crate::diagnose::blame::{Place, Problem};
use crate::diagnose::lint;
use crate::diagnose::parsed::ParsedCandidate;

/// With too small a buffer, HAProxy crashes or fails to build its own error pages.
fn buffer_size(lead: &str, parsed: &ParsedCandidate) -> Option<Problem> {
    let line = parsed.config.global("tune.bufsize")?;
    let mut of_suffix = lint::ignored_suffixes(parsed).into_iter().map(|hit| hit.problem);
    let cause = match of_suffix.find(|problem| problem.place == Place::of(line)) {
        Some(problem) => problem.message,
        None => {
            let size: u32 = parsed.env.expand(line.words.get(1)?)?.parse().ok()?;
            (size < 1024)
                .then(|| format!("'tune.bufsize {size}' is too small: the default is 16384."))?
        }
    };
    Some(Problem { message: format!("{lead}. {cause}"), place: Place::of(line) })
}

pub fn small_buffer(errors: &[&str], parsed: &ParsedCandidate) -> Option<Problem> {
    errors.iter().find(|text| text.starts_with("Internal error: invalid default message"))?;
    buffer_size("HAProxy's own error pages don't fit its buffer (Internal error)", parsed)
}

/// HAProxy prints nothing when it crashes, so we can name a line only for a cause that we know.
pub fn crash(exit_code: i32, parsed: &ParsedCandidate) -> Problem {
    let crashed = format!("HAProxy crashes on this config (exit code {exit_code})");
    buffer_size(&crashed, parsed).unwrap_or(Problem {
        message: format!("{crashed}, twice in a row."),
        place: Place::Nowhere,
    })
}
