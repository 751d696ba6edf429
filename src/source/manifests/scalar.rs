//! What a scalar means to kubectl, which follows YAML 1.1.

use std::borrow::Cow;

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde_json::{Number, Value};

/// The value of an unquoted scalar. `None` for a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        _ if text.starts_with('.') && has_stray_underscore(text) => None,
        _ if text.starts_with(|c| matches!(c, '0'..='9' | '+' | '-' | '.')) => {
            let text: Cow<str> =
                if text.contains('_') { text.replace('_', "").into() } else { text.into() };
            integer(&text).map(Value::from).or_else(|| float(&text))
        }
        _ => None,
    }
}

/// A number that starts with a dot may have an underscore only between two digits.
fn has_stray_underscore(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    text.match_indices('_').any(|(index, _)| {
        !text[..index].ends_with(is_digit) || !text[index + 1..].starts_with(is_digit)
    })
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude =
        i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// On its way through JSON, `3e10` becomes an integer.
fn float(text: &str) -> Option<Value> {
    let number: f64 = text.parse().ok()?;
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        return Some((number as i64).into());
    }
    Number::from_f64(number).map(Value::Number)
}

/// Go skips line breaks, so the wrapped output of `base64` is fine. It ignores spare bits too.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LIKE_GO: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LIKE_GO.decode(text.replace(['\r', '\n'], "")).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn resolves_as_kubectl_does() {
        for (text, expected) in [
            ("yes", json!(true)),
            ("Off", json!(false)),
            ("~", json!(null)),
            ("1_000", json!(1000)),
            ("0644", json!(420)),
            ("080", json!(80)),
            ("-0x1f", json!(-31)),
            ("3e10", json!(30_000_000_000_i64)),
            (".2_5", json!(0.25)),
            ("1.5", json!(1.5)),
        ] {
            assert_eq!(resolve(text), Some(expected), "{text}");
        }
        for text in [
            "yEs",
            "10.0.0.1",
            "5s",
            "-m",
            "-inf",
            "1:30",
            "2026-01-02",
            "0x-1",
            "-",
            ".",
            "._1",
            ".1_",
        ] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
