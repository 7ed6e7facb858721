//! Finds the loop at the end of a text that is still being written.

/// A passage must come this many times in a row.
const ROUNDS: usize = 4;
/// How far back one search looks.
const MAX_SPAN: usize = 64 << 10;
const LEAST_STEP: usize = 128;

/// Follows a growing text. The searches get rarer as it grows, so together they take linear time.
#[derive(Default)]
pub(super) struct Follower {
    length: usize,
    next_search: usize,
    loops: bool,
}

impl Follower {
    /// Returns whether `text` ends in a loop of `least` bytes, or `None` if it has not grown.
    pub fn follow(&mut self, text: &str, least: usize) -> Option<bool> {
        if std::mem::replace(&mut self.length, text.len()) == text.len() {
            return None;
        }
        if text.len() >= self.next_search {
            self.next_search = text.len() + (text.len() / 16).max(LEAST_STEP);
            self.loops = second_round(text, least).is_some();
        }
        Some(self.loops)
    }
}

/// If the last `least` bytes or more are one passage again and again, returns where it first repeats.
///
/// This is the failure function of Knuth, Morris and Pratt on the reversed text, which gives the period of every ending.
pub(super) fn second_round(text: &str, least: usize) -> Option<usize> {
    let backwards = || text.bytes().rev();
    let tail: Vec<u8> = backwards().take(MAX_SPAN).collect();
    let (mut borders, mut border) = (vec![0; tail.len()], 0);
    let period = (1..tail.len()).find_map(|at| {
        while border > 0 && tail[at] != tail[border] {
            border = borders[border - 1];
        }
        border += usize::from(tail[at] == tail[border]);
        borders[at] = border;
        let (length, period) = (at + 1, at + 1 - border);
        (length >= least.max(ROUNDS * period)).then_some(period)
    })?;
    let repeated = backwards().zip(backwards().skip(period)).take_while(|(a, b)| a == b).count();
    Some(text.floor_char_boundary(text.len() - repeated))
}

#[cfg(test)]
mod tests {
    use super::second_round;

    #[test]
    fn a_loop_of_any_period_is_found_and_its_first_round_is_kept() {
        let paragraph: String = (0..400).map(|n| format!("w{n} ")).collect();
        for round in ["\n", "再看一次。", "aab aab aac ", &paragraph] {
            let text = format!("Start:{}", round.repeat(4.max(2_000 / round.len())));
            assert_eq!(second_round(&text, 1_024), Some("Start:".len() + round.len()), "{round}");
            assert_eq!(second_round(&(text + "The end!"), 1_024), None);
        }
    }

    #[test]
    fn a_table_a_short_loop_and_three_copies_are_no_loop() {
        let table: String = (0..2_000).map(|n| format!("| {n} | yes | - |\n")).collect();
        for text in [&table, &"ha ".repeat(300), &table[..2_000].repeat(3), ""] {
            assert_eq!(second_round(text, 1_024), None);
        }
    }
}
