//! The messages of an SPOE group reach the agent only if a rule sends the group.

use super::Hit;
use crate::api::Code;
use crate::diagnose::config::{Line, Word};
use crate::diagnose::parsed::{File, ParsedCandidate};

pub fn never_sent(parsed: &ParsedCandidate) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (line, file) in
        parsed.config.spoe_filters().filter_map(|(line, path)| Some((line, parsed.file_of(path)?)))
    {
        // A rule can only name an engine of its own proxy.
        let own =
            parsed.config.section_of(line).into_iter().flat_map(|it| parsed.config.lines_of(it));
        let sends = own.flat_map(|line| line.words.windows(3));
        let sends: Vec<_> = sends.filter(|words| words[0].text == "send-spoe-group").collect();
        let engine = line.values("engine").next().map(|word| word.text.as_str());
        let is_sent = |group: &String| {
            let names = |at: usize, name: &str, words: &[Word]| {
                words[at].text == name || !words[at].variables.is_empty()
            };
            sends.iter().any(|it| names(2, group, it) && engine.is_none_or(|own| names(1, own, it)))
        };
        hits.extend(groups_that_need_a_rule(&file, engine).iter().find(|it| !is_sent(it)).map(|group| {
            let (engine, group) = (parsed.show(engine.unwrap_or("ENGINE")), parsed.show(group));
            let message = format!(
                "no rule sends the SPOE group '{group}', so the agent never gets its messages. Add \
                 'http-request send-spoe-group {engine} {group}', or the same after 'http-response'."
            );
            Hit::at(Code::SpoeNeverSent, line, message)
        }));
    }
    hits
}

/// The agent's groups that have a message which no event sends.
fn groups_that_need_a_rule(file: &File, engine: Option<&str>) -> Vec<String> {
    let (mut scope, mut section) = (None, (String::new(), String::new()));
    let (mut groups, mut on_events, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for raw in file.content.text().lines() {
        let line = Line::parse(1, raw);
        let names = line.words.iter().skip(1).map(|word| word.text.clone());
        match (line.keyword(), section.0.as_str()) {
            (keyword, _) if keyword.starts_with('[') => {
                scope = Some(keyword.trim_matches(['[', ']']).to_owned());
            }
            _ if scope.as_deref() != engine => {}
            (keyword, _) if keyword.starts_with("spoe-") => {
                section = (keyword.to_owned(), line.word(1).to_owned());
            }
            ("groups", "spoe-agent") => groups.extend(names),
            ("messages", "spoe-agent") => on_events.extend(names),
            ("messages", "spoe-group") => members.extend(names.map(|it| (section.1.clone(), it))),
            _ => {}
        }
    }
    groups.retain(|group| members.iter().any(|it| it.0 == *group && !on_events.contains(&it.1)));
    groups
}
