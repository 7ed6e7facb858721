//! Keeping the first rows of a sorted result, whatever order they arrive in.

use std::collections::BTreeMap;

/// This many characters are kept free for the notes after the rows.
const NOTE_CHARS: usize = 200;

/// A file as displayed, and a line of it.
pub(super) type Position = (String, usize);

pub(super) struct Results {
    rows: BTreeMap<Position, String>,
    chars: usize,
    budget: usize,
    /// The first place that was left out. Nothing after it is taken, so the outcome does not depend on timing.
    cutoff: Option<Position>,
    pub left_out: usize,
}

impl Results {
    pub fn new(max_chars: usize) -> Self {
        let budget = max_chars.saturating_sub(NOTE_CHARS);
        Self { rows: BTreeMap::new(), chars: 0, budget, cutoff: None, left_out: 0 }
    }

    /// Whether a row at this place would be left out.
    pub fn is_past(&self, file: &str, line: usize) -> bool {
        self.cutoff
            .as_ref()
            .is_some_and(|(last_file, last_line)| (file, line) >= (last_file.as_str(), *last_line))
    }

    pub fn add(&mut self, file: &str, line: usize, row: impl FnOnce() -> String) {
        if self.is_past(file, line) {
            self.left_out += 1;
            return;
        }
        let row = row();
        self.chars += row.chars().count() + 1;
        self.rows.insert((file.to_owned(), line), row);
        while self.chars > self.budget
            && self.rows.len() > 1
            && let Some((place, row)) = self.rows.pop_last()
        {
            self.chars -= row.chars().count() + 1;
            self.left_out += 1;
            self.cutoff = Some(place);
        }
    }

    /// The text and the places in it. `noun` is the plural of what a row is.
    pub fn finish(self, noun: &str) -> (String, Vec<Position>) {
        let (places, mut rows): (Vec<_>, Vec<_>) = self.rows.into_iter().unzip();
        if rows.is_empty() {
            rows.push(format!("No {noun} found."));
        } else if self.left_out > 0 {
            rows.push(format!("[{} more {noun} left out. Narrow the search.]", self.left_out));
        }
        (rows.join("\n"), places)
    }
}
