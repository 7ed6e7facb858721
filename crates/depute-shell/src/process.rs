//! Supervises a running command, so that it always returns and never waits for a pipe to close.

use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::End;
use crate::output::Output;
use crate::reaper::Reaper;

/// The time between asking a command to stop and killing it.
const GRACE: Duration = Duration::from_millis(500);
/// The time that stragglers, such as the `tee` in `cmd > >(tee log)`, get to finish printing.
const DRAIN: Duration = Duration::from_millis(50);
const CHUNK_BYTES: usize = 64 * 1024;
const LARGEST_PIPE_BYTES: usize = 1024 * 1024;

/// Gives the command a session of its own: a process group, and no controlling terminal.
#[expect(unsafe_code)]
pub fn detach(command: &mut Command) {
    // SAFETY: between fork and exec this makes one system call and does not allocate.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// A [detached](detach) command and its children. Dropping it before it finishes kills them.
pub struct Process<'a> {
    child: Child,
    group: Pid,
    reaper: &'a Reaper,
}

impl<'a> Process<'a> {
    pub fn watch(child: Child, reaper: &'a Reaper) -> io::Result<Self> {
        let group = child
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .ok_or(io::ErrorKind::NotFound)?;
        reaper.started(group);
        Ok(Self { child, group, reaper })
    }

    /// Waits for the shell to exit, time out or be cancelled. Meanwhile `reading` reads the shell's pipes.
    pub async fn finish(
        mut self,
        reading: impl Future<Output = ()>,
        limit: Option<Duration>,
        cancel: &CancellationToken,
    ) -> io::Result<End> {
        let mut reading = pin!(reading);
        let mut deadline = pin!(sleep(limit.unwrap_or(Duration::MAX)));
        let mut open = true;
        let end = loop {
            tokio::select! {
                status = self.child.wait() => {
                    let status = status?;
                    break End::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
                }
                () = &mut deadline, if limit.is_some() => break End::TimedOut,
                () = cancel.cancelled() => break End::Cancelled,
                () = &mut reading, if open => open = false,
            }
        };
        let rest = async {
            if open {
                reading.await;
            }
        };
        if let End::Exited(_) = end {
            let _ = timeout(DRAIN, rest).await;
        } else {
            self.signal(Signal::TERM);
            let _ = timeout(GRACE, async { tokio::join!(rest, self.child.wait()) }).await;
            self.signal(Signal::KILL);
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        Ok(end)
    }

    fn signal(&self, signal: Signal) {
        // The group may be gone already.
        let _ = kill_process_group(self.group, signal);
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if self.child.id().is_some() {
            self.signal(Signal::KILL);
        }
        self.reaper.ended(self.group);
    }
}

/// A pipe from a command into an [`Output`].
pub struct Stream<'a> {
    pipe: Receiver,
    output: Output<'a>,
}

impl<'a> Stream<'a> {
    pub fn new(output: Output<'a>) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self { pipe: Receiver::from_owned_fd(reader.into())?, output }, writer))
    }

    pub async fn read(&mut self) {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while let Ok(1..) = self.pipe.read_buf(&mut chunk).await {
            self.output.push(&chunk);
            chunk.clear();
        }
    }

    /// Takes what is still in the pipe, and returns the text and whether it was truncated.
    pub fn finish(self) -> (String, bool) {
        let Self { mut pipe, mut output } = self;
        let mut chunk = [0; 4096];
        for _ in 0..LARGEST_PIPE_BYTES / chunk.len() {
            match rustix::io::read(&pipe, &mut chunk) {
                Ok(0) => return output.finish(),
                Ok(length) => output.push(&chunk[..length]),
                Err(_) => break,
            }
        }
        // A server that was left running would die of SIGPIPE at its next log line.
        tokio::spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        output.finish()
    }
}
