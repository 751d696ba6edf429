//! What a word looks like, whatever its place.

use std::collections::HashSet;
use std::sync::LazyLock;

pub const REDACTED: &str = "<redacted>";

/// The pieces of HAProxy's keywords, and the common words of its messages.
static VOCABULARY: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("vocabulary.txt").split_ascii_whitespace().collect());

/// False only for a word that is surely no keyword of HAProxy's.
pub fn is_made_of_keywords(word: &str) -> bool {
    atoms(word).all(is_vocabulary)
}

/// Runs of letters and digits. HAProxy may split a word anywhere between them.
pub fn atoms(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|atom| !atom.is_empty())
}

pub fn is_vocabulary(atom: &str) -> bool {
    VOCABULARY.contains(atom) || VOCABULARY.contains(atom.to_lowercase().as_str())
}

/// Whether an atom is one or two typos away from a known word, as `balanse` is.
pub fn is_misspelt_vocabulary(atom: &str) -> bool {
    let (atom, slips) = (atom.to_lowercase(), if atom.len() < 8 { 1 } else { 2 });
    let resembles = |known: &&str| {
        known.len().abs_diff(atom.len()) <= slips && strsim::osa_distance(known, &atom) <= slips
    };
    atom.bytes().all(|byte| byte.is_ascii_lowercase()) && VOCABULARY.iter().any(resembles)
}

/// A port, a status, a size or a time.
pub fn is_quantity(atom: &str) -> bool {
    regex!("^([0-9]{1,5}|[0-9]{1,9}(us|ms|[smhdkgKMG])|[0-9]{1,3}0{3,9})$").is_match(atom)
}

/// Whether an atom looks generated rather than written.
pub fn is_token(atom: &str) -> bool {
    if atom.len() < 6 {
        return false;
    }
    let count = |wanted: fn(&u8) -> bool| atom.bytes().filter(wanted).count();
    let (digits, upper, lower) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let changes = |kind: fn(&u8) -> bool| {
        atom.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count()
    };
    let is_mixed = digits > 0
        && upper + lower > 0
        && (digits >= 3 || (upper > 0 && lower > 0) || changes(u8::is_ascii_digit) >= 3);
    let is_random = atom.len() >= 20 || changes(u8::is_ascii_uppercase) >= 6;
    (is_mixed || is_random) && !is_vocabulary(atom) && !is_quantity(atom)
}

pub fn contains_token(text: &str) -> bool {
    atoms(text).any(is_token)
}

/// A URL's user and password, or its query.
pub fn contains_login(text: &str) -> bool {
    text.contains(['@', '?']) && regex!(r":[^@]*@|\?[\w-]+=.").is_match(text)
}

/// A word that announces a credential, such as a header's or a variable's name.
pub fn mentions_credentials(text: &str) -> bool {
    regex!(r"(?i)pass(w|ph|$|[_)-])|pwd|secret|token|authoriz|bearer|credential|api.?keys?|[_.-]keys?\b")
        .is_match(text)
}

/// An address, a path or a number, which is useful in a message and seldom secret.
pub fn is_locator(value: &str) -> bool {
    regex!(r"^([a-z0-9.-]*(:[0-9]+)?|/[a-z0-9./_-]*|\[?[0-9a-f]*:[0-9a-f:]+(\]:[0-9]+)?)$")
        .is_match(value)
        && (value.contains(['.', ':', '/'])
            || is_quantity(value)
            || matches!(value, "" | "localhost"))
        && !contains_token(value)
}

/// Whether a `$` was meant to start this variable, and isn't just part of a password.
pub fn is_meant_as_variable(name: &str, written: &str) -> bool {
    written.contains(&format!("${{{name}"))
        || (name == name.to_uppercase() && !contains_token(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_word_may_be_a_password() {
        assert!(["api.example.com", "api:80", "/run/a.sock", "8080"].into_iter().all(is_locator));
        assert!(!["hunter2", "correct-horse"].into_iter().any(is_locator));
    }

    #[test]
    fn tokens_are_told_from_words_that_people_write() {
        for token in ["Finch2041", "s3cr3t", "0f9a31c7", "aGVsbG8gd29ybGQ", "xKpLmQrTzB"] {
            assert!(is_token(token), "{token}");
        }
        for word in ["server1", "30000ms", "sha256", "TLSv13", "100000", "SameSite", "balanse"] {
            assert!(!is_token(word), "{word}");
        }
    }
}
