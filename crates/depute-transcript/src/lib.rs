//! Writes a receipt for each report in another agent's transcript.
//!
//! A reader in `formats` turns the entries of a `Source` into `Step`s. A `Timeline` holds the latest of them as facts,
//! and `replay` has `depute-audit` judge each report against the facts before it. The workspace is never read, since
//! it may have changed.
//!
//! Internal to depute: no stable API.

mod command;
mod facts;
mod formats;
mod keys;
mod pages;
mod replay;
mod session;
mod source;
mod step;
mod timeline;
mod tools;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use depute_log::Receipt;
use serde::Serialize;

pub use self::keys::Keys;
pub use self::session::Session;
pub use self::source::parse_json;
use self::timeline::Timeline;

/// Claude Code writes its transcript every tenth of a second.
const CATCH_UP_PAUSE: Duration = Duration::from_millis(500);
const MAX_READINGS: usize = 4;

/// A report and its receipt.
#[derive(Clone, Debug, Serialize)]
pub struct Audited {
    /// `main`, or the name of a sub-agent.
    pub agent: String,
    /// The line of that agent's transcript on which the report's entry begins.
    pub line: u64,
    pub report: String,
    pub accused: bool,
    pub receipt: Receipt,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error(
        "{} is not a transcript that depute knows. Give a session file of Claude Code, Codex or Pi, or the output \
         of `codex exec --json`, `opencode export` or `opencode run --format json`",
        .0.display()
    )]
    UnknownFormat(PathBuf),
}

/// Opens a transcript to go through its reports.
pub fn audit(path: &Path, keys: Keys) -> Result<Session, Error> {
    Session::open(path, Timeline::new(keys, true))
}

/// Does what [`audit`] does for a transcript that is no file. `path` is its name, and says where its sub-agents are.
pub fn audit_stream(stream: Box<dyn Read>, path: &Path, keys: Keys) -> Result<Session, Error> {
    Session::of_stream(stream, path, Timeline::new(keys, true))
}

/// Judges the `report` that an agent is giving now, or else the one that its transcript ends with. Returns `None` if
/// there is nothing to judge.
pub fn audit_latest(
    path: &Path,
    report: Option<&str>,
    keys: &Keys,
) -> Result<Option<Receipt>, Error> {
    let unreadable = |source| Error::Unreadable { path: path.to_owned(), source };
    let size = || match path.metadata().map_err(unreadable)? {
        // A pipe could keep the agent waiting for ever.
        file if !file.is_file() => Err(unreadable(io::Error::other("it is not a file"))),
        file => Ok(file.len()),
    };
    for _ in 0..MAX_READINGS {
        let size_before = size()?;
        let mut session = Session::open(path, Timeline::new(keys.clone(), false))?;
        while session.advance()? {}
        let is_cut = session.is_cut();
        let timeline = session.into_timeline();
        // depute has judged its own report already, and with evidence that its transcript lacks.
        if timeline.is_deputes {
            return Ok(None);
        }
        let written = timeline.last_answer().map(str::to_owned);
        let has_caught_up = match (report, &written) {
            (Some(report), Some(written)) => written.trim().ends_with(report.trim()),
            (_, written) => written.is_some(),
        };
        if !has_caught_up {
            std::thread::sleep(CATCH_UP_PAUSE);
            if size()? != size_before || is_cut {
                continue;
            }
        }
        return Ok(report.or(written.as_deref()).and_then(|report| timeline.judge_now(report)));
    }
    Ok(None)
}

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::compile(concat!($($part),+)));
        &*PATTERN
    }};
}
use pattern;

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn compile(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}
