//! Lets a command clean up before a signal ends it.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Exit, Failure};

/// From now on, the signals that would end the command only cancel the token.
pub fn on_signal() -> Result<CancellationToken, Failure> {
    on_stop_or(Some(SignalKind::hangup()).filter(|_| !ignores_hangup()))
}

/// Runs `work`, and drops it if a signal comes first.
pub async fn until_signal<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    on_signal()?.run_until_cancelled(work).await.ok_or_else(failure)?
}

/// Like [`on_signal`], but without SIGHUP, because a server has no terminal.
pub fn on_stop() -> Result<CancellationToken, Failure> {
    on_stop_or(None)
}

fn on_stop_or(other: Option<SignalKind>) -> Result<CancellationToken, Failure> {
    let interrupted = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(other) {
        let mut signals = signal(kind).map_err(|error| Failure::new(Exit::Unchecked, error))?;
        let interrupted = interrupted.clone();
        tokio::spawn(async move {
            signals.recv().await;
            interrupted.cancel();
        });
    }
    Ok(interrupted)
}

/// Whether SIGHUP is ignored, as under `nohup`. A handler would undo that. Works only on Linux.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    ignored
        .and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

pub fn failure() -> Failure {
    Failure::new(Exit::Unchecked, "interrupted")
}
