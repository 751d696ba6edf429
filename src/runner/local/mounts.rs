//! Writes the files that a check Pod would mount to a temporary folder.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use regex::bytes::{Captures, Regex};
use tempfile::TempDir;

use crate::candidate::{CANDIDATE_SECRET, CONFIG_DIR, Candidate, Content, EnvValue};
use crate::check::{Command, SUPPORT_DIR};
use crate::diagnose::config::Environment;
use crate::diagnose::mounted_files;

type Files = Vec<(String, Content)>;

pub struct Mounts {
    root: TempDir,
    pub list: Vec<Mount>,
    /// Finds the mounts' paths in a text.
    paths: Regex,
}

pub struct Mount {
    pub in_pod: String,
    pub on_host: String,
    pub is_writable: bool,
}

impl Mounts {
    /// A local program can't mount anything, so `relocate` rewrites the paths inside the files.
    pub fn new(candidate: &Candidate, commands: &[Command], relocate: bool) -> io::Result<Self> {
        let support = commands.iter().flat_map(|command| &command.support);
        let support = support.map(|&(name, text)| (name.to_owned(), text.into()));
        let mut volumes: Vec<(&str, bool, Files)> = vec![
            (CONFIG_DIR, false, config_files(candidate)),
            (SUPPORT_DIR, false, support.collect()),
        ];
        // A workload may mount the runtime Secret a second time.
        let mut setting = candidate.setting().clone();
        let as_key = |(name, content): (&String, &Content)| {
            (format!("Secret/{CANDIDATE_SECRET}/{name}"), content.clone())
        };
        setting.mounted.extend(candidate.bundle().files().iter().map(as_key));
        let mounts = candidate.setting().pod.volume_mounts.iter();
        for mount in mounts.filter(|mount| mount.mount_path != CONFIG_DIR) {
            let files = mounted_files(&setting, mount);
            let files: Vec<_> = files.map(|file| (file.path, file.content.clone())).collect();
            volumes.push((mount.mount_path.trim_end_matches('/'), files.is_empty(), files));
        }
        volumes.retain(|(path, ..)| path.starts_with('/'));

        let root = private_folder()?;
        let mount = |(index, &(path, is_writable, _)): (usize, &(&str, bool, _))| {
            let on_host = format!("{}/{index}", root.path().display());
            Mount { in_pod: path.to_owned(), on_host, is_writable }
        };
        let list: Vec<_> = volumes.iter().enumerate().map(mount).collect();
        let mut paths: Vec<_> = list.iter().map(|mount| regex::escape(&mount.in_pod)).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        let paths = format!(r"(?-u)(^|[^\w./-])({})([^\w.-]|$)", paths.join("|"));
        let mounts = Self { root, list, paths: Regex::new(&paths).map_err(io::Error::other)? };
        for (mount, (.., files)) in mounts.list.iter().zip(&volumes) {
            mounts.fill(mount, files, relocate)?;
        }
        fs::create_dir(mounts.empty_folder())?;
        Ok(mounts)
    }

    fn fill(&self, mount: &Mount, files: &[(String, Content)], relocate: bool) -> io::Result<()> {
        // The image's user needs access, whatever our umask. The top folder's mode keeps others out.
        let open = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
        let top = Path::new(&mount.on_host);
        if files.iter().all(|(name, _)| !name.is_empty()) {
            fs::create_dir(top)?;
            open(top, if mount.is_writable { 0o777 } else { 0o755 })?;
        }
        for (name, content) in files {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("{name:?} leads out of its volume")));
            }
            let path = if name.is_empty() { top.to_owned() } else { top.join(name) };
            for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
                fs::create_dir_all(folder)?;
                open(folder, 0o755)?;
            }
            // An error page is not rewritten, because its Content-Length would then be wrong.
            match relocate && !content.bytes().starts_with(b"HTTP/") {
                true => fs::write(&path, self.relocate(content.bytes()))?,
                false => fs::write(&path, content.bytes())?,
            }
            open(&path, 0o644)?;
        }
        Ok(())
    }

    pub fn relocate(&self, text: &[u8]) -> Vec<u8> {
        let moved = |found: &Captures| {
            let mount = self.list.iter().find(|mount| mount.in_pod.as_bytes() == &found[2]);
            [&found[1], mount.map_or(&found[2], |mount| mount.on_host.as_bytes()), &found[3]]
                .concat()
        };
        self.paths.replace_all(text, moved).into_owned()
    }

    /// Undoes [`Self::relocate`] in HAProxy's output.
    pub fn restore(&self, text: String) -> String {
        self.list.iter().rev().fold(text, |text, mount| text.replace(&mount.on_host, &mount.in_pod))
    }

    /// A working directory in which, as in a pod, a relative path finds none of the files.
    pub fn empty_folder(&self) -> PathBuf {
        self.own_file("work")
    }

    /// A path that is in no mount.
    pub fn own_file(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }
}

/// The files that a workload projects into the config directory, overlaid with the candidate's.
fn config_files(candidate: &Candidate) -> Files {
    let setting = candidate.setting();
    let mounts = setting.pod.volume_mounts.iter().filter(|mount| mount.mount_path == CONFIG_DIR);
    let beside = mounts.flat_map(|mount| mounted_files(setting, mount));
    let mut files: BTreeMap<_, _> = beside.map(|file| (file.path, file.content.clone())).collect();
    files.extend(candidate.bundle().files().clone());
    files.into_iter().collect()
}

fn private_folder() -> io::Result<TempDir> {
    // The path goes into configs unquoted.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    let usual = std::path::absolute(std::env::temp_dir())?;
    let parent = if usual.to_string_lossy().chars().all(is_plain) { usual } else { "/tmp".into() };
    // Under /tmp the bundle's path is as long as in a pod, so HAProxy's column numbers hold.
    let mut builder = tempfile::Builder::new();
    builder.prefix("preflight").rand_bytes(6).permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(parent)
}

/// The variables, with a stand-in for what only a Pod knows.
pub fn variables(candidate: &Candidate) -> BTreeMap<String, String> {
    let stand_in = |(name, value): (&String, &EnvValue)| {
        let EnvValue::FromPod(source) = value else { return (name.clone(), value.clone()) };
        let stand_in = match &source.field_ref {
            Some(field) if field.field_path.contains("IP") => "127.0.0.1",
            Some(_) => "preflight",
            None => "1",
        };
        (name.clone(), EnvValue::Secret(stand_in.into()))
    };
    let env = Environment::given(&candidate.setting().env.iter().map(stand_in).collect());
    env.iter().filter_map(|(name, value)| Some((name.clone(), value.text()?.to_owned()))).collect()
}
