//! Sorts the paths of `-f` into manifests, kustomizations and folders of config files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::args::Options;
use super::folder::Plan;
use super::kustomize;
use crate::candidate::CONFIG_FILE;
use crate::cli::Failure;
use crate::diagnose::config::Config;
use crate::source::manifests::{EXTENSIONS, list_files};

/// Enough of a file to get past its opening comments.
const SAMPLE: u64 = 64 * 1024;

#[derive(Default)]
pub struct Inputs {
    pub folders: Vec<Plan>,
    pub manifests: Vec<PathBuf>,
    pub kustomizations: Vec<PathBuf>,
    /// Says which files were found in a folder, and are not checked.
    pub caveats: Vec<String>,
}

impl Inputs {
    pub fn sort(files: &[PathBuf], args: &Options) -> Result<Self, Failure> {
        let mut inputs = Self::default();
        match files {
            [folder] if folder.is_dir() && !args.config.is_empty() => {
                let inside = |path: &PathBuf| {
                    if path.starts_with(folder) { path.clone() } else { folder.join(path) }
                };
                let configs = args.config.iter().map(inside).collect();
                inputs.folders.push(Plan { root: folder.clone(), main: None, configs });
            }
            _ if !args.config.is_empty() => {
                return Err(Failure::usage(
                    "--config names files inside one folder: give that folder alone with -f",
                ));
            }
            [folder] if args.mount_path.is_some() && folder.join(CONFIG_FILE).exists() => {
                inputs.add(&folder.join(CONFIG_FILE));
            }
            paths => paths.iter().for_each(|path| inputs.add(path)),
        }
        if args.mount_path.is_some() && inputs.folders.is_empty() {
            return Err(Failure::usage(
                "--mount-path is for a folder or a config file: in a gate, set check.mountPath",
            ));
        }
        let folders: Vec<_> = files
            .iter()
            .filter(|path| path.is_dir() && kustomize::file_at(path).is_none())
            .cloned()
            .collect();
        inputs.caveats = inputs.unchecked(&folders);
        Ok(inputs)
    }

    fn add(&mut self, path: &Path) {
        if let Some(file) = kustomize::file_at(path) {
            return self.kustomizations.push(file);
        }
        let inside = path.join(CONFIG_FILE);
        let main = match path.is_dir() {
            true => inside.symlink_metadata().is_ok().then_some(inside),
            false => is_config(path).then(|| path.to_owned()),
        };
        if let Some(main) = main {
            let root = main.parent().unwrap_or(Path::new("")).to_owned();
            self.folders.push(Plan { root, main: Some(main), configs: Vec::new() });
            return;
        }
        let has_manifests =
            !list_files(&[path.to_owned()], &EXTENSIONS).is_ok_and(|it| it.is_empty());
        let mut files =
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        let has_configs = files.any(|it| {
            has_extension(&it, &["cfg"])
                && it.is_file()
                && (!has_manifests || starts_with_a_section(&it))
        });
        match self.folders.last_mut() {
            Some(before) if has_configs => before.configs.push(path.to_owned()),
            None if has_configs && !has_manifests => {
                let configs = vec![path.to_owned()];
                self.folders.push(Plan { root: path.to_owned(), main: None, configs });
            }
            _ => {}
        }
        self.manifests.extend((has_manifests || !has_configs).then(|| path.to_owned()));
    }

    fn unchecked(&self, folders: &[PathBuf]) -> Vec<String> {
        let given = self.folders.iter().flat_map(|plan| plan.main.iter().chain(&plan.configs));
        let given: Vec<_> = given.filter_map(|path| path.canonicalize().ok()).collect();
        let is_given = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|it| {
                it.ancestors().take(2).any(|it| given.iter().any(|given| given == it))
            })
        };
        let configs = list_files(folders, &["cfg", "conf"]).unwrap_or_default().into_iter();
        let configs = configs.filter(|path| !is_given(path) && starts_with_a_section(path));
        let of_configs: Vec<_> =
            folders.iter().filter(|it| !self.manifests.contains(it)).cloned().collect();
        let is_ours = |path: &PathBuf| {
            let text = sample(path);
            (text.contains("apiVersion") && text.contains("haproxy"))
                && !self.manifests.iter().any(|given| path.starts_with(given))
        };
        let manifests =
            list_files(&of_configs, &EXTENSIONS).unwrap_or_default().into_iter().filter(is_ours);
        let configs = configs.map(|it| {
            format!(
                "{} is not checked: if HAProxy reads it, name it with --config or -f",
                it.display()
            )
        });
        configs
            .chain(manifests.map(|it| format!("{} is not checked: name it with -f", it.display())))
            .collect()
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// A pipe can be read only once, so it is taken for manifests.
fn is_config(path: &Path) -> bool {
    has_extension(path, &["cfg"])
        || (path.is_file()
            && !has_extension(path, &EXTENSIONS)
            && (has_extension(path, &["conf"]) || starts_with_a_section(path)))
}

fn starts_with_a_section(path: &Path) -> bool {
    let config = Config::parse(&sample(path));
    let first = config.lines.iter().find(|line| !line.keyword().starts_with('.'));
    first.is_some_and(|line| config.section_of(line).is_some())
}

fn sample(path: &Path) -> String {
    let mut bytes = Vec::new();
    // If the file can't be read, the reader that gets it says so.
    let _ = File::open(path).and_then(|file| file.take(SAMPLE).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
