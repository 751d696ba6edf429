//! Values that silently come out empty, short or unexpanded.

use std::collections::HashSet;

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::config::{Line, Value, Word, is_in};
use crate::diagnose::model::Address;
use crate::diagnose::parsed::ParsedCandidate;

pub fn variables(parsed: &ParsedCandidate) -> Vec<Hit> {
    let is_directive = |line: &&Line| line.keyword().starts_with('.');
    let directives = parsed.config.lines.iter().filter(is_directive).flat_map(|line| &line.words);
    let tested: HashSet<_> = directives
        .flat_map(|word| word.text.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    // Under `.if defined(NAME)`, the author has already handled an unset variable.
    let is_guarded = |line: &Line| {
        line.conditional && line.variables().any(|used| tested.contains(used.name.as_str()))
    };
    let lines = parsed.config.lines.iter().filter(|line| !is_directive(line) && !is_guarded(line));
    let lint = |line| {
        empty_variables(line, parsed)
            .map(move |message| Hit::at(Code::EmptyVariable, line, message))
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

pub fn unquoted_variables(parsed: &ParsedCandidate) -> Vec<Hit> {
    let lint = |line: &Line| {
        let mut words = line.words.iter().filter(|word| !is_expanded_later(line, word));
        let name = words.find_map(|word| unexpanded_variable(line, word, parsed))?;
        let is_operators =
            Place::of(line).origin(parsed).is_some_and(|it| it.object.kind.is_operators());
        let fix = if is_operators {
            r#"Give the value the format '"%s"'."#
        } else {
            "Put the word in double quotes."
        };
        let message = format!(
            "HAProxy expands a variable only between double quotes, so here it takes the name {} \
             itself for the value. {fix}",
            parsed.show(name)
        );
        Some(Hit::at(Code::UnquotedVariable, line, message))
    };
    parsed.config.lines.iter().filter(|line| line.raw.contains('$')).filter_map(lint).collect()
}

/// HAProxy expands an address a second time, and a program's shell may expand its command.
fn is_expanded_later(line: &Line, word: &Word) -> bool {
    let takes_an_address = "bind dgram-bind source usesrc addr agent-addr socks4 socket log-stderr";
    let before = line.words.iter().take_while(|it| it.span != word.span).last();
    line.keyword() == "command"
        || line.keyword().starts_with('.')
        || Address::own_word(line) == Some(word)
        || before.is_some_and(|before| is_in(takes_an_address, &before.text))
}

/// Finds a variable that HAProxy will not expand. A pattern or a page may well contain a dollar, so
/// a name that is not set counts only if it is written as `${UPPER_CASE}` outside any quotes.
fn unexpanded_variable<'a>(
    line: &'a Line,
    word: &Word,
    parsed: &ParsedCandidate,
) -> Option<&'a str> {
    let written = &line.raw[word.span.clone()];
    regex!(r"\\.|\$\{([A-Za-z_]\w*)(?:-[^}]*)?\}|\$([A-Za-z_]\w*)").captures_iter(written).find_map(
        |found| {
            let name = found.get(1).or(found.get(2))?.as_str();
            let is_plain =
                found.get(1).is_some() && name == name.to_uppercase() && !written.contains('\'');
            // A password's hash has dollars too.
            let is_set =
                parsed.env.get(name).is_some() && !regex!(r"^'?\$\w{1,2}\$").is_match(written);
            let is_expanded = word.variables.iter().any(|used| used.name == name);
            (!is_expanded && (is_plain || is_set)).then_some(name)
        },
    )
}

pub fn cut_by_comments(parsed: &ParsedCandidate) -> Vec<Hit> {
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
    let problem = |line| Hit::at(Code::CommentCutsValue, line, message);
    parsed.config.lines.iter().filter(is_cut).map(problem).collect()
}
