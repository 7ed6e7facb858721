//! Formats figures and untrusted text for display, so that every front end shows them in the same way.
//!
//! Internal to depute: no stable API.

pub mod activity;
mod attempts;
mod receipt;
mod receipt_summary;
mod truncate;

use std::borrow::Cow;

pub use attempts::{describe_choice, try_figures};
use depute_log::{AgentState, now};
pub use receipt::{command_ending, files_read, receipt_facts};
pub use receipt_summary::describe_receipt;
pub use truncate::{clip, head_of, list, tail_of, truncate_line};

/// The start of the last line of a result whose whole text is in a file.
pub const STORED_NOTICE: &str = "\n[The whole text is in ";

/// Makes every control character but newline and tab visible, so that a terminal executes nothing in `text`.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let visible = |c: char| match c {
        '\0'..='\x1f' if is_unsafe(c) => {
            char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        _ if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect::<String>().into()
}

/// Returns `text` on one line, safe to print.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Formats a token count, as in `950`, `12.3k` or `4.5M`.
pub fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn cost(usd: Option<f64>) -> String {
    match usd {
        None => "cost unknown".to_owned(),
        Some(usd) if usd > 0.0 && usd < 0.1 => format!("${usd:.4}"),
        Some(usd) => format!("${usd:.2}"),
    }
}

/// Formats two shares of a whole, as in `9-53%`.
pub fn percent_range([low, high]: [f64; 2]) -> String {
    format!("{:.0}-{:.0}%", low * 100.0, high * 100.0)
}

/// Formats a duration, as in `0.4s`, `12s`, `3m05s` or `2h10m`.
pub fn duration(milliseconds: u64) -> String {
    match milliseconds / 1_000 {
        0..10 => format!("{:.1}s", milliseconds as f64 / 1e3),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3_600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
    }
}

/// Formats the time that the agent has spent on its current assignment.
pub fn elapsed(agent: &AgentState) -> String {
    let end = agent.ended_at.unwrap_or_else(now);
    duration(agent.started_at.map_or(0, |start| end.saturating_sub(start)))
}

/// Formats a number with its noun, as in `1 tool` or `3 tools`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_sent() {
        assert_eq!(printable("a\x1b[2Jb\r\n中\t\u{9b}\r"), "a␛[2Jb\n中\t�␍");
    }

    #[test]
    fn figures_are_short() {
        assert_eq!([tokens(999), tokens(12_340), tokens(999_999)], ["999", "12.3k", "1.0M"]);
        assert_eq!(
            [duration(420), duration(185_000), duration(7_800_000)],
            ["0.4s", "3m05s", "2h10m"]
        );
    }
}
