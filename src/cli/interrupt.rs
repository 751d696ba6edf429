//! Lets a command clean up before a signal ends it.

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Exit, Failure};

/// From now on, these signals only cancel the token.
pub fn on_signal() -> Result<CancellationToken, Failure> {
    let interrupted = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signals = signal(kind).map_err(|error| Failure::new(Exit::Unchecked, error))?;
        let interrupted = interrupted.clone();
        tokio::spawn(async move {
            signals.recv().await;
            interrupted.cancel();
        });
    }
    Ok(interrupted)
}

pub fn failure() -> Failure {
    Failure::new(Exit::Unchecked, "interrupted")
}
