//! Fits text into a number of bytes.

use std::borrow::Cow;

/// Begins the last line of a result whose whole text is in a file.
pub(crate) const STORED_NOTICE: &str = "\n[The whole text is in ";

pub fn stored_notice(path: &std::path::Path) -> String {
    format!("{STORED_NOTICE}{}: page it with read_file, or grep it.]", path.display())
}

/// The longest start of `text` within `max_bytes`.
pub fn head_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The longest end of `text` within `max_bytes`.
pub fn tail_of(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// `text`, or its head and tail around a marker.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = max_bytes.saturating_sub(36) / 2;
    let (head, tail) = (head_of(text, half), tail_of(text, half));
    format!("{head}\n[... {} bytes left out ...]\n{tail}", text.len() - head.len() - tail.len())
        .into()
}

/// The start of `text` on one line.
pub fn brief(text: &str, max_bytes: usize) -> String {
    let text = text.trim();
    let head = head_of(text, max_bytes);
    let line = head.split_whitespace().collect::<Vec<_>>().join(" ");
    if head.len() < text.len() { line + "…" } else { line }
}

/// As many items as fit, and a count of the rest.
pub fn list(items: &[impl AsRef<str>], max_bytes: usize) -> String {
    let mut used = 0;
    let fits = |item: &&str| {
        used += item.len() + 2;
        used <= max_bytes
    };
    let shown: Vec<&str> = items.iter().map(AsRef::as_ref).take_while(fits).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest if shown.is_empty() => format!("{rest} not listed"),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// All the messages if they fit. Otherwise the `first` ones and as many of the newest as do, each clipped.
pub fn first_and_newest(messages: &[String], first: usize, max_bytes: usize) -> Vec<Cow<'_, str>> {
    if messages.iter().map(String::len).sum::<usize>() <= max_bytes {
        return messages.iter().map(Cow::from).collect();
    }
    let (oldest, rest) = messages.split_at(first.min(messages.len()));
    let share = max_bytes / (oldest.len() + usize::from(!rest.is_empty()));
    let mut kept: Vec<_> = oldest.iter().map(|message| clip(message, share)).collect();
    let mut room = max_bytes.saturating_sub(kept.iter().map(|message| message.len()).sum());
    let mut newest = Vec::new();
    for message in rest.iter().rev().map(|message| clip(message, share)) {
        let Some(left) = room.checked_sub(message.len()) else { break };
        room = left;
        newest.push(message);
    }
    if newest.len() < rest.len() {
        kept.push(format!("[{} messages left out]", rest.len() - newest.len()).into());
    }
    kept.extend(newest.into_iter().rev());
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_both_ends_on_character_boundaries() {
        let text = format!("头{}尾", "中".repeat(500));
        let clipped = clip(&text, 100);
        assert!(
            clipped.len() <= 100 && clipped.starts_with("头中") && clipped.ends_with("中尾"),
            "{clipped}"
        );
    }

    #[test]
    fn the_first_and_the_newest_messages_survive() {
        let messages: Vec<_> = (0..10).map(|n| format!("message {n}")).collect();
        assert_eq!(
            first_and_newest(&messages, 1, 30),
            ["message 0", "[7 messages left out]", "message 8", "message 9"]
        );
    }

    #[test]
    fn a_list_counts_what_it_leaves_out() {
        assert_eq!(list(&["one", "two", "three"], 11), "one, two and 1 more");
    }
}
