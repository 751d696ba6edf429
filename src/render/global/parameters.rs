//! `global.additionalParameters`, read as the operator's library reads it.
//!
//! A warning names a line by its number and keyword only: the rest may be a password.

use std::collections::BTreeSet;

use super::keywords::{self, Keyword, Syntax};
use super::lines::{FIELD, Lines};
use super::socket;
use super::values::{bytes, milliseconds, words};
use crate::render::Error;
use crate::render::scope::Scope;

/// The keywords whose treatment was compared with the running operator's, not only its source.
const MEASURED: [&str; 9] = [
    "hard-stop-after",
    "maxconn",
    "nbthread",
    "spread-checks",
    "ssl-default-server-options",
    "stats socket",
    "tune.bufsize",
    "tune.h2.max-concurrent-streams",
    "tune.ssl.default-dh-param",
];

const OTHER_SECTIONS: &str = "defaults frontend backend listen resolvers userlist peers mailers \
    cache program http-errors ring log-forward fcgi-app crt-store traces log-profile acme";

pub fn parse(text: &str, lines: &mut Lines, at: &Scope) -> Result<(), Error> {
    let mut unmeasured = BTreeSet::new();
    let mut in_global = true;
    for (number, line) in (1..).zip(text.lines()) {
        at.require(!line.contains(['\r', '\0']), FIELD, "holds a NUL or a stray carriage return")?;
        let dropped = |why: &str| at.warn(FIELD, &format!("line {number} is dropped: {why}"));
        let words = words(line);
        let Some(&first) = words.first() else { continue };
        if first == "global" {
            in_global = true;
            continue;
        }
        in_global &= !OTHER_SECTIONS.split(' ').any(|section| section == first);
        match keyword(&words) {
            _ if !in_global => dropped("it belongs to another section"),
            None => dropped(&format!("the operator does not know {first:?}")),
            Some((keyword, _)) if keyword.syntax == Syntax::Reserved => {
                dropped("only the field `logging` can write `log`");
            }
            Some((keyword, [address, options @ ..])) if keyword.syntax == Syntax::Socket => {
                let socket = socket::rewrite(address, options)
                    .map_err(|problem| at.refuse(FIELD, &format!("line {number}: {problem}")))?;
                for loss in socket.losses {
                    at.warn(FIELD, &format!("line {number} loses {loss}"));
                }
                lines.set(keyword.name, &socket.arguments);
            }
            Some((keyword, arguments)) => match add(keyword, arguments, lines) {
                None => {
                    dropped(&format!("the operator can't read the value of `{}`", keyword.name))
                }
                Some(Kept::Exactly) if MEASURED.contains(&keyword.name) => {}
                Some(Kept::InPart) => {
                    let problem = format!("the last words of line {number} are dropped");
                    at.warn(FIELD, &problem);
                }
                Some(Kept::Exactly) => drop(unmeasured.insert(keyword.name)),
            },
        }
    }
    if !unmeasured.is_empty() {
        let names = unmeasured.into_iter().collect::<Vec<_>>().join("`, `");
        at.warn(
            FIELD,
            &format!("the operator may move, respell or drop what we keep of `{names}`"),
        );
    }
    Ok(())
}

fn keyword<'a>(words: &'a [&'a str]) -> Option<(&'static Keyword, &'a [&'a str])> {
    (1..=2).find_map(|length| {
        let (name, arguments) = words.split_at_checked(length)?;
        Some((keywords::find(&name.join(" "))?, arguments))
    })
}

enum Kept {
    Exactly,
    InPart,
}

fn add(keyword: &Keyword, arguments: &[&str], lines: &mut Lines) -> Option<Kept> {
    let (name, first) = (keyword.name, arguments.first().copied());
    let read = match keyword.syntax {
        Syntax::Flag => 0,
        Syntax::Pair => 2,
        Syntax::Text | Syntax::Socket => arguments.len(),
        _ => 1,
    };
    let (kept, extra) = arguments.split_at(read.min(arguments.len()));
    match keyword.syntax {
        Syntax::Number | Syntax::Count => lines.number(name, Some(first?.parse().ok()?)),
        Syntax::Size => lines.number(name, Some(bytes(first?)?)),
        Syntax::Time => lines.number(name, Some(milliseconds(first?)?)),
        Syntax::Switch => lines.set(name, first.filter(|word| matches!(*word, "on" | "off"))?),
        Syntax::Word | Syntax::Pair | Syntax::Text | Syntax::Socket if first.is_none() => {
            return None;
        }
        _ => lines.set(name, &kept.join(" ")),
    }
    Some(if extra.is_empty() { Kept::Exactly } else { Kept::InPart })
}
