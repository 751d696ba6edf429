//! The values of `global` that the operator's library reads, and then refuses.

use super::values::{bytes, words};
use crate::api::operator::has_space;

pub const SHARDS: &str = "tune.listener.default-shards";

enum Rule {
    AtLeast(i64),
    AtMost(i64),
    Between(i64, i64),
    OneOf(&'static [&'static str]),
    OneWord,
    /// One word, and then `path`, `cpath` or nothing.
    LuaPath,
    StatusCodes,
}

fn rule(keyword: &str) -> Option<Rule> {
    Some(match keyword {
        "mworker-max-reloads" | "tune.max-rules-at-once" => Rule::AtLeast(0),
        "tune.bufsize.small" | "warn-blocked-traffic-after" => Rule::AtLeast(1),
        "tune.buffers.reserve" => Rule::AtLeast(2),
        "tune.h2.header-table-size" => Rule::AtMost(65_535),
        "anonkey" => Rule::Between(0, u32::MAX.into()),
        "ssl-security-level" => Rule::Between(0, 5),
        "stress-level" => Rule::Between(0, 9),
        "tune.events.max-events-at-once" => Rule::Between(1, 10_000),
        "tune.glitches.kill.cpu-usage" | "tune.quic.reorder-ratio" => Rule::Between(0, 100),
        "tune.http.maxhdr" => Rule::Between(1, 32_767),
        "tune.idletimer" => Rule::Between(0, 65_535),
        "tune.renice.runtime" | "tune.renice.startup" => Rule::Between(-20, 19),
        "tune.zlib.memlevel" => Rule::Between(1, 9),
        "tune.zlib.windowsize" => Rule::Between(8, 15),
        "acme.scheduler" => Rule::OneOf(&["auto", "off"]),
        "ssl-server-verify" => Rule::OneOf(&["none", "required"]),
        SHARDS => Rule::OneOf(&["by-process", "by-thread", "by-group"]),
        "tune.lua.bool-sample-conversion" => Rule::OneOf(&["normal", "pre-3.1-bug"]),
        "tune.takeover-other-tg-connections" => Rule::OneOf(&["none", "restricted", "full"]),
        "chroot" | "dns-accept-family" | "group" | "localpeer" | "log-send-hostname"
        | "lua-load" | "server-state-base" | "server-state-file" | "setcap" | "user" => {
            Rule::OneWord
        }
        "lua-prepend-path" => Rule::LuaPath,
        "http-err-codes" | "http-fail-codes" => Rule::StatusCodes,
        _ => return None,
    })
}

/// What is wrong with a keyword's arguments. It does not quote them.
pub fn problem(keyword: &str, arguments: &str) -> Option<String> {
    let number = || bytes(arguments);
    let (is_valid, demand) = match rule(keyword)? {
        Rule::AtLeast(min) => (number()? >= min, format!("at least {min}")),
        Rule::AtMost(max) => (number()? <= max, format!("at most {max}")),
        Rule::Between(min, max) => {
            ((min..=max).contains(&number()?), format!("from {min} to {max}"))
        }
        Rule::OneOf(all) => (all.contains(&arguments), format!("one of {}", all.join(", "))),
        Rule::OneWord => (!has_space(arguments), "one word".to_owned()),
        Rule::LuaPath => {
            let words = words(arguments);
            let is_typed = matches!(words.get(1), None | Some(&("path" | "cpath")));
            let demand = "one word, and then `path`, `cpath` or nothing";
            (is_typed && !has_space(words.first()?), demand.to_owned())
        }
        Rule::StatusCodes => (
            arguments.chars().all(|c| c.is_ascii_alphanumeric() || " +-,".contains(c)),
            "a list of status codes".to_owned(),
        ),
    };
    (!is_valid).then(|| format!("`{keyword}` must be {demand}"))
}
