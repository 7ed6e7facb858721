//! Handles SIGINT, SIGTERM and SIGHUP.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Calls `stop` at the first signal, so that the run can end in order. A second signal ends the process at once.
pub fn on_interrupt(stop: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = (!ignores_hang_up()).then(|| signal(SignalKind::hangup())).transpose()?;
    tokio::spawn(async move {
        let hung_up = async { hang_up.as_mut()?.recv().await };
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, Some(()) = hung_up => {} }
        stop();
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        std::process::exit(130);
    });
    Ok(())
}

/// Returns whether SIGHUP is ignored, as it is under `nohup`.
#[allow(unsafe_code, reason = "only libc can tell how a signal is handled")]
fn ignores_hang_up() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Returns a token that fires at the first signal.
pub fn interruption() -> io::Result<CancellationToken> {
    let token = CancellationToken::new();
    let fired = token.clone();
    on_interrupt(move || fired.cancel())?;
    Ok(token)
}
