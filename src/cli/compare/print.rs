//! A comparison for a terminal, or for a pull request's comment.

use std::fmt::Write;

use super::experiment::{Compared, Found};
use crate::api::Finding;
use crate::cli::output::one_line;

const RULE_LIMIT: usize = 20;

fn cells(found: &Found) -> [String; 3] {
    let more =
        if found.count > 1 { format!(" (and {} more)", found.count - 1) } else { String::new() };
    let request = found.request.replacen(" http://", " ", 1);
    [found.kind.label().to_owned(), request + &more, format!("{} -> {}", found.before, found.after)]
        .map(|it| one_line(&it))
}

fn conclusion(it: &Compared) -> String {
    let count = match it.differences.len() {
        0 => "no difference".to_owned(),
        1 => "1 difference".to_owned(),
        many => format!("{many} differences"),
    };
    let mut text = format!("{count} in {} requests. Other requests may still differ.", it.requests);
    if it.unconfirmed > 0 {
        text +=
            &format!(" {} more groups differed once, and were not tried again.", it.unconfirmed);
    }
    if it.is_cut {
        text += " The change is too large to try all that could be drawn from it.";
    }
    text
}

/// Lists the rules that no request exercised. A rule that both sides have is listed once.
fn unexercised(it: &Compared) -> Vec<String> {
    let is_gone = |old: &&_| {
        let Finding { message, section, .. } = *old;
        !it.unexercised_after.iter().any(|new| new.message == *message && new.section == *section)
    };
    let before =
        it.unexercised_before.iter().filter(is_gone).map(|rule| format!("{rule} (before)"));
    let mut all =
        Vec::from_iter(it.unexercised_after.iter().map(ToString::to_string).chain(before));
    if all.len() > RULE_LIMIT {
        let more = all.drain(RULE_LIMIT..).count();
        all.push(format!("and {more} more, which -o json lists"));
    }
    all.iter().map(|it| one_line(it)).collect()
}

pub fn text(it: &Compared) -> String {
    let rows = Vec::from_iter(it.differences.iter().map(cells));
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(80)
    };
    let mut text = String::new();
    for [kind, request, change] in &rows {
        let _ = writeln!(text, "{kind:0$}   {request:1$}   {change}", width(0), width(1));
    }
    text.extend(unexercised(it).iter().map(|rule| format!("not exercised: {rule}\n")));
    format!("{text}{}: {}\n", one_line(&it.subject), conclusion(it))
}

pub fn markdown(it: &Compared) -> String {
    // Inside a code span, only a backtick and a table's bar count as markup.
    let code = |text: &str| format!("`{}`", text.replace('`', "'").replace('|', r"\|"));
    let mut text = format!("### Routing of {}\n\n", code(&one_line(&it.subject)));
    if !it.differences.is_empty() {
        text += "| change | request | before and after |\n|---|---|---|\n";
    }
    for [kind, request, change] in it.differences.iter().map(cells) {
        let _ = writeln!(text, "| {kind} | {} | {} |", code(&request), code(&change));
    }
    let _ = writeln!(text, "\nFound {}", conclusion(it));
    let rules = String::from_iter(unexercised(it).iter().map(|rule| format!("- {}\n", code(rule))));
    if !rules.is_empty() {
        let _ = writeln!(
            text,
            "\n<details><summary>Rules that were not exercised</summary>\n\n{rules}\n</details>"
        );
    }
    text
}
