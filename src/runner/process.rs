//! Runs a program with a timeout, and collects its output.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, io};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::api::Reason;
use crate::check::{OUTPUT_LIMIT, Run};
use crate::runner::error::Fault;

/// A name is looked up in `PATH`, as a shell would.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let name = name.as_ref();
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = match name.components().count() {
        1 => env::split_paths(&folders).map(|folder| folder.join(name)).find(runs),
        _ => Some(name.to_owned()).filter(runs),
    };
    std::path::absolute(found?).ok()
}

/// The program is killed if the time runs out, or if the future is dropped.
pub async fn run(command: &mut Command, timeout: Duration) -> Result<Run, Fault> {
    let name = command.as_std().get_program().to_string_lossy().into_owned();
    match tokio::time::timeout(timeout, run_to_end(command)).await {
        Ok(Ok(run)) => Ok(run),
        Ok(Err(error)) => Err((Reason::HAProxyNotFound, format!("can't run {name}: {error}"))),
        Err(_) => Err(timed_out(timeout)),
    }
}

pub fn timed_out(timeout: Duration) -> Fault {
    (Reason::CheckTimedOut, format!("the check did not end within {timeout:?}"))
}

async fn run_to_end(command: &mut Command) -> io::Result<Run> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn()?;
    // Together they stay below the limit, so the verdict on stdout is never cut off.
    let stderr = read(child.stderr.take(), OUTPUT_LIMIT / 16 * 14);
    let stdout = read(child.stdout.take(), OUTPUT_LIMIT / 16);
    let (stderr, stdout, status) = tokio::try_join!(stderr, stdout, child.wait())?;
    // A container runtime also reports a signal as 128 plus its number.
    let exit_code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
    Ok(Run { exit_code, output: stderr + &stdout })
}

/// Reads whole lines, up to `limit` bytes.
async fn read(stream: Option<impl AsyncRead + Unpin>, limit: usize) -> io::Result<String> {
    let Some(mut stream) = stream else { return Ok(String::new()) };
    let mut bytes = Vec::new();
    (&mut stream).take(limit as u64).read_to_end(&mut bytes).await?;
    if tokio::io::copy(&mut stream, &mut tokio::io::sink()).await? > 0 {
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
    }
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
