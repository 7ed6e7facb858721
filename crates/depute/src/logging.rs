//! Sends depute's `tracing` lines to a private file of bounded size.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use depute_display::head_of;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::context::Context;
use crate::error::Failure;

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_LINE_BYTES: usize = 2_000;

/// Installs the subscriber, which touches no file until a line is logged.
pub fn start(context: &Context) -> Result<(), Failure> {
    let level = match context.env.get("DEPUTE_LOG").map(|level| level.trim()) {
        None | Some("") => LevelFilter::WARN,
        Some(level) => level.parse().map_err(|_| {
            Failure::usage(format!("DEPUTE_LOG is `{level}`: use off, error, warn, info or debug"))
        })?,
    };
    // A command that needs the folders will say that they are missing.
    let Ok(dirs) = context.dirs() else { return Ok(()) };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Arc::new(LogFile { folder: dirs.state }))
        .with_target(false)
        .log_internal_errors(false);
    // Libraries log headers and bodies, which may hold keys.
    let ours = Targets::new().with_target("depute", level);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(ours))
        .map_err(Failure::failed)
}

struct LogFile {
    folder: PathBuf,
}

impl Write for &LogFile {
    /// Writes one whole line. The file is opened for each line, because another process may have rotated it.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let path = self.folder.join("depute.log");
        match fs::metadata(&path) {
            Ok(file) if file.len() < MAX_FILE_BYTES => {}
            Ok(_) => fs::rename(&path, path.with_extension("log.1"))?,
            Err(_) => DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?,
        }
        let text = format!("{}\n", head_of(String::from_utf8_lossy(line).trim(), MAX_LINE_BYTES));
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        file.write_all(text.as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
