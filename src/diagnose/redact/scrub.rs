//! Removes from a text what the index knows to be secret.

use regex::Captures;

use super::secrets::{LONGEST_TEXT, SHORTEST_ATOM, Secrets};
use super::shape::{self, REDACTED, atoms};
use crate::diagnose::text::shorten;

/// From this length on, a piece of a secret atom is hidden too.
const SHORTEST_PIECE: usize = 6;

impl Secrets {
    /// Hides what is known to be secret, all that looks like a token, and the given `words`.
    pub fn scrub(&self, text: &str, words: &[String]) -> String {
        let near: Vec<_> =
            words.iter().flat_map(|word| atoms(word)).filter(|a| !self.is_known(a)).collect();
        let scrubbed = self.replace(text, |chunk, is_quoted| {
            let is_near = |atom: &str| {
                let atom = atom.to_lowercase();
                near.iter().any(|near| match near.len() < SHORTEST_ATOM {
                    true => is_quoted && atom == *near,
                    false => {
                        atom.contains(near) || (is_quoted && atom.len() > 2 && near.contains(&atom))
                    }
                })
            };
            let is_suspect = |atom: &str| shape::is_token(atom) || is_near(atom);
            let lower = chunk.to_lowercase();
            let is_short_name = lower.len() < SHORTEST_ATOM && self.public.contains(&lower);
            (is_quoted && words.contains(&lower) && !is_short_name)
                || atoms(chunk).any(|atom| !self.is_known(atom) && is_suspect(atom))
                || self.contains_hidden(chunk, is_quoted)
        });
        if scrubbed == text {
            return scrubbed;
        }
        // HAProxy also quotes the first character that it trips on.
        regex!(r"(character|char|found) '.'").replace_all(&scrubbed, "$1").into_owned()
    }

    /// Hides only what is known to be secret.
    pub fn scrub_known(&self, text: &str) -> String {
        self.replace(text, |chunk, is_quoted| self.contains_hidden(chunk, is_quoted))
    }

    fn contains_hidden(&self, chunk: &str, is_quoted: bool) -> bool {
        atoms(chunk).filter(|atom| atom.len() >= SHORTEST_ATOM && !self.is_known(atom)).any(
            |atom| {
                let (lower, is_quantity) = (atom.to_lowercase(), shape::is_quantity(atom));
                (self.hidden.contains(&lower) && (is_quoted || !is_quantity))
                    || (atom.len() >= SHORTEST_PIECE
                        && !is_quantity
                        && self.haystack.contains(&lower))
                    || self.is_glued_to_hidden(&lower)
                    || (self.doubtful.contains(&lower)
                        && !is_quantity
                        && !shape::is_misspelt_vocabulary(atom))
            },
        )
    }

    /// Whether a secret is joined to other text, as it is after `"user${PASSWORD}"` is expanded.
    fn is_glued_to_hidden(&self, atom: &str) -> bool {
        atom.char_indices().map(|(at, _)| &atom[at..]).any(|rest| {
            let start = &rest[..rest.ceil_char_boundary(SHORTEST_PIECE)];
            let mut alike =
                self.hidden.range(start.to_owned()..).take_while(|it| it.starts_with(start));
            start.len() >= SHORTEST_PIECE
                && alike.any(|it| rest.starts_with(it) && !self.is_known(it))
        })
    }

    /// Replaces the whole values, then each run between spaces and quotes that `is_secret`.
    fn replace(&self, text: &str, is_secret: impl Fn(&str, bool) -> bool) -> String {
        let mut text = shorten(text, LONGEST_TEXT);
        for (value, stand_in) in &self.values {
            text = replace_whole(&text, value, stand_in);
        }
        let replaced = regex!(r#"(['"]?)([^\s'"]+)"#).replace_all(&text, |found: &Captures| {
            let end = found.get_match().end();
            let is_quoted = !found[1].is_empty() || text[end..].starts_with(['\'', '"']);
            let chunk =
                if is_quoted { &found[2] } else { found[2].trim_end_matches(['.', ',', ':']) };
            match is_secret(chunk, is_quoted) {
                true => format!("{}{REDACTED}{}", &found[1], &found[2][chunk.len()..]),
                false => found[0].to_owned(),
            }
        });
        regex!(r#"<redacted>(['" ]?<redacted>)+"#).replace_all(&replaced, REDACTED).into_owned()
    }
}

/// Leaves a short value alone where it is part of a longer word.
pub fn replace_whole(text: &str, value: &str, stand_in: &str) -> String {
    let mut replaced = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(value) {
        let end = start + value.len();
        let is_inside = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if value.len() >= SHORTEST_PIECE || !is_inside {
            replaced.extend([&text[done..start], stand_in]);
            done = end;
        }
    }
    replaced + &text[done..]
}
