//! What our program does inside a standby's Pod.
//!
//! All questions need the same paths, so they take turns. Before and after each one, the volumes
//! are emptied and leftover processes are killed.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::question::{Answer, Question};
use crate::candidate::EnvValue;
use crate::check::HELPER_DIR;
use crate::diagnose::config::Environment;
use crate::runner::error::KILLED;
use crate::runner::process::run;

/// The whole volume, of which the other mounts show one entry each.
pub(super) const FILES_DIR: &str = "/haproxy-preflight-files";
/// How long a question may keep another waiting.
const TURN: Duration = Duration::from_secs(2);

/// For a `subPath` that doesn't exist yet, the kubelet would mount a folder.
pub fn create_single_files(names: &[String]) -> io::Result<()> {
    let create = |name| File::create(Path::new(FILES_DIR).join(name));
    // The target image may have another user than ours.
    names.iter().try_for_each(|name| create(name)?.set_permissions(Permissions::from_mode(0o666)))
}

/// As pid 1, it collects the orphans of questions until the Pod is stopped.
pub async fn stand_by() -> io::Result<()> {
    let (mut orphans, mut stop) = (signal(SignalKind::child())?, signal(SignalKind::terminate())?);
    loop {
        tokio::select! {
            _ = stop.recv() => return Ok(()),
            _ = orphans.recv() => while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {},
        }
    }
}

/// Reads a question from standard input, and returns the line that answers it.
pub async fn answer() -> io::Result<String> {
    // Outside a standby, the clean-up would kill processes that are not ours.
    if !fs::read_to_string("/proc/1/cmdline")?.starts_with(HELPER_DIR) {
        return Err(io::Error::other("this is no standby's container"));
    }
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let question: Question = serde_json::from_str(&line)?;
    let _turn = take_turn().await?;
    clean_up();
    let answer = run_commands(&question).await;
    clean_up();
    Ok(serde_json::to_string(&answer)? + "\n")
}

/// The turn lasts until the file is closed.
async fn take_turn() -> io::Result<File> {
    let lock = File::options().append(true).create(true).open(Path::new(FILES_DIR).join("turn"))?;
    while lock.try_lock().is_err() {
        if lock.metadata()?.modified()?.elapsed().is_ok_and(|taken| taken > TURN) {
            end_descendants();
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    lock.set_modified(SystemTime::now())?;
    Ok(lock)
}

async fn run_commands(question: &Question) -> Answer {
    for (path, content) in &question.files {
        let folder = Path::new(path).parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| fs::write(path, content.bytes()))
            .map_err(|error| format!("can't write {path}: {error}"))?;
    }
    let (variables, mut runs) = (variables(question), Vec::new());
    for (program, args) in question.commands.iter().filter_map(|argv| argv.split_first()) {
        let ran = run(Command::new(program).args(args).envs(&variables), question.timeout).await;
        let ran = ran.map_err(|(_, cause)| cause)?;
        if ran.exit_code == KILLED {
            return Err(format!(
                "HAProxy ran out of memory, or kept another check waiting for {TURN:?}"
            ));
        }
        if runs.push_mut((ran.exit_code, ran.output)).0 != 0 {
            break;
        }
    }
    Ok(runs)
}

/// The variables as the kubelet would set them. They may refer to variables that only this Pod
/// knows.
fn variables(question: &Question) -> BTreeMap<String, String> {
    let own = env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, EnvValue::Secret(value.as_encoded_bytes().into())))
    });
    let secrets =
        question.secrets.iter().map(|(name, it)| (name.clone(), EnvValue::Secret(it.clone())));
    let texts = question.texts.iter().map(|(name, it)| (name.clone(), EnvValue::Text(it.clone())));
    Environment::given(&own.chain(secrets).chain(texts).collect()).known()
}

fn clean_up() {
    end_descendants();
    // Each entry is the source of another mount, so it is emptied and not removed.
    for entry in fs::read_dir(FILES_DIR).into_iter().flatten().flatten() {
        empty(&entry.path());
    }
    empty(Path::new("/dev/shm"));
}

/// Empties a folder or a file. An inner mount point can't be removed, so failures are ignored.
fn empty(path: &Path) {
    let Ok(entries) = fs::read_dir(path) else { return drop(File::create(path)) };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            empty(&entry.path());
        }
        drop(fs::remove_file(entry.path()).or_else(|_| fs::remove_dir(entry.path())));
    }
}

/// Kills every process that a question has started. Only pid 1 and the execs stay, which are known
/// by having their parent outside the container.
fn end_descendants() {
    let descendant = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        (!status.contains("\nPPid:\t0\n")).then_some(pid)
    };
    for pid in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(descendant) {
        // It may have ended by itself meanwhile.
        let _ = process::kill_process(pid, Signal::KILL);
    }
}
