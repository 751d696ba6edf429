//! Lists the files below the given paths, and reads each as text.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, Fault};
use super::limits::Budget;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub enum Source {
    Stdin,
    File(PathBuf),
}

/// Each file once, however many paths or links lead to it.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let mut listing = Listing::default();
    for path in paths {
        if path.as_os_str() == "-" {
            listing.sources.push(Source::Stdin);
        } else {
            listing.add(path)?;
        }
    }
    Ok(listing.sources)
}

#[derive(Default)]
struct Listing {
    sources: Vec<Source>,
    seen: HashSet<PathBuf>,
}

impl Listing {
    fn add(&mut self, path: &Path) -> Result<(), Error> {
        // A pipe such as `<(helm template)` has no canonical path.
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        if !path.is_dir() {
            self.sources.push(Source::File(path.to_owned()));
            return Ok(());
        }
        let entries = fs::read_dir(path).and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
        let mut entries: Vec<PathBuf> =
            entries.map_err(|cause| unreadable(name_of(path), cause))?;
        entries.sort();
        entries.iter().filter(|entry| is_wanted(entry)).try_for_each(|entry| self.add(entry))
    }
}

fn is_wanted(entry: &Path) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = entry.extension().unwrap_or_default();
    let is_manifest = EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    // Opening a named pipe would block. A dangling link is kept, to be reported.
    !is_hidden && (entry.is_dir() || (is_manifest && (entry.is_file() || !entry.exists())))
}

impl Source {
    pub fn name(&self) -> Arc<str> {
        match self {
            Self::Stdin => "<stdin>".into(),
            Self::File(path) => name_of(path),
        }
    }

    pub fn read(&self, stdin: impl Read, budget: &mut Budget) -> Result<String, Error> {
        let limit = budget.bytes_left() as u64 + 1;
        let mut bytes = Vec::new();
        let read = match self {
            Self::Stdin => stdin.take(limit).read_to_end(&mut bytes),
            Self::File(path) => {
                File::open(path).and_then(|it| it.take(limit).read_to_end(&mut bytes))
            }
        };
        let length = read.map_err(|cause| unreadable(self.name(), cause))?;
        budget.read(length).map_err(|cause| unreadable(self.name(), cause))?;
        decode(bytes).map_err(|fault| fault.in_file(&self.name()))
    }
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows PowerShell redirects.
fn decode(bytes: Vec<u8>) -> Result<String, Fault> {
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            Fault::new(line_after(valid), "the text is not UTF-8; save the file as UTF-8")
        })?,
    };
    // The parser would take a NUL for the end of the file.
    if let Some(position) = text.find('\0') {
        let problem =
            "the text holds a NUL; is the file binary, or UTF-16 without a byte order mark?";
        return Err(Fault::new(line_after(&text.as_bytes()[..position]), problem));
    }
    if !text.contains('\u{feff}') {
        return Ok(text);
    }
    // Files that were joined with `cat` have byte order marks in the middle.
    Ok(text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).collect())
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Fault> {
    let broken = |text: &str| Fault::new(line_after(text.as_bytes()), "the text is not UTF-16");
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::new();
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| broken(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(broken(&text)) }
}

pub fn line_after(bytes: &[u8]) -> u32 {
    bytes.iter().fold(1, |line, byte| line + u32::from(*byte == b'\n'))
}

fn name_of(path: &Path) -> Arc<str> {
    path.to_string_lossy().into()
}

fn unreadable(file: Arc<str>, cause: impl Display) -> Error {
    Error::Unreadable { file, cause: cause.to_string() }
}
