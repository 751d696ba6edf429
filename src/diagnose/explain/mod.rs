//! One message of HAProxy's, made safe to show and easy to act on.

mod advice;
mod tls;

use regex::Captures;

use super::blame::{Note, Place};
use super::config::{Line, Value};
use super::scene::Scene;
use super::text::shorten;
use super::{REDACTED, locate};

/// Nobody reads more of one message, and searching it costs time.
const READ_LIMIT: usize = 4096;

pub fn message(text: &str, version: Option<&str>, scene: &Scene) -> Note {
    let text = shorten(text, READ_LIMIT);
    let line = locate::config_line(&text, scene);
    let place = locate::place(&text, line, scene);
    let inner = locate::named_lines(&text, scene);
    let loaded_by = |place: &Place| {
        let outer = line.map(Place::of).into_iter().chain(inner.clone()).rfind(|at| at != place);
        outer
            .filter(|_| place.config_line(scene).is_none())
            .map(|at| format!("Used at {}.", at.describe(scene)))
    };
    if let Some(Note { message, place }) = tls::translate(&text, &place, scene) {
        return Note { message: sentences(message, loaded_by(&place)), place };
    }

    let quoted: Vec<_> = inner.iter().cloned().chain(line.map(Place::of)).collect();
    let secrets = scene.secrets();
    let safe = secrets.scrub(&steady(&text, line, scene), &secrets.words_at(&quoted, scene));
    let advice = advice::about(&safe, line, version, scene);
    let reworded = locate::reword(&safe, line, scene);
    let outer = line.map(Place::of).filter(|at| *at != place);
    let outer = outer.map(|at| format!("Used at {}.", at.describe(scene)));
    let variables = line.and_then(|line| hidden_variables(&safe, line));
    Note { message: sentences(reworded, [advice, variables, outer].into_iter().flatten()), place }
}

fn sentences(first: String, more: impl IntoIterator<Item = String>) -> String {
    let first = first.trim_end_matches([':', ' ']).to_owned();
    more.into_iter().fold(first, |text, next| {
        let stop = if text.ends_with(['.', '?', '!']) { "" } else { "." };
        format!("{text}{stop} {next}")
    })
}

/// Without long lists of keywords, and without what differs from one check Pod to the next.
fn steady(text: &str, line: Option<&Line>, scene: &Scene) -> String {
    let text = regex!(r"((?:'[^' ]+', ){3})(?:'[^' ]+', ){5,}").replace_all(text, "${1}..., ");
    let text = regex!(r"no peer named '[^']*'").replace(&text, "no peer named like this host");
    let mut used = line.iter().flat_map(|line| &line.words).flat_map(|word| &word.variables);
    match (line, used.find(|used| scene.env.get(&used.name) == Some(&Value::Unknown))) {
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

/// Where a value was hidden, the name of its variable is the way to it.
fn hidden_variables(safe: &str, line: &Line) -> Option<String> {
    let used = line.words.iter().flat_map(|word| &word.variables).map(|used| used.name.as_str());
    let unnamed: Vec<_> = used.filter(|name| !safe.contains(name)).collect();
    (safe.contains(REDACTED) && !unnamed.is_empty())
        .then(|| format!("The line reads the variable {}.", unnamed.join(" and ")))
}

/// Whether a message says only that a well-formed host name doesn't resolve.
pub fn is_unresolved(text: &str, scene: &Scene) -> bool {
    let complaint = regex!(r"(could not resolve address|invalid address:) '([^']*)'");
    let Some(found) = complaint.captures(text) else { return false };
    // No resolver will ever know `10.0.0.256` or `http://api`.
    let is_name = regex!(r"^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$").is_match(&found[2]);
    let takes_a_name = || {
        let named = locate::named_lines(text, scene);
        let line = named.first().and_then(|place| place.config_line(scene));
        line.is_some_and(|line| {
            ["log", "peer", "nameserver", "mailer", "server"].contains(&line.keyword())
        })
    };
    is_name && (found[1].starts_with("could") || takes_a_name())
}

/// A crash prints nothing, so only a known cause gives it a place.
pub fn crash(exit_code: i32, scene: &Scene) -> Note {
    let has_suffix = |line: &&Line| {
        let size = line.words.get(1).and_then(|word| scene.env.expand(word));
        size.is_some_and(|size| size.ends_with(|c: char| c.is_ascii_alphabetic()))
    };
    let crashed = format!("HAProxy crashes on this config (exit code {exit_code})");
    match scene.config.global("tune.bufsize").filter(has_suffix) {
        Some(line) => Note {
            message: format!(
                "{crashed}: it ignores the suffix in 'tune.bufsize {}'. Give a plain number of \
                 bytes; in an Instance, one that is no multiple of 1024.",
                scene.show(line.word(1))
            ),
            place: Place::of(line),
        },
        None => Note { message: format!("{crashed}, twice in a row."), place: Place::Nowhere },
    }
}
