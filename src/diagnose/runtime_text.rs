//! Redacts what Kubernetes or a container runtime says about a check.

use super::parsed::ParsedCandidate;
use super::redact::{REDACTED, replace_whole};
use crate::candidate::{Candidate, EnvValue, Setting};

/// Redacts a text from Kubernetes or a container runtime: every such text about a check passes
/// through here. Digests and generated names stay.
pub fn redact(text: &str, candidate: &Candidate) -> String {
    // Go writes a control character as an escape, which would join it to the word after it. But
    // a value may hold what looks like an escape, so the text is searched in both forms.
    let parsed = ParsedCandidate::of(candidate);
    let clean = |text: &str| without_variables(&parsed.secrets().scrub_known(text), parsed.setting);
    let escape = regex!(r"\\(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[abfnrtv])");
    clean(&escape.replace_all(&clean(text), " "))
}

/// A runtime quotes whole values, so even a short or common word of one must go.
fn without_variables(text: &str, setting: &Setting) -> String {
    let mut text = text.to_owned();
    for value in setting.env.values() {
        let EnvValue::Secret(content) = value else { continue };
        let value = content.text();
        let pieces = value.split(|c: char| c.is_control() || c == '"' || c == '\\').map(str::trim);
        for piece in pieces.filter(|piece| piece.contains(char::is_alphanumeric)) {
            text = replace_whole(&text, piece, REDACTED);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::Bundle;

    #[test]
    fn no_part_of_a_variable_is_left_in_a_runtimes_error() {
        for (value, quoted, expected) in [
            (
                "ab\0cd",
                r#"env "V=ab\x00cd": nul byte"#,
                r#"env "V=<redacted> <redacted>": nul byte"#,
            ),
            ("/etc/ssl", "SubPath `/etc/ssl` is absolute", "SubPath `<redacted>` is absolute"),
            (r"/Kq\tZ9w\bX7p", r"`/Kq\tZ9w\bX7p`", "`${V}`"),
            ("abc", "no abcd here", "no abcd here"),
        ] {
            let mut setting = Setting::new("haproxy:3.0");
            setting.env.insert("V".into(), EnvValue::Secret(value.into()));
            assert_eq!(redact(quoted, &Candidate::new(Bundle::default(), setting)), expected);
        }
    }
}
