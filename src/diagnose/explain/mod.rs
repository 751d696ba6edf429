//! One message of HAProxy's, made safe to show and easy to act on.

mod advice;
mod tls;

pub use advice::is_unresolved;
use regex::Captures;

use super::blame::{Place, Problem};
use super::config::{Line, Value};
use super::parsed::ParsedCandidate;
use super::text::shorten;
use super::{REDACTED, lint, locate};

/// Nobody reads more of one message, and searching it costs time.
const READ_LIMIT: usize = 4096;

pub fn message(text: &str, version: Option<&str>, parsed: &ParsedCandidate) -> Problem {
    let text = shorten(text, READ_LIMIT);
    let line = locate::config_line(&text, parsed);
    let place = locate::place(&text, line, parsed);
    let inner = locate::named_lines(&text, parsed);
    let loaded_by = |place: &Place| {
        let outer = line.map(Place::of).into_iter().chain(inner.clone()).rfind(|at| at != place);
        outer
            .filter(|_| place.config_line(parsed).is_none())
            .map(|at| format!("Used at {}.", at.describe(parsed)))
    };
    if let Some(Problem { message, place }) = tls::translate(&text, &place, parsed) {
        return Problem { message: sentences(message, loaded_by(&place)), place };
    }

    let quoted: Vec<_> = inner.iter().cloned().chain(line.map(Place::of)).collect();
    let secrets = parsed.secrets();
    let words =
        secrets.words_at(quoted.iter().filter_map(Place::line), &parsed.files.bundle, &parsed.env);
    let safe = secrets.scrub(&stable(&text, line, parsed), &words);
    let advice = advice::about(&safe, line, version, parsed);
    let reworded = locate::reword(&safe, line, parsed);
    let outer = line.map(Place::of).filter(|at| *at != place);
    let outer = outer.map(|at| format!("Used at {}.", at.describe(parsed)));
    let variables = line.and_then(|line| hidden_variables(&safe, line));
    Problem {
        message: sentences(reworded, [advice, variables, outer].into_iter().flatten()),
        place,
    }
}

fn sentences(first: String, more: impl IntoIterator<Item = String>) -> String {
    let first = first.trim_end_matches([':', ' ']).to_owned();
    more.into_iter().fold(first, |text, next| {
        let stop = if text.ends_with(['.', '?', '!']) { "" } else { "." };
        format!("{text}{stop} {next}")
    })
}

/// Without long lists of keywords, and without what differs from one check Pod to the next.
pub fn stable(text: &str, line: Option<&Line>, parsed: &ParsedCandidate) -> String {
    let text = regex!(r"((?:'[^' ]+', ){3})(?:'[^' ]+', ){5,}").replace_all(text, "${1}..., ");
    let text = regex!(r"no peer named '[^']*'").replace(&text, "no peer named like this host");
    let mut used = line.iter().flat_map(|line| &line.words).flat_map(|word| &word.variables);
    match (line, used.find(|used| parsed.env.get(&used.name) == Some(&Value::Unknown))) {
        (Some(line), Some(variable)) => {
            let address = regex!(r"\b[0-9]{1,3}(\.[0-9]{1,3}){3}\b");
            let named = |found: &Captures| match line.raw.contains(&found[0]) {
                true => found[0].to_owned(),
                false => format!("${{{}}}", variable.name),
            };
            address.replace_all(&text, named).into_owned()
        }
        _ => text.into_owned(),
    }
}

/// Names the line's variables if a value was redacted, so that the reader can look it up.
fn hidden_variables(safe: &str, line: &Line) -> Option<String> {
    let used = line.words.iter().flat_map(|word| &word.variables).map(|used| used.name.as_str());
    let unnamed: Vec<_> = used.filter(|name| !safe.contains(name)).collect();
    (safe.contains(REDACTED) && !unnamed.is_empty())
        .then(|| format!("The line reads the variable {}.", unnamed.join(" and ")))
}

pub fn with_repeats(problem: Problem, repeats: &[Place], parsed: &ParsedCandidate) -> Problem {
    let lines = repeats.iter().filter(|place| place.line().is_some()).take(3);
    let lines = Vec::from_iter(lines.map(|place| place.describe(parsed))).join(", ");
    let note = match repeats.len() {
        0 => return problem,
        count if lines.is_empty() => format!("It repeats {count} more times."),
        count => format!("It repeats {count} more times, first at {lines}."),
    };
    Problem { message: sentences(problem.message, [note]), ..problem }
}

/// With too small a buffer, HAProxy crashes or fails to build its own error pages.
fn buffer_size(lead: &str, parsed: &ParsedCandidate) -> Option<Problem> {
    let line = parsed.config.global("tune.bufsize")?;
    let of_suffix = lint::ignored_suffixes(parsed).into_iter().map(|hit| hit.problem);
    let cause = match of_suffix.into_iter().find(|problem| problem.place == Place::of(line)) {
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
