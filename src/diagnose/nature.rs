//! Whether a change to another object could make an error go away.
//!
//! An error counts as final only if HAProxy's words say so. What we don't recognise is never final.

use super::blame::{Place, Problem};
use super::config::{Line, SECTION_KEYWORDS};
use super::explain::{Explained, MissingKey};
use super::parsed::ParsedCandidate;
use super::redact::is_made_of_keywords;
use super::served::key_beside;
use super::{lint, locate};
use crate::api::{Code, Finding};
use crate::candidate::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    /// Such as an unknown keyword, a malformed value or a broken certificate.
    Final,
    /// Something is missing or stands twice, which depends on the other objects.
    Repairable,
    /// It may depend on a setting elsewhere in the config.
    Unclear,
}

/// For a finding of our own. `problem` is what the finding was made from.
pub fn of_finding(finding: &Finding, problem: &Problem, parsed: &ParsedCandidate) -> Nature {
    if finding.has_code(Code::KeyMismatch) {
        of_file(problem, None, parsed)
    } else if lint::is_expired_renewal(finding) {
        Nature::Final
    } else {
        Nature::Repairable
    }
}

/// `text` is HAProxy's own message, and `explained` is what we have made of it.
pub fn of_message(
    text: &str,
    explained: &Explained,
    is_of_the_parser: bool,
    parsed: &ParsedCandidate,
) -> Nature {
    // The config's own words must not be taken for HAProxy's.
    let words =
        regex!(r#"(^|[\s(:=,])('[^']*'|"[^"]*"|<[^>]*>|\[[^\]]*\])"#).replace_all(text, " ");
    let words = words.to_lowercase();
    let line = locate::config_line(text, parsed);
    if line.is_some_and(|line| depends_on_others(line, text)) {
        return Nature::Repairable;
    }
    // No resolver will ever know `10.0.0.256`.
    if regex!(r"(could not resolve address|invalid address:) '[0-9][\w.]*\.[0-9]+'").is_match(text)
    {
        return Nature::Final;
    }
    if regex!(
        r"experimental|deprecated|tune\.|too (large|long|big)|buffer|thread|stick.counter|(http|tcp) mode|mode (http|tcp)|must be (set|declared)"
    )
    .is_match(&words)
        && !words.contains("unknown keyword")
    {
        return Nature::Unclear;
    }
    match (&explained.problem.place, line) {
        (Place::File(file) | Place::Part(file, _), _) if !parsed.files.is_config(file) => {
            of_file(&explained.problem, explained.missing_key, parsed)
        }
        (Place::Line(file, _), _) if !parsed.files.is_config(file) => of_entry(text, &words),
        (Place::Line(..), Some(line)) if !locate::named_lines(text, parsed).is_empty() => {
            match of_words(&words) {
                Nature::Final if may_be_right_elsewhere(line, text, parsed) => Nature::Unclear,
                // After the parser, HAProxy ties names to sections, and reads some log formats.
                Nature::Final
                    if !is_of_the_parser
                        && !words.contains("unknown converter")
                        && !words.contains("unknown fetch") =>
                {
                    Nature::Repairable
                }
                nature => nature,
            }
        }
        _ if of_words(&words) == Nature::Repairable => Nature::Repairable,
        _ => Nature::Unclear,
    }
}

/// Whether another object may make the line valid: a workload may set a variable, a script may
/// register a keyword, and another fragment may close a block.
fn depends_on_others(line: &Line, text: &str) -> bool {
    let has_variables = line.variables().next().is_some();
    let is_misspelt = !line.keyword().contains('$')
        && text.contains(&format!("unknown keyword '{}'", line.keyword()));
    let uses_lua = line.words.iter().any(|word| regex!(r"(^|[^\w./-])lua\.").is_match(&word.text));
    line.keyword().starts_with('.') || ((has_variables || uses_lua) && !is_misspelt)
}

fn of_words(words: &str) -> Nature {
    let is_about_others = regex!(
        r"no such|not found|(unable to|cannot|can't|could not|couldn't|failed to) (find|open|load|stat|read|resolve|access)|error opening|invalid address|(does not|doesn't) exist|undefined|not (been )?(defined|declared)|unknown (defaults|userlist|ring|resolvers|backend|table|section)|same (name|id)|already|duplicate|conflict|more than once|no listener"
    );
    let is_malformed = regex!(
        r"unknown |expect|invalid|not a valid|unmatched|missing (args|argument|closing|comma|end|fetch|lf|value)|out of range|overflow|underflow|unsupported|not supported|no longer supported|supports|not a supported|requires either|too many|cannot handle|must be|(failed|unable) to parse|is not permitted"
    );
    if is_about_others.is_match(words) {
        Nature::Repairable
    } else if is_malformed.is_match(words) {
        Nature::Final
    } else {
        Nature::Unclear
    }
}

/// A fragment may continue a section that another fragment opens, and that one may be yet to come.
fn may_be_right_elsewhere(line: &Line, text: &str, parsed: &ParsedCandidate) -> bool {
    let object = |line| Place::of(line).origin(parsed).map(|it| it.object.object());
    let heading = parsed.config.section_of(line).map(|it| parsed.config.heading(it));
    let meant = regex!("^parsing .* unknown keyword .* did you mean '([^' ]+)").captures(text);
    let is_a_typo = !is_made_of_keywords(line.keyword())
        && meant.is_some_and(|meant| strsim::osa_distance(&meant[1], line.keyword()) <= 2);
    let is_a_misspelt_heading = SECTION_KEYWORDS
        .split(' ')
        .any(|known| known.len() > 5 && strsim::osa_distance(known, line.keyword()) == 1)
        && !is_made_of_keywords(line.keyword());
    let has_own_heading = heading.is_some_and(|heading| object(heading) == object(line));
    line.conditional || !(has_own_heading || is_a_typo || is_a_misspelt_heading)
}

/// An entry of a map or list, or a line of Lua. The config may be about to read a list another way.
fn of_entry(text: &str, words: &str) -> Nature {
    let is_bad_address = regex!(r"'[0-9]+\.[0-9./,]*' is not a valid IPv").is_match(text);
    let is_bad_syntax = regex!("error in lua file|unknown ssl keyword").is_match(words);
    match of_words(words) {
        Nature::Repairable => Nature::Repairable,
        _ if is_bad_address || is_bad_syntax => Nature::Final,
        _ => Nature::Unclear,
    }
}

/// A fault in a file is final only if it is about a certificate, and one object supplies both the
/// certificate and its key. For any other file, a change to the config may be about to read it
/// another way.
fn of_file(problem: &Problem, missing_key: Option<MissingKey>, parsed: &ParsedCandidate) -> Nature {
    let (Place::File(name) | Place::Part(name, _)) = &problem.place else { return Nature::Unclear };
    let bundle = &parsed.files.bundle;
    let key = parsed.named(name).and_then(|file| key_beside(&file, parsed)).map(|key| key.name);
    let fault = &problem.message;
    let mentioned = bundle
        .files()
        .keys()
        .filter(|it| !parsed.files.is_config(it) && (fault.contains(*it) || *it == name));
    let spans: Vec<_> = mentioned.chain(&key).flat_map(|it| bundle.source_map.spans(it)).collect();
    // The config may be about to name a key that lies elsewhere.
    let lacks_a_part = match missing_key {
        Some(MissingKey::NotLoaded) => true,
        Some(MissingKey::Absent) => spans.len() == 1,
        None => false,
    };
    match Origin::sole(spans.into_iter()) {
        Some(_) if !lacks_a_part && regex!("certificate|private key|ca-file").is_match(fault) => {
            Nature::Final
        }
        _ => Nature::Repairable,
    }
}
