//! Leaves out the errors that HAProxy reports only because of an earlier error, or again and again.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use super::blame::Place;
use super::config::{BYTE_ORDER_MARK, Line, SECTION_KEYWORDS};
use super::output::{Level, Message};
use super::parsed::ParsedCandidate;
use super::{locate, pem};

/// The messages without exact repeats, and without those that an earlier error has caused.
pub fn without_follow_ons<'a>(
    messages: &'a [Message],
    parsed: &'a ParsedCandidate,
) -> Vec<&'a Message> {
    let pasted_in = |name: &'a String| {
        Some((&**name, pem::lines_of_blocks(&parsed.named(name)?.content.text())))
    };
    let pasted: HashMap<_, _> = parsed.files.configs.iter().filter_map(pasted_in).collect();
    let (mut seen, mut clashes) = (HashSet::new(), HashSet::new());
    let (mut broken_acls, mut unopened_files) = (HashSet::new(), HashSet::new());
    // The lines that were misread because of an error that is already listed.
    let mut misread: Option<(&str, RangeInclusive<u32>)> = None;
    let mut lua_is_broken = false;
    let is_news = |message: &&'a Message| {
        if !seen.insert(*message) {
            return false;
        }
        // HAProxy 3.3 and later say twice that two sections have one name.
        let clash = message.text.split_once(". ").map_or(&*message.text, |it| it.0);
        if clash.contains("has the same name as") && !clashes.insert(clash.trim_end_matches('.')) {
            return false;
        }
        // Warnings can be many, and only those after an error can follow from it.
        if message.level != Level::Alert && misread.is_none() {
            return true;
        }
        // HAProxy reports a file that it can't open twice. Only the first message has the cause.
        let unopened = regex!(r"open the ca-file '([^']+)'|unable to load (/\S*\w)\.?$")
            .captures(&message.text);
        let path = unopened.and_then(|found| found.get(1).or(found.get(2)));
        if path.is_some_and(|path| !unopened_files.insert(path.as_str()))
            && !message.text.contains("open the")
        {
            return false;
        }
        let named = locate::first_named(&message.text, parsed);
        let Some(line) = named.config_line(parsed) else { return true };
        if misread
            .as_ref()
            .is_some_and(|(file, lines)| **file == *line.file && lines.contains(&line.number))
        {
            return false;
        }
        // A Lua script that failed to load has registered nothing, so each use of it fails too. And
        // HAProxy sums up a file's errors in one more message.
        let uses_lua = || line.words.iter().any(|word| word.text.contains("lua."));
        let sums_up = message.text.contains("'Error(s) found in configuration file");
        if (lua_is_broken && uses_lua()) || (sums_up && seen.len() > 1) {
            return false;
        }
        lua_is_broken |= message.level == Level::Alert && line.keyword().starts_with("lua-load");
        if message.text.contains("unknown keyword") {
            misread = last_misread(line, &pasted[&*line.file], parsed)
                .map(|last| (&*line.file, line.number..=last))
                .or(misread.take());
        }
        let section = parsed.config.section_of(line).map(|section| section.label());
        if line.keyword() == "acl" {
            broken_acls.insert((section.clone(), line.word(1).to_owned()));
        }
        let unknown = regex!("no such ACL : '([^']+)'").captures(&message.text);
        unknown.is_none_or(|acl| !broken_acls.contains(&(section, acl[1].to_owned())))
    };
    messages.iter().filter(is_news).collect()
}

/// Folds three or more errors that differ only in their line and have the same culprit. The first
/// is kept, with the places of the others.
pub fn fold_repeats<'a>(
    errors: Vec<&'a str>,
    parsed: &ParsedCandidate,
) -> Vec<(&'a str, Vec<Place>)> {
    let (mut groups, mut index_of) = (Vec::<Vec<(&str, Place)>>::new(), HashMap::new());
    for text in errors {
        let place = locate::first_named(text, parsed);
        let wording = regex!(r":[0-9]+\]|code [0-9]+").replace_all(text, "");
        let owner = place.origin(parsed).map(|origin| origin.object);
        let index = *index_of.entry((wording, owner)).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push((text, place));
    }
    let fold = |group: Vec<(&'a str, Place)>| match group.len() {
        1 | 2 => group.into_iter().map(|(text, _)| (text, Vec::new())).collect(),
        _ => vec![(group[0].0, group.into_iter().skip(1).map(|it| it.1).collect())],
    };
    groups.into_iter().flat_map(fold).collect()
}

/// The last line that HAProxy misreads because of `line`: the end of a pasted PEM block, or the
/// end of a section whose heading is misspelt.
fn last_misread(line: &Line, pasted: &BTreeSet<u32>, parsed: &ParsedCandidate) -> Option<u32> {
    if pasted.contains(&line.number) {
        return (line.number..).take_while(|number| pasted.contains(number)).last();
    }
    let keyword = line.keyword().trim_start_matches(BYTE_ORDER_MARK).to_lowercase();
    let resembles = |known: &str| strsim::osa_distance(known, &keyword) <= known.len() / 4;
    let is_heading =
        !line.raw.starts_with([' ', '\t']) && SECTION_KEYWORDS.split(' ').any(resembles);
    let headings = parsed.config.sections.iter().map(|section| parsed.config.heading(section));
    let mut headings = headings.filter(|it| it.file == line.file).map(|it| it.number);
    is_heading.then(|| headings.find(|&next| next > line.number).map_or(u32::MAX, |next| next - 1))
}
