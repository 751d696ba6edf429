//! The ways in which HAProxy compares a value with a pattern.

use std::net::IpAddr;

use regex::RegexBuilder;

/// A match method, as `-m` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Exact,
    Prefix,
    Suffix,
    Substring,
    Directory,
    Domain,
    Regex,
    Address,
    /// A number, a length, a boolean, or whether the sample is there at all.
    Other,
}

impl Method {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "str" => Self::Exact,
            "beg" => Self::Prefix,
            "end" => Self::Suffix,
            "sub" => Self::Substring,
            "dir" => Self::Directory,
            "dom" => Self::Domain,
            "reg" | "regm" => Self::Regex,
            "ip" => Self::Address,
            "len" | "cnt" | "val" | "int" | "bin" | "bool" | "found" => Self::Other,
            _ => return None,
        })
    }

    /// Whether it compares text, letter by letter.
    pub fn is_literal(self) -> bool {
        !matches!(self, Self::Regex | Self::Address | Self::Other)
    }

    /// `None` if we can't tell.
    pub fn matches(self, pattern: &str, value: &str, ignores_case: bool) -> Option<bool> {
        if ignores_case && self.is_literal() {
            return self.matches(&pattern.to_ascii_lowercase(), &value.to_ascii_lowercase(), false);
        }
        let has_part = |delimiters: &[char]| {
            let pattern = pattern.trim_matches(delimiters);
            value.match_indices(pattern).any(|(at, _)| {
                let (before, after) = (&value[..at], &value[at + pattern.len()..]);
                (before.is_empty() || before.ends_with(delimiters))
                    && (after.is_empty() || after.starts_with(delimiters))
            })
        };
        Some(match self {
            Self::Exact => value == pattern,
            Self::Prefix => value.starts_with(pattern),
            Self::Suffix => value.ends_with(pattern),
            Self::Substring => value.contains(pattern),
            Self::Directory => has_part(&['/', '?']),
            Self::Domain => has_part(&['/', '?', '.', ':']),
            Self::Regex => {
                let mut regex = RegexBuilder::new(pattern);
                regex
                    .case_insensitive(ignores_case)
                    .size_limit(1 << 20)
                    .build()
                    .ok()?
                    .is_match(value)
            }
            Self::Address => {
                let ((outer, length), (inner, inner_length)) = (network(pattern)?, network(value)?);
                length <= inner_length
                    && (outer ^ inner).checked_shr(128 - length).unwrap_or(0) == 0
            }
            Self::Other => return None,
        })
    }
}

/// An address as IPv6, with the length of its prefix.
pub fn network(text: &str) -> Option<(u128, u32)> {
    let (address, length) = text.split_once('/').map_or((text, None), |it| (it.0, Some(it.1)));
    let (address, offset) = match address.parse().ok()? {
        IpAddr::V4(address) => (address.to_ipv6_mapped(), 96),
        IpAddr::V6(address) => (address, 0),
    };
    let length = length.map_or(Some(128), |it| Some(u32::from(it.parse::<u8>().ok()?) + offset))?;
    (length <= 128).then_some((address.to_bits(), length))
}
