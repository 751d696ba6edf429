//! Times and sizes that HAProxy reads in another unit than their author meant.

use super::Hit;
use crate::api::Code;
use crate::candidate::Candidate;
use crate::diagnose::config::{Line, Word, is_in};
use crate::diagnose::parsed::ParsedCandidate;

/// The name that the operator gives its `defaults` section, unless the Instance names it.
const OPERATORS_DEFAULTS: &str = "unnamed_defaults_1";

/// Below this many milliseconds, we assume that the author meant seconds.
const SHORTEST: u64 = 100;
const TIMEOUTS: &str =
    "client server client-fin server-fin tunnel http-request connect check queue resolve retry";

pub fn short_times(parsed: &ParsedCandidate) -> Vec<Hit> {
    // The operator turns each duration into a plain number.
    if is_from_the_operator(parsed) {
        return Vec::new();
    }
    let lint = |line: &Line| {
        let milliseconds = times(line).into_iter().find_map(|word| {
            let number = parsed.env.expand(word).filter(|_| !parsed.env.is_secret(word))?;
            number.parse::<u64>().ok().filter(|&it| {
                // Such as 300 or 900, which are whole minutes if they are seconds.
                let is_minutes = it < 1000 && it % 60 == 0 && line.keyword() == "timeout";
                it > 0
                    && (it < SHORTEST
                        || (is_minutes && ["client", "server", "tunnel"].contains(&line.word(1))))
            })
        })?;
        let message = format!(
            "a time with no unit is in milliseconds, so this is {milliseconds} ms. Write \
             {milliseconds}s, or {milliseconds}ms if that is meant."
        );
        Some(Hit::at(Code::TimeoutWithoutUnit, line, message))
    };
    parsed.config.lines.iter().filter_map(lint).collect()
}

/// A saved copy of the operator's config has no source map, but usually has this section.
fn is_from_the_operator(ParsedCandidate { files, config, .. }: &ParsedCandidate) -> bool {
    let mut spans = files.configs.iter().flat_map(|file| files.bundle.source_map.spans(file));
    spans.any(|(_, origin)| origin.object.kind.is_operators())
        || config.sections.iter().any(|section| section.name == OPERATORS_DEFAULTS)
}

fn times(line: &Line) -> Vec<&Word> {
    let of_timeout = |at: usize| line.words.get(at + 1).filter(|_| is_in(TIMEOUTS, line.word(at)));
    let options: &[&str] = match (line.keyword(), line.word(1)) {
        ("timeout", _) => return Vec::from_iter(of_timeout(1)),
        ("http-request" | "http-response", "set-timeout") => return Vec::from_iter(of_timeout(2)),
        ("server" | "server-template" | "default-server", _) => {
            &["inter", "fastinter", "downinter", "agent-inter"]
        }
        ("tcp-request" | "tcp-response", _) => &["inspect-delay"],
        ("hold", _) => &["valid"],
        ("stick-table" | "table", _) => &["expire"],
        ("hard-stop-after", _) => &["hard-stop-after"],
        ("stats", _) => &["timeout"],
        _ => &[],
    };
    options.iter().flat_map(|option| line.values(option)).collect()
}

/// The lines with a size such as `64k`, of which HAProxy before 3.1 reads only the digits.
fn suffixed_sizes<'a>(parsed: &'a ParsedCandidate) -> impl Iterator<Item = &'a Line> {
    let takes_a_size =
        regex!(r"^tune\.(bufsize|maxrewrite|pipesize|recv_enough|(rcv|snd)buf\.\w+)$");
    parsed.config.lines_in(&["global"]).filter(|line| {
        let size = || line.words.get(1).and_then(|word| parsed.env.expand(word));
        takes_a_size.is_match(line.keyword())
            && size().is_some_and(|size| regex!(r"^[0-9]+[kKmMgG]$").is_match(&size))
    })
}

pub fn has_suffixed_size(candidate: &Candidate) -> bool {
    suffixed_sizes(&ParsedCandidate::of(candidate)).next().is_some()
}

/// Reports each size with a suffix. It applies only to an HAProxy that is known to ignore suffixes.
pub fn ignored_suffixes(parsed: &ParsedCandidate) -> Vec<Hit> {
    let lint = |line: &Line| {
        let message = format!(
            "Before 3.1, HAProxy ignores the suffix in '{} {}'. Give a plain number of bytes; in \
             an Instance, one that is no multiple of 1024.",
            line.keyword(),
            parsed.show(line.word(1))
        );
        Hit::at(Code::SizeSuffixIgnored, line, message)
    };
    suffixed_sizes(parsed).map(lint).collect()
}
