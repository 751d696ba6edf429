//! Values that silently come out empty or short.

use std::collections::HashSet;

use crate::diagnose::blame::{Place, Problem};
use crate::diagnose::config::{Line, Value};
use crate::diagnose::parsed::ParsedCandidate;

pub fn variables(parsed: &ParsedCandidate) -> Vec<Problem> {
    let is_directive = |line: &&Line| line.keyword().starts_with('.');
    let directives = parsed.config.lines.iter().filter(is_directive).flat_map(|line| &line.words);
    let tested: HashSet<_> = directives
        .flat_map(|word| word.text.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    // Under `.if defined(NAME)`, the author has already handled an unset variable.
    let is_guarded = |line: &Line| {
        let mut used = line.words.iter().flat_map(|word| &word.variables);
        line.conditional && used.any(|used| tested.contains(used.name.as_str()))
    };
    let lines = parsed.config.lines.iter().filter(|line| !is_directive(line) && !is_guarded(line));
    let lint = |line| {
        empty_variables(line, parsed)
            .map(move |message| Problem { message, place: Place::of(line) })
    };
    lines.flat_map(lint).collect()
}

/// A sentence for each variable of the line that expands to nothing.
pub fn empty_variables<'a>(
    line: &'a Line,
    parsed: &'a ParsedCandidate,
) -> impl Iterator<Item = String> {
    let words = line.words.iter().enumerate();
    let used =
        words.flat_map(|(index, word)| word.variables.iter().map(move |used| (index, word, used)));
    used.filter(|(.., used)| !used.is_list).filter_map(|(index, word, used)| {
        let fault = match parsed.env.get(&used.name).map(Value::text) {
            None if used.default.is_none() => "is not set",
            Some(Some("")) => "is empty",
            _ => return None,
        };
        let ends_line = index + 1 < line.words.len()
            && parsed.env.expand(word).is_some_and(|all| all.is_empty());
        let effect = match ends_line {
            true => "the rest of the line may be ignored",
            false => "it expands to nothing",
        };
        Some(format!("The variable {} {fault}, so {effect}.", parsed.show(&used.name)))
    })
}

pub fn cut_by_comments(parsed: &ParsedCandidate) -> Vec<Problem> {
    let message = "A # inside a value starts a comment, which cuts the value short. Put the value in \
        quotes or write \\#; before a real comment, leave a space.";
    let is_cut = |line: &&Line| {
        let comment = &line.raw[line.comment.unwrap_or(line.raw.len())..];
        // `5s# seconds` and `"value"#problem` read as comments to anybody.
        let reads_as_comment =
            comment.starts_with("# ") && !line.raw.contains("password") && !line.has("auth");
        let is_closed = line.raw[..line.raw.len() - comment.len()].ends_with(['"', '\'']);
        line.is_cut_by_comment() && !reads_as_comment && !is_closed
    };
    let problem = |line| Problem { message: message.to_owned(), place: Place::of(line) };
    parsed.config.lines.iter().filter(is_cut).map(problem).collect()
}
