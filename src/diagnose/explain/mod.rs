//! One message of HAProxy's, made safe to show and easy to act on.

mod advice;
mod crash;
mod tls;

pub use advice::is_unresolved;
pub use crash::{crash, small_buffer};
use regex::Captures;
pub use tls::MissingKey;

use super::blame::{Place, Problem};
use super::config::{Line, Value};
use super::parsed::ParsedCandidate;
use super::text::shorten;
use super::{REDACTED, locate};

/// A longer message is cut to this many characters, because searching it costs time.
const READ_LIMIT: usize = 4096;

pub struct Explained {
    /// The fault itself. Its message does not yet name the line that loads the file at fault.
    pub problem: Problem,
    pub missing_key: Option<MissingKey>,
    used_at: Option<Place>,
}

impl Explained {
    /// The problem as a person reads it.
    pub fn in_full(self, parsed: &ParsedCandidate) -> Problem {
        let note = self.used_at.map(|at| format!("Used at {}.", at.describe(parsed)));
        Problem { message: sentences(self.problem.message, note), ..self.problem }
    }
}

pub fn message(text: &str, version: Option<&str>, parsed: &ParsedCandidate) -> Explained {
    let text = shorten(text, READ_LIMIT);
    let line = locate::config_line(&text, parsed);
    let place = locate::place(&text, line, parsed);
    let inner = locate::named_lines(&text, parsed);
    if let Some(tls::Fault { problem, missing_key }) = tls::translate(&text, &place, parsed) {
        let outer = line.map(Place::of).into_iter().chain(inner).rfind(|at| *at != problem.place);
        let used_at = outer.filter(|_| problem.place.config_line(parsed).is_none());
        return Explained { problem, missing_key, used_at };
    }

    let quoted: Vec<_> = inner.iter().cloned().chain(line.map(Place::of)).collect();
    let secrets = parsed.secrets();
    let words =
        secrets.words_at(quoted.iter().filter_map(Place::line), &parsed.files.bundle, &parsed.env);
    let safe = secrets.scrub(&stable(&text, line, parsed), &words);
    let advice = advice::about(&safe, line, version, parsed);
    let reworded = locate::reword(&safe, line, parsed);
    let used_at = line.map(Place::of).filter(|at| *at != place);
    let variables = line.and_then(|line| hidden_variables(&safe, line));
    let message = sentences(reworded, advice.into_iter().chain(variables));
    Explained { problem: Problem { message, place }, missing_key: None, used_at }
}

fn sentences(first: String, more: impl IntoIterator<Item = String>) -> String {
    let first = first.trim_end_matches([':', ' ']).to_owned();
    more.into_iter().fold(first, |text, next| {
        let stop = if text.ends_with(['.', '?', '!']) { "" } else { "." };
        format!("{text}{stop} {next}")
    })
}

/// The text without long lists of keywords, and without what differs from one check Pod to the
/// next.
pub fn stable(text: &str, line: Option<&Line>, parsed: &ParsedCandidate) -> String {
    let text = regex!(r"((?:'[^' ]+', ){3})(?:'[^' ]+', ){5,}").replace_all(text, "${1}..., ");
    let text = regex!(r"no peer named '[^']*'").replace(&text, "no peer named like this host");
    let mut used = line.into_iter().flat_map(Line::variables);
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
    let used = line.variables().map(|used| used.name.as_str());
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
