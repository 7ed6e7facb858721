//! Reads the unified diffs in a text.

/// A line of a file as it is after a diff.
pub(crate) struct DiffLine<'a> {
    /// The file's name as the diff gives it, with any prefix such as `b/`.
    pub path: &'a str,
    pub number: usize,
    pub text: &'a str,
}

/// Yields the lines that the diffs add or keep.
pub(crate) fn lines_after(text: &str) -> impl Iterator<Item = DiffLine<'_>> {
    let (mut path, mut numbers) = ("", 0..0);
    text.lines().filter_map(move |line| {
        match line.bytes().next() {
            // An editor may have stripped the space from an empty line.
            Some(b'+' | b' ') | None if !numbers.is_empty() => {
                let text = line.get(1..).unwrap_or_default();
                return Some(DiffLine { path, number: numbers.next()?, text });
            }
            Some(b'-' | b'\\') => {}
            _ => {
                let named = line.strip_prefix("+++ ").and_then(|name| name.split('\t').next());
                path = named.unwrap_or(path);
                numbers = numbers_after(line).unwrap_or_default();
            }
        }
        None
    })
}

/// Reads a hunk's header, such as `@@ -3,4 +3,6 @@`.
fn numbers_after(header: &str) -> Option<std::ops::Range<usize>> {
    let range = header.strip_prefix("@@ -")?.split([' ', '+']).nth(2)?;
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let first = first.parse::<usize>().ok()?;
    Some(first..first.checked_add(count.parse().ok()?)?)
}
