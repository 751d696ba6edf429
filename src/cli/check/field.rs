//! Guesses the field of one of the operator's resources that a rendered line came from.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::source::manifests::Document;

/// Returns the path of the field that shares the most words with `line`. If the field holds text
/// that contains the line, it also returns the line's number within that text.
pub fn likeliest_field(
    document: &Document,
    line: &str,
    message: &str,
    is_config: bool,
) -> (String, Option<u32>) {
    let mut leaves = Vec::new();
    collect_leaves(&document.json["spec"], "spec".to_owned(), &mut leaves);
    let in_block = leaves.iter().filter(|(_, value)| value.contains('\n') || !is_config).find_map(
        |(path, value)| {
            let (number, _) = (1..).zip(value.lines()).find(|(_, own)| own.trim() == line)?;
            Some((path.clone(), Some(number)))
        },
    );
    let has_word = |text: &str, word: &str| {
        let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
        let is_whole = |(at, _): (usize, &str)| {
            is_edge(text[..at].chars().next_back())
                && is_edge(text[at + word.len()..].chars().next())
        };
        !word.is_empty() && text.match_indices(word).any(is_whole)
    };
    let field = |path: &str| path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let plain = line.replace(['_', '-'], "");
    let weight = |(path, value): &(String, String)| {
        let names_field = usize::from(has_word(&plain, &field(path)));
        if has_word(line, value) { 2 + names_field } else { names_field }
    };
    // An item of a list, such as one server, makes one line.
    let item = |path: &str| path.rfind(']').map_or(path, |end| &path[..=end]).to_owned();
    let mut totals: BTreeMap<String, usize> = BTreeMap::new();
    leaves.iter().for_each(|leaf| *totals.entry(item(&leaf.0)).or_default() += weight(leaf));
    let rank = |leaf: &&(String, String)| {
        let is_last_word =
            message.rmatch_indices(&leaf.1).next().filter(|_| has_word(message, &leaf.1));
        (totals[&item(&leaf.0)], is_last_word.map(|(at, _)| at), weight(leaf))
    };
    let best = leaves.iter().rev().filter(|leaf| weight(leaf) > 0).max_by_key(rank);
    in_block.unwrap_or_else(|| (best.map(|(path, _)| path.clone()).unwrap_or_default(), None))
}

fn collect_leaves(value: &Value, path: String, leaves: &mut Vec<(String, String)>) {
    match value {
        Value::Object(map) => {
            map.iter().for_each(|(key, it)| collect_leaves(it, format!("{path}.{key}"), leaves))
        }
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, it)| collect_leaves(it, format!("{path}[{index}]"), leaves));
        }
        Value::String(text) => leaves.push((path, text.clone())),
        other => leaves.push((path, other.to_string())),
    }
}
