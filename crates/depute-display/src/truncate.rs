//! Shortens text to a number of bytes.

use std::borrow::Cow;

/// The longest start of `text` within `max_bytes`.
pub fn head_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The longest end of `text` within `max_bytes`.
pub fn tail_of(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Returns `text` if it fits, and otherwise its head and tail around a marker.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = max_bytes.saturating_sub(36) / 2;
    let (head, tail) = (head_of(text, half), tail_of(text, half));
    format!("{head}\n[... {} bytes left out ...]\n{tail}", text.len() - head.len() - tail.len())
        .into()
}

/// Returns the start of `text` on one line.
pub fn truncate_line(text: &str, max_bytes: usize) -> String {
    let text = text.trim();
    let head = head_of(text, max_bytes);
    let line = head.split_whitespace().collect::<Vec<_>>().join(" ");
    if head.len() < text.len() { line + "…" } else { line }
}

/// Joins as many items as fit, followed by a count of the rest.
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
    fn a_list_counts_what_it_leaves_out() {
        assert_eq!(list(&["one", "two", "three"], 11), "one, two and 1 more");
    }
}
