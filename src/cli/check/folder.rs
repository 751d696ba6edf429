//! A folder with an haproxy.cfg, as the files under /usr/local/etc/haproxy.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::api::{Culprit, Kind};
use crate::candidate::{Bundle, CONFIG_DIR, CONFIG_FILE, Content, Origin, SIZE_LIMIT, SourceMap};
use crate::cli::Failure;

/// Far more than a Secret holds, and far less than a home folder.
const READ_LIMIT: u64 = 64 * SIZE_LIMIT as u64;
/// Symbolic links can form a loop.
const DEPTH_LIMIT: usize = 6;

pub struct Folder {
    pub bundle: Bundle,
    /// Where each file of the bundle is.
    pub paths: BTreeMap<String, PathBuf>,
}

/// Returns a folder's haproxy.cfg, or the path itself if it is a `.cfg` file.
pub fn config_at(path: &Path) -> Option<PathBuf> {
    let is_config =
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cfg")) && !path.is_dir();
    let inside = path.join(CONFIG_FILE);
    if is_config {
        Some(path.to_owned())
    } else {
        inside.symlink_metadata().is_ok().then_some(inside)
    }
}

pub fn read(config: &Path) -> Result<Folder, Failure> {
    let mut reader = Reader::default();
    reader.add(CONFIG_FILE.to_owned(), config)?;
    let text = reader.files[CONFIG_FILE].bytes();
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") || text.contains(&0) {
        return Err(unreadable(config, "it is UTF-16 or binary; HAProxy needs UTF-8"));
    }
    reader.add_folder(config.parent().unwrap_or(Path::new("")), "")?;

    // Redaction hides any file without an origin, so give one to all but private keys.
    let mut map = SourceMap::default();
    for (name, content) in &reader.files {
        let is_secret = name != CONFIG_FILE && content.text().contains("PRIVATE KEY");
        map.set(name, (!is_secret).then_some((1, Origin::rendered(owner()))));
    }
    Ok(Folder { bundle: Bundle::from_secret(reader.files, map), paths: reader.paths })
}

/// A placeholder origin for a folder's files, which come from no object. It is never printed.
pub fn owner() -> Culprit {
    Culprit::new(Kind::ConfigGate, "folder")
}

#[derive(Default)]
struct Reader {
    files: BTreeMap<String, Content>,
    paths: BTreeMap<String, PathBuf>,
    total: u64,
}

impl Reader {
    fn add(&mut self, name: String, path: &Path) -> Result<(), Failure> {
        self.total += path.metadata().map_err(|cause| unreadable(path, cause))?.len();
        if self.total > READ_LIMIT {
            return Err(unreadable(path, format!("with it the files pass {READ_LIMIT} bytes")));
        }
        let bytes = fs::read(path).map_err(|cause| unreadable(path, cause))?;
        self.files.insert(name.clone(), bytes.into());
        self.paths.insert(name, path.to_owned());
        Ok(())
    }

    /// Reads the files that another file mentions, and any others that are small, readable and
    /// not hidden. Enters a subfolder only if a file mentions it.
    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<(), Failure> {
        let listed =
            fs::read_dir(Path::new(".").join(folder)).map_err(|cause| unreadable(folder, cause))?;
        let mut names: Vec<_> =
            listed.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        // Files first, since they may name the folders.
        names.sort_by_key(|name| (folder.join(name).is_dir(), name.clone()));
        for own in names {
            let (path, name) = (folder.join(&own), format!("{prefix}{own}"));
            let is_hidden = own.starts_with('.');
            let is_small = path.metadata().is_ok_and(|file| file.len() <= SIZE_LIMIT as u64);
            if path.is_dir() {
                let is_wanted = self.mentions(&format!("{own}/"))
                    || self.mentions(&format!("{CONFIG_DIR}/{name}"));
                if !is_hidden && is_wanted && name.matches('/').count() < DEPTH_LIMIT {
                    self.add_folder(&path, &format!("{name}/"))?;
                }
            } else if name == CONFIG_FILE || !path.is_file() {
                continue;
            } else if !is_hidden && is_small && fs::File::open(&path).is_ok()
                || self.mentions(&format!("/{own}"))
            {
                self.add(name, &path)?;
            }
        }
        Ok(())
    }

    fn mentions(&self, text: &str) -> bool {
        self.files.values().any(|content| content.text().contains(text))
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("{}: {cause}", path.display()))
}
