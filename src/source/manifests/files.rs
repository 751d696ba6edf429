//! Lists the files below the given paths, and reads each as text.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, Fault};
use super::limits::Budget;

pub const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Lists each file once, however many paths or links lead to it. `-` stays as it is.
pub fn list(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    paths.iter().try_for_each(|path| add(path, extensions, &mut files, &mut seen)).map(|()| files)
}

fn add(
    path: &Path,
    extensions: &[&str],
    files: &mut Vec<PathBuf>,
    seen: &mut HashSet<PathBuf>,
) -> Result<(), Error> {
    // A pipe such as `<(helm template)` has no canonical path.
    if !is_stdin(path) && !seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
        return Ok(());
    }
    if is_stdin(path) || !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    let entries = fs::read_dir(path).and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| unreadable(path, cause))?;
    entries.sort();
    entries
        .iter()
        .filter(|entry| is_wanted(entry, extensions))
        .try_for_each(|entry| add(entry, extensions, files, seen))
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn is_wanted(entry: &Path, extensions: &[&str]) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = entry.extension().unwrap_or_default();
    let is_listed = extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
    // Opening a named pipe would block. A dangling link is kept, to be reported.
    !is_hidden && (entry.is_dir() || (is_listed && (entry.is_file() || !entry.exists())))
}

/// Reads any text file, with the encodings and the size limit of a manifest.
pub fn read_text(path: &Path) -> Result<String, Error> {
    read(path, std::io::empty(), &mut Budget::default())
}

pub fn read(path: &Path, stdin: impl Read, budget: &mut Budget) -> Result<String, Error> {
    let limit = budget.bytes_left() as u64 + 1;
    let mut bytes = Vec::new();
    let read = match is_stdin(path) {
        true => stdin.take(limit).read_to_end(&mut bytes),
        false => File::open(path).and_then(|it| it.take(limit).read_to_end(&mut bytes)),
    };
    let length = read.map_err(|cause| unreadable(path, cause))?;
    budget.read(length).map_err(|cause| unreadable(path, cause))?;
    decode(&bytes).map_err(|fault| fault.in_file(&name_of(path)))
}

/// Reads UTF-8, or UTF-16 with a byte order mark, which Windows PowerShell writes.
fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |c: char| text.split_once(c).map(|(before, _)| line_after(before));
    if is_malformed {
        let problem = format!("the text is not {}; save the file as UTF-8", encoding.name());
        return Err(Fault::new(line_of(char::REPLACEMENT_CHARACTER).unwrap_or(1), problem));
    }
    // The parser would take a NUL for the end of the file.
    if let Some(line) = line_of('\0') {
        let problem =
            "the text holds a NUL; is the file binary, or UTF-16 without a byte order mark?";
        return Err(Fault::new(line, problem));
    }
    // Files that were joined with `cat` have byte order marks in the middle.
    Ok(text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).collect())
}

/// The number of the line on which `text` ends.
pub fn line_after(text: &str) -> u32 {
    1 + text.matches('\n').count() as u32
}

pub fn name_of(path: &Path) -> Arc<str> {
    if is_stdin(path) { "<stdin>".into() } else { path.to_string_lossy().into() }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Unreadable { file: name_of(path), cause: cause.to_string() }
}
