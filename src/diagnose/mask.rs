//! Takes known faults out of a config, so that HAProxy reads on and reports those behind them.

use std::collections::{BTreeMap, BTreeSet};

use super::blame::Place;
use super::config::Line;
use super::files::Files;
use super::parsed::ParsedCandidate;
use crate::candidate::{Candidate, Content, Digest};

/// A masked line becomes an empty one, so every other line keeps its number.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Mask {
    lines: BTreeSet<(String, u32)>,
    files: BTreeSet<String>,
    /// Headings that lose their `from`, and keep their section.
    shortened: BTreeSet<(String, u32)>,
    /// The ids of the masked lines of the config. Such a line may have more faults than the one
    /// that we know.
    pub hidden: BTreeSet<LineId>,
}

/// Recognises a line in another version of the config.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineId {
    /// The digest of its first two words, which most edits leave as they are.
    pub start: Digest,
    /// The digest of all words but the first, which stay the same when a keyword is corrected.
    pub rest: Digest,
}

impl LineId {
    pub(super) fn of(line: &Line) -> Self {
        let words = || line.words.iter().map(|word| &word.text);
        Self { start: Digest::of(words().take(2)), rest: Digest::of(words().skip(1)) }
    }
}

impl Mask {
    /// `line` is the config's line that has led to the fault at `place`.
    pub(super) fn of(place: &Place, line: Option<&Line>, parsed: &ParsedCandidate) -> Self {
        let is_script = line.is_some_and(|line| line.keyword().starts_with("lua-load"));
        let mut mask = Self::default();
        match place {
            Place::File(file) | Place::Part(file, _) if !parsed.files.is_config(file) => {
                mask.add_file(file, line, parsed);
            }
            Place::Line(file, number) if !parsed.files.is_config(file) && !is_script => {
                mask.lines.insert((file.clone(), *number));
            }
            _ => place.config_line(parsed).or(line).into_iter().for_each(|it| mask.add(it, parsed)),
        }
        mask
    }

    /// Masks a line, or a whole section if the line is a heading. Directives such as `.if` stay,
    /// because other lines would change their meaning without them.
    fn add(&mut self, line: &Line, parsed: &ParsedCandidate) {
        let section = parsed.config.section_of(line).map(|it| parsed.config.lines_of(it));
        let is_indented = |line: &Line| line.raw.starts_with([' ', '\t']);
        let below =
            parsed.config.lines.iter().filter(|it| it.file == line.file && it.number > line.number);
        let lines: Vec<_> = match section {
            Some(lines) if lines[0].number == line.number && line.word(2) == "from" => {
                self.shortened.insert((line.file.to_string(), line.number));
                return;
            }
            Some(lines) if lines[0].number == line.number => lines.iter().collect(),
            // It may be a misspelt heading.
            _ if !is_indented(line) => {
                below.take_while(|it| is_indented(it)).chain([line]).collect()
            }
            _ => vec![line],
        };
        lines.into_iter().filter(|it| !it.keyword().starts_with('.')).for_each(|it| self.hide(it));
    }

    fn hide(&mut self, line: &Line) {
        self.lines.insert((line.file.to_string(), line.number));
        self.hidden.insert(LineId::of(line));
    }

    /// Masks a file and the lines that name it. The other certificates of its folder or crt-list
    /// are still loaded.
    fn add_file(&mut self, name: &str, user: Option<&Line>, parsed: &ParsedCandidate) {
        let paths = parsed.files.paths().filter(|(_, known)| *known == name);
        let own_names: Vec<_> = paths.filter_map(|(path, _)| path.rsplit('/').next()).collect();
        let names_it = |text: &str| {
            text.split(['/', ' ', '\t', '"', ',', '(', ')']).any(|it| own_names.contains(&it))
        };
        let lists = user.into_iter().flat_map(|line| line.values("crt-list"));
        for list in lists.filter_map(|path| parsed.file_of(path)) {
            let entries = list.entries().into_iter().filter(|(_, entry)| names_it(entry));
            self.lines.extend(entries.map(|(number, _)| (list.name.clone(), number)));
        }
        parsed
            .config
            .lines
            .iter()
            .filter(|line| names_it(&line.raw))
            .for_each(|line| self.hide(line));
        self.files.insert(name.to_owned());
    }

    /// Adds the other's lines and files, and returns whether any of them is new.
    pub fn widen(&mut self, other: &Self) -> bool {
        let size = |mask: &Self| mask.lines.len() + mask.files.len() + mask.shortened.len();
        let before = size(self);
        self.lines.extend(other.lines.iter().cloned());
        self.files.extend(other.files.iter().cloned());
        self.shortened.extend(other.shortened.iter().cloned());
        self.hidden.extend(other.hidden.iter().cloned());
        size(self) > before
    }

    /// The files of the candidate's pod by their paths, without what is masked.
    pub fn files_of(&self, candidate: &Candidate) -> BTreeMap<String, Content> {
        let files = Files::new(candidate.bundle(), candidate.setting());
        let masked = |(path, name): (&str, &str)| {
            let content = files.bundle.get(name).filter(|_| !self.files.contains(name))?;
            Some((path.to_owned(), self.apply(name, content)))
        };
        files.paths().filter_map(masked).collect()
    }

    fn apply(&self, name: &str, content: &Content) -> Content {
        let [gone, shortened] = [&self.lines, &self.shortened].map(|lines| {
            BTreeSet::from_iter(lines.iter().filter(|it| it.0 == name).map(|it| it.1))
        });
        let masked = |(number, line): (u32, &[u8])| match number {
            _ if gone.contains(&number) => b"\n".to_vec(),
            _ if shortened.contains(&number) => regex!(r"\sfrom\s+\S+")
                .replace(&String::from_utf8_lossy(line), "")
                .as_bytes()
                .to_vec(),
            _ => line.to_vec(),
        };
        if gone.is_empty() && shortened.is_empty() {
            return content.clone();
        }
        let lines = (1..).zip(content.bytes().split_inclusive(|byte| *byte == b'\n'));
        Vec::from_iter(lines.flat_map(masked)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Bundle, CONFIG_DIR, CONFIG_FILE, Setting};

    #[test]
    fn a_heading_takes_its_section_and_every_line_keeps_its_number() {
        let config = "backend a\n one\nbakend b\n two\n.if 1\n three\n.endif\nbackend c\n four\n";
        let mut bundle = Bundle::default();
        bundle.insert(CONFIG_FILE, config.into(), []).unwrap();
        let candidate = Candidate::new(bundle, Setting::new("haproxy"));
        let parsed = ParsedCandidate::of(&candidate);
        for (number, masked) in
            [(2, vec![2]), (3, vec![3, 4]), (8, vec![8, 9]), (1, vec![1, 2, 3, 4, 6])]
        {
            let mask = Mask::of(&Place::Line(CONFIG_FILE.into(), number), None, &parsed);
            let text = mask.files_of(&candidate)[&format!("{CONFIG_DIR}/{CONFIG_FILE}")]
                .text()
                .into_owned();
            let empty = (1..).zip(text.lines()).filter(|it| it.1.is_empty()).map(|it| it.0);
            assert_eq!((Vec::from_iter(empty), text.lines().count()), (masked, 9), "line {number}");
        }
    }
}
