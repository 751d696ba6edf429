//! Strings and numbers whose type says what they may contain.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A subtree that has no effect on the Secret.
pub type Opaque = Option<serde::de::IgnoredAny>;

/// Text that stays on its line, so that it can add no directive and no section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Line(String);

impl TryFrom<String> for Line {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['\n', '\r', '\0']) {
            return Err("must be one line, but holds a line break or a NUL \
                (in YAML, `>-` and `|-` leave out the final break)");
        }
        Ok(Self(text))
    }
}

impl Line {
    pub(super) fn literal(text: &'static str) -> Self {
        Self(text.to_owned())
    }
}

impl Deref for Line {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A [`Line`] that is not empty and has no white space.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "Line")]
pub struct Word(Line);

impl TryFrom<Line> for Word {
    type Error = &'static str;

    fn try_from(line: Line) -> Result<Self, Self::Error> {
        if line.is_empty() || has_space(&line) {
            return Err("must be one word, without white space");
        }
        Ok(Self(line))
    }
}

impl Word {
    pub(super) fn literal(text: &'static str) -> Self {
        Self(Line::literal(text))
    }
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Whether `\s` matches, as Go's regular expressions define it.
pub fn has_space(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_whitespace())
}

/// An integer from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "i64")]
pub struct Ranged<const MIN: i64, const MAX: i64>(i64);

pub type Port = Ranged<1, 65535>;

impl<const MIN: i64, const MAX: i64> Ranged<MIN, MAX> {
    pub fn get(self) -> i64 {
        self.0
    }
}

impl<const MIN: i64, const MAX: i64> TryFrom<i64> for Ranged<MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        match number {
            _ if number < MIN => Err(format!("must be at least {MIN}, not {number}")),
            _ if number > MAX => Err(format!("must be at most {MAX}, not {number}")),
            _ => Ok(Self(number)),
        }
    }
}

/// Declares an enum of the CRDs, each of whose variants is spelt as in haproxy.cfg.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }
    };
}
pub(super) use keywords;
