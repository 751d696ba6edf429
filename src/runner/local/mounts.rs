//! Writes the files that a check Pod would mount to a temporary folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use regex::bytes::{Captures, Regex};
use tempfile::TempDir;

use crate::candidate::{Candidate, Content, EnvValue, absolute, pod_files};
use crate::check::{Command, SUPPORT_DIR};
use crate::diagnose::config::Environment;
use crate::diagnose::with_aliases_applied;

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
        let files = pod_files(candidate.bundle(), candidate.setting());
        let has_aliases = relocate && candidate.setting().pod.host_aliases.is_some();
        let edited = if has_aliases { with_aliases_applied(candidate) } else { BTreeMap::new() };
        let volume = |(path, is_writable): (String, bool)| {
            let below = files.iter().filter_map(|(at, file)| {
                Some((
                    Path::new(at).strip_prefix(&path).ok()?.to_str()?.to_owned(),
                    edited.get(at).unwrap_or(file.content).clone(),
                ))
            });
            let below: Files = below.collect();
            (path, is_writable, below)
        };
        let mut volumes: Vec<_> =
            mount_points(candidate, relocate).into_iter().map(volume).collect();
        volumes.push((SUPPORT_DIR.to_owned(), false, support.collect()));

        let root = private_folder()?;
        let mount = |(index, (path, is_writable, _)): (usize, &(String, bool, _))| {
            let on_host = format!("{}/{index}", root.path().display());
            Mount { in_pod: path.clone(), on_host, is_writable: *is_writable }
        };
        let list: Vec<_> = volumes.iter().enumerate().map(mount).collect();
        let mut paths: Vec<_> = list.iter().map(|mount| regex::escape(&mount.in_pod)).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        let paths = format!(r"(?-u)(^|[^\w./-])({})([^\w.-]|$)", paths.join("|"));
        let mounts = Self { root, list, paths: Regex::new(&paths).map_err(io::Error::other)? };
        for (mount, (.., files)) in mounts.list.iter().zip(&volumes) {
            mounts.fill(mount, files, relocate)?;
            // An engine can't create a mount point inside a read-only volume.
            for inner in mounts.list.iter().filter(|inner| inner.is_writable) {
                if let Ok(below) = Path::new(&inner.in_pod).strip_prefix(&mount.in_pod) {
                    fs::create_dir_all(Path::new(&mount.on_host).join(below))?;
                }
            }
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

/// Each path at which something is mounted, and whether it is writable. For a local program, the
/// folder of each config file also counts as one mount. It takes in the mounts below it, so that
/// HAProxy finds their files beside the config.
fn mount_points(candidate: &Candidate, relocate: bool) -> Vec<(String, bool)> {
    let setting = candidate.setting();
    let mounts = setting.pod.volume_mounts.iter().map(|mount| &mount.mount_path);
    let mut points: Vec<_> = setting
        .mount_path
        .iter()
        .chain(mounts)
        .map(|it| (it.clone(), !setting.supplies(it)))
        .collect();
    if relocate {
        let files = pod_files(candidate.bundle(), setting);
        let folders =
            setting.config_files.iter().filter_map(|path| match files.contains_key(path) {
                true => Some(absolute(path, "..")),
                false => {
                    files.keys().any(|file| Path::new(file).starts_with(path)).then(|| path.clone())
                }
            });
        // A folder such as /etc has files that the local program needs.
        points.extend(folders.filter(|it| it.matches('/').count() > 1).map(|it| (it, false)));
    }
    let all = points.clone();
    let is_inside_another = |path: &String| {
        all.iter().any(|(other, is_writable)| {
            !is_writable && other != path && Path::new(path).starts_with(other)
        })
    };
    let mut seen = BTreeSet::new();
    points.retain(|(path, is_writable)| {
        seen.insert(path.clone()) && (*is_writable || !is_inside_another(path))
    });
    points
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
    // In a pod, the container runtime sets this one.
    let hostname = candidate.setting().pod.hostname.clone().unwrap_or("preflight".to_owned());
    [("HOSTNAME".to_owned(), hostname)].into_iter().chain(env.known()).collect()
}
