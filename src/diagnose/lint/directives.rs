//! In a block that it skips, HAProxy ignores a misspelt `.elif` or `.else` like any other line.

use super::Hit;
use crate::api::Code;
use crate::diagnose::config::Line;
use crate::diagnose::parsed::ParsedCandidate;

const DIRECTIVES: [&str; 8] =
    [".elif", ".else", ".endif", ".if", ".diag", ".notice", ".warning", ".alert"];

pub fn unknown(parsed: &ParsedCandidate) -> Vec<Hit> {
    let lint = |line: &Line| {
        let keyword = line.keyword().to_lowercase();
        let meant = match keyword.trim_start_matches('.') {
            _ if DIRECTIVES.contains(&line.keyword()) => return None,
            "elseif" | "elsif" | "elif" => ".elif",
            "else" => ".else",
            _ if !keyword.starts_with('.') => return None,
            _ => DIRECTIVES.into_iter().min_by_key(|it| strsim::osa_distance(it, &keyword))?,
        };
        let message = format!(
            "this is no directive of HAProxy's, so the lines after it stay in the block before. \
             Did you mean '{meant}'?"
        );
        Some(Hit::at(Code::UnknownDirective, line, message))
    };
    parsed.config.lines.iter().filter(|line| line.conditional).filter_map(lint).collect()
}
