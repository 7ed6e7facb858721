//! Ctrl-C and its kin.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Calls `stop` at the first signal, so that the run can end in order. A second one ends the process at once.
pub fn on_interrupt(stop: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hang_up.recv() => {} }
        stop();
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        std::process::exit(130);
    });
    Ok(())
}

/// A token that fires at the first signal.
pub fn interruption() -> io::Result<CancellationToken> {
    let token = CancellationToken::new();
    let fired = token.clone();
    on_interrupt(move || fired.cancel())?;
    Ok(token)
}
