//! Values that a pattern matches, and values that it just misses.

use std::net::{IpAddr, Ipv6Addr};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::diagnose::model::{Method, network};

const REGEX_SAMPLES: usize = 12;
const LONGEST_REPEAT: u32 = 3;

/// Values that the pattern matches, the simplest first.
pub fn hits(method: Method, pattern: &str) -> Vec<String> {
    let around = |forms: &[&str]| forms.iter().map(|form| form.replace('@', pattern)).collect();
    match method {
        Method::Exact | Method::Other => around(&["@"]),
        Method::Prefix if pattern.ends_with(['/', '.']) => around(&["@x", "@"]),
        Method::Prefix => around(&["@", "@/x", "@x"]),
        Method::Suffix => around(&["x@", "@", "x.@"]),
        Method::Substring => around(&["@", "x@x"]),
        Method::Directory => around(&["@", "x/@/x"]),
        Method::Domain => around(&["@", "x.@", "@.x"]),
        Method::Regex => drawn(pattern),
        Method::Address => range(pattern).iter().flat_map(|it| [it.0, it.1]).map(address).collect(),
    }
}

pub fn misses(method: Method, pattern: &str) -> Vec<String> {
    if method == Method::Address {
        let beside =
            range(pattern).map(|(first, last)| [last.wrapping_add(1), first.wrapping_sub(1)]);
        return beside.into_iter().flatten().map(address).collect();
    }
    if let (Method::Other, Ok(number)) = (method, pattern.parse::<i32>()) {
        return [1, -1].map(|step| (i64::from(number) + step).to_string()).into();
    }
    let Some(hit) = hits(method, pattern).into_iter().next() else { return Vec::new() };
    let shorter = hit.char_indices().last().map_or("", |(at, _)| &hit[..at]).to_owned();
    let others = [
        format!("{hit}x"),
        format!("{hit}/x"),
        format!("x{hit}"),
        format!("x.{hit}"),
        format!("/x{hit}"),
    ];
    let changed = [hit.to_uppercase(), hit.to_lowercase(), shorter, hit.replacen('.', "x", 1)];
    let respelt = match hit.strip_prefix('/').and_then(|rest| rest.split_at_checked(1)) {
        Some((first, rest)) => {
            vec![format!("/%{:02x}{rest}", first.as_bytes()[0]), format!("/{hit}")]
        }
        None => vec![format!("{hit}:80")],
    };
    changed.into_iter().chain(others).chain(respelt).filter(|it| *it != hit).collect()
}

/// Values that a regular expression matches. The seed is fixed, so that a comparison can be
/// repeated.
fn drawn(pattern: &str) -> Vec<String> {
    // The library takes no anchors, and would fill a dot with any byte.
    let plain =
        regex!(r"\\.|\[(?:\\.|[^\]])+\]|[.^$]").replace_all(pattern, |found: &regex::Captures| {
            match &found[0] {
                "^" | "$" | r"\b" => String::new(),
                "." | r"\S" | r"\w" => "[a-z]".to_owned(),
                class if class.starts_with("[^") => format!("[a-z&&{class}]"),
                other => other.to_owned(),
            }
        });
    let parsed =
        regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build().parse(&plain);
    let generator = parsed.ok().and_then(|it| rand_regex::Regex::with_hir(it, LONGEST_REPEAT).ok());
    let Some(generator) = generator.filter(|it| it.capacity() < 2000) else { return Vec::new() };
    let samples =
        SmallRng::seed_from_u64(0).sample_iter::<Vec<u8>, _>(&generator).take(REGEX_SAMPLES);
    let mut values: Vec<_> = samples.filter_map(|bytes| String::from_utf8(bytes).ok()).collect();
    values.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    values.dedup();
    values
}

fn range(pattern: &str) -> Option<(u128, u128)> {
    let (address, length) = network(pattern)?;
    let hosts = u128::MAX.checked_shr(length).unwrap_or(0);
    Some((address & !hosts, address | hosts))
}

fn address(bits: u128) -> String {
    IpAddr::V6(Ipv6Addr::from_bits(bits)).to_canonical().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hit_matches_its_pattern_and_some_miss_does_not() {
        for (method, pattern) in [
            (Method::Exact, "a.example"),
            (Method::Prefix, "/api/"),
            (Method::Suffix, ".png"),
            (Method::Domain, "example.com"),
            (Method::Regex, r"^(www|shop)\.[^.]+\.com(:\d+)?$"),
            (Method::Address, "10.1.0.0/16"),
            (Method::Address, "2001:db8::/32"),
        ] {
            let matches = |value: &String| method.matches(pattern, value, false) == Some(true);
            let hits = hits(method, pattern);
            assert!(!hits.is_empty() && hits.iter().all(matches), "{pattern}: {hits:?}");
            assert!(!misses(method, pattern).iter().all(matches), "{pattern}");
        }
    }
}
