//! What the tests of `check` share: real HAProxy programs, the binary, and their inputs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use haproxy_preflight::api::{Culprit, Kind};
use haproxy_preflight::candidate::{Bundle, Candidate, Origin, Setting};
use haproxy_preflight::check::Outcome;
use haproxy_preflight::runner::local::{Runner, find_program};
use serde_json::Value;
use tempfile::TempDir;

/// Seven sound lines that end inside `frontend web`, then `extra`, in which `@/` is the config's folder.
pub fn config(extra: &str) -> String {
    let defaults =
        "defaults\n mode http\n timeout connect 5s\n timeout client 5s\n timeout server 5s";
    let extra = extra.replace("@/", "/usr/local/etc/haproxy/");
    format!("{defaults}\nfrontend web\n bind :8080\n{extra}\n")
}

/// Gives the text with the left side of each `«left|right»`, and with the right side.
pub fn both(text: &str) -> [String; 2] {
    let choice = regex::Regex::new(r"(?s)«((?:\|\||[^|])*)\|([^»]*)»").unwrap();
    ["$1", "$2"].map(|side| choice.replace_all(text, side).into_owned())
}

/// Reports a skipped test. It writes to the stream itself, because the harness hides what a passing
/// test prints. In CI a skip is a failure.
pub fn skip(need: &str) {
    assert!(env::var_os("CI").is_none(), "in CI, a test must have {need}");
    io::stderr().write_all(format!("SKIPPED: a test needs {need}\n").as_bytes()).unwrap();
}

/// What a folder below `SHARED_DIR` holds. Nothing, and a loud skip, without that variable.
pub fn shared(folder: &str) -> Vec<PathBuf> {
    let Some(root) = env::var_os("SHARED_DIR") else {
        skip(&format!("$SHARED_DIR/{folder}"));
        return Vec::new();
    };
    if root == "none" {
        io::stderr()
            .write_all(format!("SKIPPED: a test needs the recorded {folder}\n").as_bytes())
            .unwrap();
        return Vec::new();
    }
    let paths = entries(&Path::new(&root).join(folder));
    assert!(!paths.is_empty(), "$SHARED_DIR/{folder} is empty");
    paths
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub struct Haproxy {
    pub program: PathBuf,
    /// Such as `3.0`.
    pub branch: String,
}

/// Those of `HAPROXY_BINARIES`, or else the one on `PATH`.
pub fn haproxies() -> Vec<Haproxy> {
    let programs: Vec<_> = match env::var_os("HAPROXY_BINARIES") {
        Some(list) => env::split_paths(&list).collect(),
        None => find_program("haproxy").into_iter().collect(),
    };
    if programs.is_empty() {
        skip("haproxy on PATH, or HAPROXY_BINARIES");
    }
    let with_branch = |program: PathBuf| {
        let version = block_on(Runner::Host(program.clone()).version()).expect("a version");
        Haproxy { program, branch: version.split('.').take(2).collect::<Vec<_>>().join(".") }
    };
    programs.into_iter().map(with_branch).collect()
}

/// Whether this machine lets a user make the namespaces of a trial start.
pub fn can_start() -> bool {
    let isolated = Command::new("unshare").args(["--map-user=99", "-npf", "true"]).output();
    let can = isolated.is_ok_and(|output| output.status.success());
    if !can {
        skip("user namespaces, for a trial start");
    }
    can
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

impl Haproxy {
    pub fn judge(&self, candidate: &Candidate) -> Outcome {
        block_on(Runner::Host(self.program.clone()).check(candidate))
    }

    /// `check -f . ARGS` in a folder.
    pub fn check(&self, folder: &Path, args: &[&str]) -> Ran {
        run(preflight(folder).args(["-f", ".", "--haproxy"]).arg(&self.program).args(args))
    }

    /// `compare ARGS` on the subfolders `before` and `after`.
    pub fn compare(&self, folder: &Path, args: &[&str]) -> Ran {
        let words = ["compare", "--before", "before", "--after", "after", "--haproxy"];
        run(binary().current_dir(folder).args(words).arg(&self.program).args(args))
    }
}

/// Each file from the key of its name in an object named `source`, or from nowhere known.
pub fn candidate<T: AsRef<[u8]>>(
    files: &[(&str, T)],
    kind: Option<Kind>,
    change: impl FnOnce(&mut Setting),
) -> Candidate {
    let mut bundle = Bundle::default();
    for (name, content) in files {
        let origin =
            kind.map(|kind| Origin::verbatim(Culprit::new(kind, "source").with_key(*name)));
        bundle.insert(name, content.as_ref().into(), origin.map(|origin| (1, origin))).unwrap();
    }
    let mut setting = Setting::new("haproxy:3.0");
    change(&mut setting);
    Candidate::new(bundle, setting)
}

pub fn folder<T: AsRef<[u8]>>(files: &[(&str, T)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

pub fn binary() -> Command {
    Command::new(env!("CARGO_BIN_EXE_haproxy-preflight"))
}

/// `check`, to be run in this folder.
pub fn preflight(folder: &Path) -> Command {
    let mut command = binary();
    command.current_dir(folder).arg("check");
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Ran {
    /// Whether either stream holds the text.
    pub fn says(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
