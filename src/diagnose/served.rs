//! The certificates that a config presents, and the other TLS files that it names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::config::Line;
use super::parsed::{File, ParsedCandidate};
use super::pem::{self, Block, Certificate};
use crate::candidate::{Bundle, DEFAULT_IMAGE, Setting};

/// A certificate with less time left is near its end. Renewal is usually due at 30 days.
pub const NEAR_END: SignedDuration = SignedDuration::from_hours(14 * 24);
/// The most uses of certificates that we look at. A crt-list that many binds share counts once for
/// each bind.
const LOAD_LIMIT: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub file: String,
    pub subject: String,
    pub not_after: Timestamp,
}

/// One use of a certificate's file.
pub struct Loaded<'a> {
    pub file: File<'a>,
    /// The leaf comes first. It is never empty.
    pub chain: Rc<[Certificate]>,
    pub key: Option<File<'a>>,
    /// The line of the config that leads to it.
    pub user: &'a Line,
    /// The SNI filters of its entry in a crt-list.
    filters: Vec<String>,
}

/// The paths of a certificate and of its key.
type Paths = (String, Option<String>);

/// The leaf certificate of each file that the config presents.
pub fn certificates(bundle: &Bundle) -> Vec<Served> {
    certificates_in(bundle, &Setting::new(DEFAULT_IMAGE))
}

pub(crate) fn certificates_in(bundle: &Bundle, setting: &Setting) -> Vec<Served> {
    let parsed = ParsedCandidate::new(bundle, setting);
    let mut files: BTreeMap<_, _> =
        loaded(&parsed).into_iter().map(|it| (it.file.name, it.chain)).collect();
    let mut paths = parsed.config.lines.iter().flat_map(|line| line.values("crt"));
    if paths.any(|path| !path.variables.is_empty()) {
        // Without the variables, any file with a key may be meant.
        let with_keys = bundle.files().iter().filter(|it| it.1.text().contains("PRIVATE KEY"));
        files.extend(
            with_keys.map(|(name, it)| (name.clone(), pem::certificates(&it.text()).into())),
        );
    }
    let leaf = |(file, chain): (String, Rc<[Certificate]>)| {
        let leaf = chain.first()?;
        Some(Served { file, subject: leaf.subject.clone(), not_after: leaf.not_after })
    };
    files.into_iter().filter_map(leaf).collect()
}

impl Loaded<'_> {
    pub fn leaf(&self) -> &Certificate {
        &self.chain[0]
    }

    pub fn faces_clients(&self) -> bool {
        !self.user.keyword().contains("server")
    }

    /// Whether a client can get it. A certificate of a `crt-store` is served only where a bind
    /// names it.
    pub fn is_offered(&self) -> bool {
        matches!(self.user.keyword(), "bind" | "ssl-f-use")
    }

    /// The names for which HAProxy picks it.
    pub fn names(&self) -> BTreeSet<&str> {
        match self.filters.is_empty() {
            true => self.leaf().names.iter().map(String::as_str).collect(),
            false => {
                self.filters.iter().map(String::as_str).filter(|it| !it.starts_with('!')).collect()
            }
        }
    }
}

/// Each use of a certificate, in the order in which HAProxy loads them. If two on one bind have the
/// same name, HAProxy serves the first.
pub fn loaded<'a>(parsed: &'a ParsedCandidate) -> Vec<Loaded<'a>> {
    let (mut all, mut chains) = (Vec::new(), HashMap::<_, Rc<[_]>>::new());
    let mut aliases: HashMap<String, Paths> = HashMap::new();
    // Of a section's `ssl-f-use` lines, HAProxy loads the last first.
    let (late, early): (Vec<_>, Vec<_>) =
        parsed.config.lines.iter().partition(|it| it.keyword() == "ssl-f-use");
    for user in early.into_iter().chain(late.into_iter().rev()) {
        for (path, entry) in
            uses_in(user, parsed).into_iter().take(LOAD_LIMIT.saturating_sub(all.len()))
        {
            let options = entry.as_ref().map_or(user, |(options, _)| options);
            let option = |name| parsed.env.expand(options.values(name).next()?);
            let own_paths = || {
                let key = option("key").map(|key| from_base("key-base", &key, user, parsed));
                (from_base("crt-base", &path, user, parsed), key)
            };
            let paths = aliases.get(&path).cloned().unwrap_or_else(own_paths);
            if let Some(store) = parsed.config.section_of(user).filter(|it| it.kind == "crt-store")
            {
                let name = option("alias").unwrap_or(path);
                aliases.insert(format!("@{}/{name}", store.name), paths.clone());
                aliases.extend(store.name.is_empty().then(|| (name, paths.clone())));
            }
            // In a directory, HAProxy does not load these files as certificates.
            let is_extra = |file: &File| regex!(r"\.(key|issuer|ocsp|sctl)$").is_match(&file.name);
            for file in parsed.files_at(&paths.0).into_iter().filter(|file| !is_extra(file)) {
                let parse = || pem::certificates(&file.content.text()).into();
                let chain = chains.entry(file.name.clone()).or_insert_with(parse).clone();
                let key = key_of(&file, paths.1.as_deref(), parsed);
                let filters = entry.iter().flat_map(|(_, filters)| filters.clone()).collect();
                all.extend((!chain.is_empty()).then_some(Loaded {
                    file,
                    chain,
                    key,
                    user,
                    filters,
                }));
            }
        }
    }
    all
}

/// Each file once, with its first use.
pub fn each_file<'l, 'a>(loaded: &'l [Loaded<'a>]) -> impl Iterator<Item = &'l Loaded<'a>> {
    BTreeMap::from_iter(loaded.iter().rev().map(|it| (&it.file.name, it))).into_values()
}

/// A line of a crt-list: its options, and its SNI filters.
type Entry = (Line, Vec<String>);

fn uses_in(line: &Line, parsed: &ParsedCandidate) -> Vec<(String, Option<Entry>)> {
    let mut uses = Vec::new();
    for pair in line.words.windows(2) {
        match pair[0].text.as_str() {
            "crt" | "default-crt" => {
                uses.extend(parsed.env.expand(&pair[1]).map(|path| (path, None)))
            }
            "crt-list" => {
                let list = parsed.file_of(&pair[1]);
                let entries = list.iter().flat_map(crt_list);
                uses.extend(entries.map(|(_, path, entry)| (path, Some(entry))));
            }
            _ => {}
        }
    }
    uses
}

/// Each entry with its line number and its certificate's path.
pub fn crt_list(list: &File) -> Vec<(u32, String, Entry)> {
    let parse = |(number, text): (u32, String)| {
        let found = regex!(r"^([^\s\[]+)\s*(?:\[(.*)\])?(.*)$").captures(&text)?;
        let options = Line::parse(number, found.get(2).map_or("", |it| it.as_str()));
        let filters = found[3].split_whitespace().map(str::to_lowercase).collect();
        Some((number, found[1].to_owned(), (options, filters)))
    };
    list.entries().into_iter().filter_map(parse).collect()
}

/// A relative path starts where a `crt-store` says, or else where `global` does.
pub fn from_base(keyword: &str, path: &str, user: &Line, parsed: &ParsedCandidate) -> String {
    if path.starts_with('/') {
        return path.to_owned();
    }
    let store = parsed.config.section_of(user).filter(|section| section.kind == "crt-store");
    let own =
        store.and_then(|it| parsed.config.lines_of(it).iter().find(|it| it.keyword() == keyword));
    let base = own.or_else(|| parsed.config.global(keyword));
    let base = base.and_then(|line| parsed.env.expand(line.words.get(1)?));
    base.map_or(path.to_owned(), |base| format!("{base}/{path}"))
}

fn key_of<'a>(
    file: &File<'a>,
    given: Option<&str>,
    parsed: &'a ParsedCandidate,
) -> Option<File<'a>> {
    match given {
        Some(path) => parsed.file(path),
        None if pem::blocks(&file.content.text()).iter().any(Block::is_key) => Some(file.clone()),
        None => key_beside(file, parsed),
    }
}

/// The file in which HAProxy looks for a key that the certificate's own file lacks.
pub fn key_beside<'a>(file: &File, parsed: &'a ParsedCandidate) -> Option<File<'a>> {
    let drops_extension = parsed.config.global("ssl-load-extra-del-ext").is_some();
    let stem = file.name.strip_suffix(".crt").filter(|_| drops_extension).unwrap_or(&file.name);
    parsed.named(&format!("{stem}.key"))
}

/// The files of `ca-file` or `crl-file`, in the config and its crt-lists, each with the config's
/// first line that leads to it.
pub fn named_by<'a>(option: &str, parsed: &'a ParsedCandidate) -> Vec<(File<'a>, &'a Line)> {
    let mut found = BTreeMap::new();
    for line in &parsed.config.lines {
        let entries = uses_in(line, parsed);
        let lines = entries.iter().flat_map(|(_, entry)| entry).map(|it| &it.0).chain([line]);
        for path in lines.flat_map(|it| it.values(option)).filter_map(|it| parsed.env.expand(it)) {
            for file in parsed.files_at(&from_base("ca-base", &path, line, parsed)) {
                found.entry(file.name.clone()).or_insert((file, line));
            }
        }
    }
    found.into_values().collect()
}
