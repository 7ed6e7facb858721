//! Writes to stdout and stderr. Text from models and files never reaches a terminal as escape sequences.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use depute_display::{one_line, printable};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// Prints a line on stdout: verbatim into a pipe, and with control characters made visible on a terminal.
pub fn print(text: impl AsRef<str>) -> io::Result<()> {
    let (mut stdout, text) = (io::stdout().lock(), text.as_ref());
    let text = if stdout.is_terminal() { printable(text) } else { text.into() };
    match writeln!(stdout, "{text}") {
        // A reader that closes the pipe early, as `head` does, is not a failure, and must not hide a real one.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            READER_HAS_GONE.store(true, Relaxed)
        }
        other => other?,
    }
    Ok(())
}

pub fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Relaxed)
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(serde_json::to_string(value)?)
}

/// Prints a line on stderr. If that fails, there is nowhere left to say so.
pub fn note(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(format!("{}\n", printable(text.as_ref())).as_bytes());
}

/// Prints rows in aligned columns.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let rows = [header.map(str::to_owned)].into_iter().chain(rows);
    let cell = |text: &str| {
        format!("{}{}", &text[..text.len() - text.trim_start_matches(' ').len()], one_line(text))
    };
    let rows: Vec<_> = rows.map(|row| row.map(|text| cell(&text))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        print(cells.collect::<String>().trim_end())
    })
}

/// Formats a timestamp from the log, to the minute, in the user's time zone.
pub fn local_time(milliseconds: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds.cast_signed()).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
