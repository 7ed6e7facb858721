//! A real nats-server on a loopback port.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Running, program_or_skip};

/// A running server, which stops when dropped.
pub struct Nats {
    server: Running,
    program: PathBuf,
    port: String,
    folder: TempDir,
}

impl Nats {
    /// Starts a server, or skips the test if nats-server is not installed.
    pub fn start() -> Option<Self> {
        Self::configured("")
    }

    /// `config` is in the server's own format. Its address and its storage are set here.
    pub fn configured(config: &str) -> Option<Self> {
        let program = program_or_skip("nats-server")?;
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("nats.conf"), config).unwrap();
        let (server, port) = launch(&program, folder.path(), "-1");
        Some(Self { server, program, port, folder })
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("nats://{}", self.address())
    }

    /// Kills the server, and starts it again on the same port.
    pub fn restart(&mut self) {
        self.server.kill();
        (self.server, _) = launch(&self.program, self.folder.path(), &self.port);
    }

    /// Like [`Nats::restart`], but the server loses all that it had stored.
    pub fn restart_empty(&mut self) {
        self.server.kill();
        fs::remove_dir_all(self.folder.path().join("jetstream")).unwrap();
        (self.server, _) = launch(&self.program, self.folder.path(), &self.port);
    }
}

/// Starts the server, and returns it with its port once it listens.
fn launch(program: &Path, folder: &Path, port: &str) -> (Running, String) {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder).stdin(Stdio::null());
    command.args(["-c", "nats.conf", "-a", "127.0.0.1", "-p", port, "-js", "-sd"]).arg(folder);
    let server = Running::start(&mut command);
    let log = server.wait_for_stderr("Server is ready");
    let (_, rest) = log.split_once("client connections on 127.0.0.1:").unwrap();
    (server, rest.split_whitespace().next().unwrap().to_owned())
}
