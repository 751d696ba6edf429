//! Runs a stage with this machine's `haproxy` program, without root.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use tokio::process::Command;

use super::mounts::{Mounts, variables};
use crate::api::Reason;
use crate::candidate::{Candidate, Setting};
use crate::check::{Run, Stage};
use crate::diagnose::config::{Config, Environment};
use crate::routing::Plan;
use crate::runner::error::Fault;
use crate::runner::process::{self, find_program};
use crate::runner::traffic::{self, Session};

/// A trial start gets its own network namespace, so it takes no traffic. The shell is root in
/// that namespace, and brings up the loopback interface.
const OWN_NETWORK: [&str; 6] = [
    "--map-root-user",
    "--net",
    "/bin/sh",
    "-c",
    r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up 2>/dev/null; exec "$@""#,
    "sh",
];
/// HAProxy becomes pid 1, so that it can stop itself. It runs as the official image's user.
const OWN_PROCESSES: [&str; 5] =
    ["--map-user=99", "--map-group=99", "--pid", "--fork", "--kill-child"];
/// What a program may need in order to start. The config sees no other variable of ours.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

pub async fn version(program: &Path) -> Option<String> {
    let run = process::run(Command::new(program).arg("-v"), Duration::from_secs(10)).await.ok()?;
    let (_, rest) = run.output.split_once("Proxy version ")?;
    Some(rest.chars().take_while(|&c| c.is_ascii_digit() || c == '.').collect())
}

pub async fn run(
    program: &Path,
    stage: Stage,
    argv: &[String],
    mounts: &Mounts,
    candidate: &Candidate,
) -> Result<Run, Fault> {
    let missing = || (Reason::HAProxyNotFound, format!("{} is not a program", program.display()));
    let program = find_program(program).ok_or_else(missing)?;
    let setting = candidate.setting();
    if let Some(path) = setting.config_files.iter().find(|path| setting.leaves_to_the_image(path)) {
        let cause = format!("{path} is in no volume, so only the image can have it; use --engine");
        return Err((Reason::ConfigUnreadable, cause));
    }

    // With no terminal, OpenSSL can't wait for the pass phrase of an encrypted key.
    let mut words: Vec<OsString> = find_program("setsid").into_iter().map(Into::into).collect();
    let mut created = Vec::new();
    if stage == Stage::TrialStart {
        let unshare =
            find_program("unshare").ok_or_else(|| cannot_isolate("there is no unshare"))?;
        for flags in [&OWN_NETWORK[..], &OWN_PROCESSES] {
            words.push(unshare.clone().into());
            words.extend(flags.iter().map(Into::into));
        }
        created = created_by_a_start(candidate, mounts)?;
    }
    words.push(program.into());
    words.extend(argv.iter().skip(1).map(|arg| on_host(arg, mounts)));
    if stage == Stage::TrialStart {
        // The network namespace has no DNS, and `-c` has already resolved the names.
        words.push("-dr".into());
    }

    let mut command = as_in_the_pod(&words[0], mounts, candidate);
    command.args(&words[1..]);
    let run = process::run(&mut command, candidate.setting().timeout).await;
    for path in created {
        // Usually the file is gone: HAProxy has removed it, or never created it.
        let _ = fs::remove_file(path);
    }
    let run = run?;
    match run.output.lines().next() {
        Some(line) if line.starts_with("unshare: ") => Err(cannot_isolate(line)),
        _ => Ok(Run { output: mounts.restore(run.output), ..run }),
    }
}

/// The text, with each of the pod's paths replaced by its place on this machine.
fn on_host(text: &str, mounts: &Mounts) -> OsString {
    OsString::from_vec(mounts.relocate(text.as_bytes()))
}

/// A command that has the pod's variables and working directory.
fn as_in_the_pod(program: &OsStr, mounts: &Mounts, candidate: &Candidate) -> Command {
    let relocated = |text: &str| on_host(text, mounts);
    let mut command = Command::new(program);
    let working_dir = candidate.setting().pod.working_dir.as_deref();
    let mounted = working_dir.filter(|folder| relocated(folder) != *folder).map(relocated);
    let mounted = mounted.map(PathBuf::from).filter(|folder| folder.is_dir());
    command.current_dir(mounted.unwrap_or(mounts.empty_folder())).env_clear();
    command.envs(KEPT_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command.envs(variables(candidate).iter().map(|(name, value)| (name, relocated(value))));
    command
}

/// Sends the request tests from this process. `argv` is the command line that our helper would get.
pub async fn send(
    program: &Path,
    argv: &[String],
    mounts: &Mounts,
    candidate: &Candidate,
) -> Result<Run, Fault> {
    let Setting { config_files, timeout, .. } = candidate.setting();
    let relocated = |text: &str| on_host(text, mounts).to_string_lossy().into_owned();
    let after_files = argv.iter().rposition(|word| word == "-f").map_or(0, |at| at + 2);
    let failed = |cause: String| (Reason::NoVerdict, cause);
    let plan = Plan::decode(&argv[after_files..])
        .ok_or_else(|| failed("the plan can't be read".into()))?;
    let folder = mounts.own_file("sockets");
    fs::create_dir(&folder).map_err(|error| failed(error.to_string()))?;
    let session = Session {
        haproxy: as_in_the_pod(program.as_os_str(), mounts, candidate),
        variables: variables(candidate)
            .iter()
            .map(|(name, value)| (name.clone(), relocated(value)))
            .collect(),
        configs: config_files.iter().map(|path| relocated(path).into()).collect(),
        folder: &folder,
    };
    let report = tokio::time::timeout(*timeout, traffic::send(session, &plan)).await;
    let report = report.map_err(|_| process::timed_out(*timeout))?;
    let output = serde_json::to_string(&report).map_err(|error| failed(error.to_string()))?;
    Ok(Run { exit_code: 0, output: mounts.restore(output) })
}

fn cannot_isolate(cause: &str) -> Fault {
    let advice = "a trial start on this machine needs user namespaces; use --engine";
    (Reason::NoVerdict, format!("{advice} ({cause})"))
}

/// The sockets and the pid file that a start would create outside the temporary folder. If one
/// exists, it may belong to a running HAProxy, and the trial start is refused.
fn created_by_a_start(candidate: &Candidate, mounts: &Mounts) -> Result<Vec<PathBuf>, Fault> {
    let config = Config::of_candidate(candidate);
    let env = Environment::given(&candidate.setting().env).with_config(&config);
    let words = config.lines.iter().filter_map(|line| match (line.keyword(), line.word(1)) {
        ("stats", "socket") => line.words.get(2),
        ("bind" | "pidfile", _) => line.words.get(1),
        _ => None,
    });
    let lists: Vec<_> = words.filter_map(|word| env.expand(word)).collect();
    let prefix =
        config.global("unix-bind").and_then(|line| env.expand(line.values("prefix").next()?));
    let paths =
        lists.iter().flat_map(|list| list.split(',')).filter_map(|it| it.rsplit('@').next());
    let paths = paths.flat_map(|path| {
        [path.to_owned(), format!("{}{path}", prefix.as_deref().unwrap_or_default())]
    });
    let is_outside = |path: &String| {
        path.starts_with('/') && mounts.relocate(path.as_bytes()) == path.as_bytes()
    };
    let paths: Vec<_> = paths.filter(is_outside).map(PathBuf::from).collect();
    match paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        Some(path) => {
            let cause = format!(
                "a trial start would replace {} on this machine; use --engine",
                path.display()
            );
            Err((Reason::NoVerdict, cause))
        }
        None => Ok(paths),
    }
}
