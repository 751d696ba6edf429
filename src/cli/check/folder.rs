//! A folder with configs, as the files that a pod mounts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::api::{Culprit, Kind};
use crate::candidate::{Bundle, CONFIG_FILE, Content, Origin, SIZE_LIMIT, SourceMap, absolute};
use crate::cli::Failure;

/// Far more than a Secret holds, and far less than a home folder.
const READ_LIMIT: u64 = 64 * SIZE_LIMIT as u64;
/// Symbolic links can form a loop.
const DEPTH_LIMIT: usize = 6;

/// What to read for one check.
pub struct Plan {
    /// The folder that is mounted.
    pub root: PathBuf,
    /// The first config, which is checked as haproxy.cfg whatever its name.
    pub main: Option<PathBuf>,
    /// The other files and folders that HAProxy gets with `-f`.
    pub configs: Vec<PathBuf>,
}

impl Plan {
    /// For an haproxy.cfg in the same folder as this file.
    pub fn beside(file: &Path) -> Option<Self> {
        let main = Some(file.with_file_name(CONFIG_FILE)).filter(|it| it.is_file())?;
        Some(Self { root: file.parent()?.to_owned(), main: Some(main), configs: Vec::new() })
    }
}

pub struct Folder {
    pub bundle: Bundle,
    /// Each `-f`, as a path below the mounted folder.
    pub configs: Vec<String>,
    /// Where each file of the bundle is.
    pub paths: BTreeMap<String, PathBuf>,
}

pub fn read(Plan { root, main, configs }: &Plan, mount_path: &str) -> Result<Folder, Failure> {
    let mut reader = Reader { mount_path, ..Reader::default() };
    let mut names = Vec::new();
    if let Some(main) = main {
        reader.add_config(CONFIG_FILE.to_owned(), main)?;
        names.push(CONFIG_FILE.to_owned());
    }
    let real_root = Path::new(".").join(root).canonicalize().map_err(|it| unreadable(root, it))?;
    for path in configs {
        let real = path.canonicalize().map_err(|cause| unreadable(path, cause))?;
        // A folder from elsewhere is checked as if it lay inside the mounted one.
        let below =
            path.strip_prefix(root).ok().filter(|it| it.is_relative() && !it.starts_with(".."));
        let name = match below.or(real.strip_prefix(&real_root).ok()) {
            Some(below) => absolute("/", &below.to_string_lossy())[1..].to_owned(),
            None => {
                let mut name = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
                while names.contains(&name) || root.join(&name).exists() {
                    name.push('_');
                }
                name
            }
        };
        if path.is_dir() {
            let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
            for own in
                entries(path)?.iter().filter(|it| it.ends_with(".cfg") && !it.starts_with('.'))
            {
                reader.add_config(format!("{prefix}{own}"), &path.join(own))?;
            }
            reader.add_folder(path, &prefix)?;
        } else {
            reader.add_config(name.clone(), path)?;
        }
        names.push(name);
    }
    reader.add_folder(root, "")?;

    // Redaction hides any file without an origin, so give one to all but private keys.
    let mut map = SourceMap::default();
    for (name, content) in &reader.files {
        let is_secret = !reader.configs.contains(name) && content.text().contains("PRIVATE KEY");
        map.set(name, (!is_secret).then_some((1, Origin::rendered(owner()))));
    }
    Ok(Folder {
        bundle: Bundle::from_secret(reader.files, map),
        configs: names,
        paths: reader.paths,
    })
}

/// A placeholder origin for a folder's files, which come from no object. It is never printed.
pub fn owner() -> Culprit {
    Culprit::new(Kind::ConfigGate, "folder")
}

#[derive(Default)]
struct Reader<'a> {
    mount_path: &'a str,
    configs: Vec<String>,
    files: BTreeMap<String, Content>,
    paths: BTreeMap<String, PathBuf>,
    total: u64,
}

impl Reader<'_> {
    fn add_config(&mut self, name: String, path: &Path) -> Result<(), Failure> {
        self.add(name.clone(), path)?;
        let text = self.files[&name].bytes();
        if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") || text.contains(&0) {
            return Err(unreadable(path, "it is UTF-16 or binary; HAProxy needs UTF-8"));
        }
        self.configs.push(name);
        Ok(())
    }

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
        let mut names = entries(folder)?;
        // Files first, since they may name the folders.
        names.sort_by_key(|name| (folder.join(name).is_dir(), name.clone()));
        for own in names {
            let (path, name) = (folder.join(&own), format!("{prefix}{own}"));
            let is_hidden = own.starts_with('.');
            let is_small = path.metadata().is_ok_and(|file| file.len() <= SIZE_LIMIT as u64);
            if path.is_dir() {
                let is_wanted = self.mentions(&format!("{own}/"))
                    || self.mentions(&format!("{}/{name}", self.mount_path))
                    || self.takes_as_folder(&own);
                if !is_hidden && is_wanted && name.matches('/').count() < DEPTH_LIMIT {
                    self.add_folder(&path, &format!("{name}/"))?;
                }
            } else if self.files.contains_key(&name) || !path.is_file() {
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

    /// Whether a keyword that takes a folder names it with no slash after it, as in `crt certs`.
    fn takes_as_folder(&self, name: &str) -> bool {
        let pattern =
            format!(r#"(crt|-base|-path|-file|origin)\s+["']?(\S*/)?{}\b"#, regex::escape(name));
        let pattern = Regex::new(&pattern);
        pattern.is_ok_and(|it| self.files.values().any(|content| it.is_match(&content.text())))
    }
}

fn entries(folder: &Path) -> Result<Vec<String>, Failure> {
    let listed = fs::read_dir(Path::new(".").join(folder)).map_err(|it| unreadable(folder, it))?;
    Ok(listed.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("{}: {cause}", path.display()))
}
