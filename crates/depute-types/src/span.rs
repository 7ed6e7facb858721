//! The lines of a file that an agent was shown.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub path: String,
    pub lines: LineSet,
    /// The length of the file. It is known when the file itself was displayed, and not just rows from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<usize>,
}

impl Span {
    /// Merges consecutive rows from the same file into one span.
    pub fn of_rows(rows: impl IntoIterator<Item = (String, usize, usize)>) -> Vec<Self> {
        let mut spans: Vec<Self> = Vec::new();
        for (path, first, last) in rows {
            match spans.last_mut().filter(|span| span.path == path) {
                Some(span) => span.lines.add(first, last),
                None => spans.push(Self { path, lines: LineSet::of(first, last), of: None }),
            }
        }
        spans
    }
}

/// Line numbers, kept as sorted, inclusive ranges that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineSet(Vec<(usize, usize)>);

impl LineSet {
    pub fn of(first: usize, last: usize) -> Self {
        Self(vec![(first, last)])
    }

    pub fn add(&mut self, first: usize, last: usize) {
        let from = self.0.partition_point(|(_, end)| end.saturating_add(1) < first);
        let to =
            from + self.0[from..].partition_point(|(start, _)| *start <= last.saturating_add(1));
        let joined = self.0[from..to]
            .iter()
            .fold((first, last), |(first, last), (start, end)| (first.min(*start), last.max(*end)));
        self.0.splice(from..to, [joined]);
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|(first, last)| self.add(*first, *last));
    }

    pub fn contains(&self, line: usize) -> bool {
        self.overlaps(line, line)
    }

    pub fn overlaps(&self, first: usize, last: usize) -> bool {
        let next = self.0.partition_point(|(_, end)| *end < first);
        self.0.get(next).is_some_and(|(start, _)| *start <= last)
    }

    pub fn count(&self) -> usize {
        let lengths =
            self.0.iter().map(|(first, last)| last.saturating_sub(*first).saturating_add(1));
        lengths.fold(0, usize::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::LineSet;

    #[test]
    fn a_line_set_agrees_with_a_plain_set() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut lines, mut plain) = (LineSet::default(), BTreeSet::new());
            for _ in 0..random.usize(1..8) {
                let first = random.usize(1..40);
                let last = first + random.usize(0..6);
                lines.add(first, last);
                plain.extend(first..=last);
            }
            assert_eq!(lines.count(), plain.len());
            assert!((0..50).all(|line| lines.contains(line) == plain.contains(&line)), "{lines:?}");
        }
    }
}
