//! The place that a message is about, whether or not HAProxy names it.

use regex::{Captures, Regex};

use super::blame::Place;
use super::config::{Line, Section};
use super::parsed::ParsedCandidate;
use super::served::{crt_list, from_base};

/// For messages that name no line or section: a phrase, and the words of the line to edit.
const CLUES: &[(&str, &[&str])] = &[
    ("'program' section", &["program"]),
    ("FD limit", &["ulimit-n", "maxconn"]),
    ("Cannot chroot", &["chroot"]),
    ("Cannot set gid", &["group", "gid"]),
    ("Cannot set uid", &["user", "uid"]),
    ("Cannot create pidfile", &["pidfile"]),
    ("server state file", &["server-state-file", "load-server-state-from-file"]),
    ("nbthread", &["nbthread"]),
];

/// `[F:8]`, `F:8`, `line 8 of file 'F'` and `line 8 in file 'F'`.
fn location() -> &'static Regex {
    regex!(
        r"(?x) line\ (?<line>[0-9]+)\ (?:of|in)\ file\ ['<]?(?<file>[\w./-]*\w)['>]?
        | \[?(?<file2>[\w./-]+):(?<line2>[0-9]+)\]?"
    )
}

fn read_location(found: &Captures, parsed: &ParsedCandidate) -> Option<Place> {
    let path = found.name("file").or(found.name("file2"))?.as_str();
    let line = found.name("line").or(found.name("line2"))?.as_str().parse().ok()?;
    // Lua cuts the start off a long path.
    let name = match path.strip_prefix("...") {
        Some(end) => {
            let file = format!("/{}", end.rsplit('/').next()?);
            parsed.files.paths().find(|(path, _)| path.ends_with(&file))?.1
        }
        None => parsed.files.name_at(path)?,
    };
    (line > 0).then(|| Place::Line(name.to_owned(), line))
}

/// The lines that a message names, outermost first.
pub fn named_lines(text: &str, parsed: &ParsedCandidate) -> Vec<Place> {
    location().captures_iter(text).filter_map(|found| read_location(&found, parsed)).collect()
}

/// The outermost line that a message names, or `Nowhere`.
pub fn first_named(text: &str, parsed: &ParsedCandidate) -> Place {
    location()
        .captures_iter(text)
        .find_map(|found| read_location(&found, parsed))
        .unwrap_or_default()
}

/// The line of the config that the message is about, as far as it can be told.
pub fn config_line<'a>(text: &str, parsed: &'a ParsedCandidate) -> Option<&'a Line> {
    let named = named_lines(text, parsed).iter().find_map(|place| place.config_line(parsed));
    let named = mode_of_backend(text, parsed).or(named);
    named.or_else(|| by_section(text, parsed)).or_else(|| by_clue(text, parsed))
}

/// For a backend in the wrong mode, HAProxy names the frontend first. We blame the backend.
fn mode_of_backend<'a>(text: &str, parsed: &'a ParsedCandidate) -> Option<&'a Line> {
    let (_, about_backend) = text.split_once("tries to use incompatible")?;
    let heading = first_named(about_backend, parsed).config_line(parsed)?;
    let lines = parsed.config.lines_of(parsed.config.section_of(heading)?);
    lines.iter().find(|line| line.keyword() == "mode").or(Some(heading))
}

/// The innermost place: a file that failed to load, a line in such a file, or the config's line.
pub fn place(text: &str, line: Option<&Line>, parsed: &ParsedCandidate) -> Place {
    let named = named_lines(text, parsed);
    let is_in = |name: &str, place: &Place| matches!(place, Place::Line(file, _) if file == name);
    let inner =
        named.iter().find(|place| place.line().is_some_and(|at| !parsed.files.is_config(at.0)));
    let file = loaded_file(text, parsed).filter(|name| !named.iter().any(|at| is_in(name, at)));
    let outer = line.map(Place::of).or_else(|| named.first().cloned());
    let whole = parsed
        .files
        .configs
        .first()
        .filter(|_| text.contains("(no listener)"))
        .cloned()
        .map(Place::File);
    let entry = line.and_then(|line| entry_of_missing_file(text, line, parsed));
    file.map(Place::File).or(inner.cloned()).or(entry).or(outer).or(whole).unwrap_or_default()
}

/// For a missing certificate, HAProxy names the `bind`, and not the entry of its crt-list.
fn entry_of_missing_file(text: &str, line: &Line, parsed: &ParsedCandidate) -> Option<Place> {
    let missing = regex!(r"'crt-list'.* file '([^']+)'").captures(text)?;
    let mut lists = line.values("crt-list").filter_map(|it| parsed.file_of(it));
    lists.find_map(|list| {
        let is_it = |path: &str| from_base("crt-base", path, line, parsed) == missing[1];
        let (number, ..) = crt_list(&list).into_iter().find(|(_, path, _)| is_it(path))?;
        Some(Place::Line(list.name, number))
    })
}

/// A file of the bundle whose content the message complains of.
fn loaded_file(text: &str, parsed: &ParsedCandidate) -> Option<String> {
    // In these messages a path is a misplaced word or a missing file, so no content is at fault.
    if regex!(
        "unknown keyword|expects|unexpected|No such file|cannot handle|(error|failed to) open"
    )
    .is_match(text)
    {
        return None;
    }
    let paths = regex!(r#"(?:^|[ '"<])([\w./-]*[./][\w./-]*\w)"#).captures_iter(text);
    let known = paths.filter_map(|found| {
        // For a certificate with no key, HAProxy names the file where it looked last.
        let (files, path) = (&parsed.files, &found[1]);
        files.name_at(path).or_else(|| files.name_at(path.strip_suffix(".key")?))
    });
    known.filter(|name| !parsed.files.is_config(name)).last().map(String::from)
}

fn by_section<'a>(text: &str, parsed: &'a ParsedCandidate) -> Option<&'a Line> {
    let mention = regex!(
        r"(?x) '(?<kind>peers|resolvers|mailers|server)\ (?<name>[^'/]+)
        | (?i:\b(?<kind2>proxy|frontend|backend|listener|listen|defaults|peers|resolvers|userlist|mailers
            |cache|ring|program|http-errors|fcgi-app|stick-table|table|server))
          (?:\ section)?\ '?(?<name2>[\w.:-]*\w)"
    );
    let mut from = 0;
    while let Some(found) = mention.captures_at(text, from) {
        let kind = found.name("kind").or(found.name("kind2"))?.as_str().to_lowercase();
        let name = found.name("name").or(found.name("name2"))?;
        from = name.start();
        let fits = |section: &&Section| match kind.as_str() {
            "proxy" | "listener" | "stick-table" | "table" | "server" => {
                ["frontend", "backend", "listen", "defaults", "peers"].contains(&&*section.kind)
            }
            "frontend" | "backend" => section.kind == kind || section.kind == "listen",
            _ => section.kind == kind,
        };
        let named = parsed.config.sections.iter().filter(|section| section.name == name.as_str());
        let sections: Vec<_> = named.filter(fits).map(|s| parsed.config.lines_of(s)).collect();
        let Some(heading) = sections.first().map(|lines| &lines[0]) else { continue };
        let rest = format!("{}?{}", &text[..name.start()], &text[name.end()..]);
        let own = best_line(&rest, sections.iter().flat_map(|lines| &lines[1..]), 1);
        let inherited = || best_line(&rest, parsed.config.lines_in(&["defaults"]), 5);
        return own.or_else(inherited).or(Some(heading));
    }
    None
}

/// The first line that shares most with the message: 4 for a quoted word, 1 for its keyword.
fn best_line<'a>(
    text: &str,
    lines: impl Iterator<Item = &'a Line>,
    least: usize,
) -> Option<&'a Line> {
    // These messages name keywords that are missing, so no line with such a keyword is at fault.
    if text.starts_with("missing timeouts") || text.starts_with("Removing incomplete") {
        return None;
    }
    let quotes = regex!(r"(?:^|\W)'([^']+)'").captures_iter(text).filter_map(|found| found.get(1));
    let quoted: Vec<_> = quotes.flat_map(|q| q.as_str().split(' ')).take(32).collect();
    let quoted: Vec<_> = quoted
        .iter()
        .map(|q| q.split_once('/').filter(|_| !q.starts_with('/')).map_or(*q, |at| at.1))
        .collect();
    let said: Vec<_> = text.split([' ', '\'', ':', ',']).take(200).collect();
    let score = |line: &Line| {
        let has = |wanted: &str| {
            line.words
                .iter()
                .any(|word| word.text.split(['(', ')', ',']).any(|part| part == wanted))
        };
        let shared = quoted.iter().filter(|word| !word.is_empty() && has(word)).count();
        4 * shared + usize::from(said.contains(&line.keyword()))
    };
    let scored = lines.map(|line| (score(line), line)).filter(|&(score, _)| score >= least);
    scored.min_by_key(|&(score, _)| std::cmp::Reverse(score)).map(|(_, line)| line)
}

fn by_clue<'a>(text: &str, parsed: &'a ParsedCandidate) -> Option<&'a Line> {
    let config = &parsed.config;
    if let Some((_, keywords)) = CLUES.iter().find(|(phrase, _)| text.contains(phrase)) {
        let anywhere = |keyword: &&str| config.lines.iter().find(|l| l.keyword() == *keyword);
        let global = keywords.iter().find_map(|keyword| config.global(keyword));
        return global.or_else(|| keywords.iter().find_map(anywhere));
    }
    if text.contains("no CA file specified") {
        let lacks_ca = |line: &&Line| line.has("ssl") && !line.has("ca-file") && !line.has("none");
        return config
            .lines_in(&["peers", "ring"])
            .filter(|l| l.keyword() != "bind")
            .find(lacks_ca);
    }
    // A wrong guess would blame the wrong object, so the best line must have no tie.
    let best = best_line(text, config.lines.iter(), 4)?;
    let last = best_line(text, config.lines.iter().rev(), 4)?;
    std::ptr::eq(best, last).then_some(best)
}

/// Drops the finding's own location from the text, and maps other locations to their sources.
pub fn reword(text: &str, own: Option<&Line>, parsed: &ParsedCandidate) -> String {
    let lead = regex!(r"^(?:[Pp]arsing )?\[[^\] ]+:[0-9]+\] ?:? ?(?:parsing : )?");
    let text = if own.is_some() { lead.replace(text, "") } else { text.into() };
    let (own_file, own) = (own.map(|line| &*line.file), own.map(Place::of));
    let text =
        regex!(r"( at| \(at)? (\[[\w./-]+:[0-9]+\])").replace_all(&text, |found: &Captures| {
            let is_own = own.is_some() && named_lines(&found[2], parsed).first() == own.as_ref();
            if is_own && !found[0].contains('(') { String::new() } else { found[0].to_owned() }
        });
    let text = location().replace_all(&text, |found: &Captures| {
        read_location(found, parsed).map_or_else(|| found[0].to_owned(), |at| at.describe(parsed))
    });
    let text = regex!(r"defined at line ([0-9]+)").replace(&text, |found: &Captures| {
        let line =
            found[1].parse().ok().and_then(|number| parsed.config.line_in(own_file?, number));
        let describe = |line| format!("defined at {}", Place::of(line).describe(parsed));
        line.map_or_else(|| found[0].to_owned(), describe)
    });
    text.into_owned()
}
