//! What the commands print with: formats, tables, colour and ages.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::{Failure, escape};
use crate::api::Verdict;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

impl Format {
    pub fn print(
        self,
        document: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), Failure> {
        match self {
            Self::Text => print_text(&text()),
            Self::Json => print_json(document),
            Self::Yaml => {
                let yaml = serde_saphyr::to_string(document).map_err(Failure::usage)?;
                // Not every style of YAML can escape a character. JSON can, and is valid YAML too.
                let is_harmless = escape::text(&yaml, false) == yaml;
                if is_harmless { print(&yaml) } else { print_json(document) }
            }
        }
    }
}

/// Prints text that may quote a user's, with its control characters escaped.
pub fn print_text(text: &str) -> Result<(), Failure> {
    print(&escape::text(text, wants_colour()))
}

pub fn print_json(document: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(document).map_err(Failure::usage)?;
    print(&(escape::json(&json) + "\n"))
}

pub fn print_workflow_commands(commands: &str) -> Result<(), Failure> {
    print(&escape::within_lines(commands, false))
}

/// Writes to standard error. If that is closed, there is nowhere to say so.
pub fn report(level: &str, message: impl Display) {
    let indented = message.to_string().replace('\n', "\n  ");
    let _ = writeln!(io::stderr(), "{level}: {}", escape::text(&indented, false));
}

/// This escapes nothing, so use it only for our own text. It ignores a pipe that `head` has closed.
pub fn print(text: &str) -> Result<(), Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("can't write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn wants_colour() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    io::stdout().is_terminal()
        && !is_set("NO_COLOR")
        && std::env::var("TERM").as_deref() != Ok("dumb")
}

pub fn paint(text: &str, style: Style) -> String {
    if wants_colour() { format!("{style}{text}{style:#}") } else { text.to_owned() }
}

pub fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Valid => AnsiColor::Green.on_default(),
        Verdict::Invalid => AnsiColor::Red.on_default(),
        Verdict::Unchecked => AnsiColor::Yellow.on_default(),
    }
}

/// Columns as kubectl has them. Each row has its own style.
pub fn table(rows: &[(Style, Vec<String>)]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|(_, cells)| Some(cells.get(column)?.chars().count())).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |(style, cells): &(Style, Vec<String>)| {
        let padded =
            cells.iter().zip(&widths).map(|(cell, width)| format!("{:width$}   ", one_line(cell)));
        paint(padded.collect::<String>().trim_end(), *style) + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn heading(titles: &[&str]) -> (Style, Vec<String>) {
    (Style::new().bold(), titles.iter().map(ToString::to_string).collect())
}

/// Replaces control characters, so that text from the cluster can't control the terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Such as `40s` or `3h`.
pub fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
