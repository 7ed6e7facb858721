//! Collapses what a command redraws, and drops its colours.
//!
//! This is no terminal. The output's encoding is not known yet, so there are no columns: text that is
//! written over a line replaces the rest of that line.

const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;
const ESCAPE: u8 = 0x1b;
const CONTROLS: [u8; 3] = [b'\r', BACKSPACE, ESCAPE];
/// How far back a redraw can reach, at the least.
const WINDOW_BYTES: usize = 16 * 1024;
const MAX_TITLE_BYTES: u16 = 4_096;

#[derive(Default)]
pub struct Screen {
    /// The latest output, which may still be redrawn.
    text: Vec<u8>,
    cursor: usize,
    /// Carriage returns since the last change. Before a line feed they are part of the text.
    returns: u8,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    /// The output began with a byte order mark. In UTF-16, any byte may be half of a letter.
    Verbatim,
    Text,
    Escape,
    /// After `ESC (` and its like, before their last byte.
    Charset,
    /// After `ESC [`. Only the first number matters to the sequences that count here.
    Sequence {
        number: u16,
        is_complete: bool,
    },
    /// After `ESC ]`: a window's title, or the address of a link.
    Title {
        length: u16,
    },
}

impl Screen {
    /// Returns the output that can no longer change.
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        self.state = match (self.state, bytes.first()) {
            (State::Start, Some(0xfe | 0xff)) => State::Verbatim,
            (State::Start, Some(_)) => State::Text,
            (state, _) => state,
        };
        if self.state == State::Verbatim {
            return bytes.to_vec();
        }
        if self.state == State::Text && !CONTROLS.iter().any(|control| bytes.contains(control)) {
            self.write(std::mem::take(&mut bytes));
        }
        while let Some(&byte) = bytes.first() {
            let used = if self.state == State::Text && !CONTROLS.contains(&byte) {
                let end =
                    bytes.iter().position(|byte| CONTROLS.contains(byte)).unwrap_or(bytes.len());
                self.write(&bytes[..end]);
                end
            } else {
                usize::from(self.control(byte))
            };
            bytes = &bytes[used..];
        }
        if self.text.len() < 2 * WINDOW_BYTES {
            return Vec::new();
        }
        let settled = self.text.len() - WINDOW_BYTES;
        self.cursor = self.cursor.saturating_sub(settled);
        let window = self.text.split_off(settled);
        std::mem::replace(&mut self.text, window)
    }

    /// The rest of the output as it stands, without the erased lines below the cursor.
    pub fn rest(&self) -> &[u8] {
        let last = self.text.iter().rposition(|byte| *byte != b'\n');
        let end = last.map_or(0, |last| last + 2).max(self.cursor);
        &self.text[..end.min(self.text.len())]
    }

    /// Returns false for a byte that ends a broken sequence and must be read again.
    fn control(&mut self, byte: u8) -> bool {
        match (std::mem::replace(&mut self.state, State::Text), byte) {
            (_, ESCAPE) => self.state = State::Escape,
            (State::Text, b'\r') => {
                self.cursor = self.line_start();
                self.returns = self.returns.saturating_add(1);
            }
            (State::Text, _) => self.left(1),
            (State::Escape, b'[') => self.state = State::Sequence { number: 0, is_complete: false },
            (State::Escape, b']') => self.state = State::Title { length: 0 },
            (State::Escape, b'M') => self.up(1),
            (State::Escape, b' '..=b'/') => self.state = State::Charset,
            (State::Escape | State::Charset, b'0'..=b'~') | (State::Title { .. }, BELL) => {}
            (State::Sequence { number, is_complete: false }, b'0'..=b'9') => {
                let number = number.saturating_mul(10).saturating_add((byte - b'0').into());
                self.state = State::Sequence { number, is_complete: false };
            }
            (State::Sequence { number, .. }, b' '..=b'?') => {
                self.state = State::Sequence { number, is_complete: true };
            }
            (State::Sequence { number, .. }, b'@'..=b'~') => self.obey(byte, number),
            (State::Title { length }, b' '..) if length < MAX_TITLE_BYTES => {
                self.state = State::Title { length: length + 1 };
            }
            _ => return false,
        }
        true
    }

    /// Clearing the whole screen is passed over, since what was on it may be the answer.
    fn obey(&mut self, command: u8, number: u16) {
        let count = number.max(1);
        match (command, number) {
            (b'A' | b'F', _) => self.up(count),
            (b'B' | b'E', _) => self.down(count),
            (b'D', _) => self.left(count),
            (b'G', 0 | 1) => self.cursor = self.line_start(),
            (b'J', 0) => self.erase_to(self.text.len()),
            (b'K', 0) => self.erase_to(self.line_end()),
            (b'K', _) => {
                self.cursor = self.line_start();
                self.erase_to(self.line_end());
            }
            _ => {}
        }
    }

    fn write(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.cursor == self.text.len() && self.returns == 0 {
                self.text.extend_from_slice(bytes);
                self.cursor = self.text.len();
                return;
            }
            let length = bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len());
            if length == 0 {
                self.line_feed();
            } else {
                self.text.splice(self.cursor..self.line_end(), bytes[..length].iter().copied());
                self.cursor += length;
            }
            self.returns = 0;
            bytes = &bytes[length.max(1)..];
        }
    }

    fn line_feed(&mut self) {
        self.cursor = self.line_end();
        if self.cursor == self.text.len() {
            self.text.extend(std::iter::repeat_n(b'\r', self.returns.into()).chain([b'\n']));
            self.cursor += usize::from(self.returns);
        }
        self.cursor += 1;
    }

    fn erase_to(&mut self, end: usize) {
        self.text.drain(self.cursor..end);
        self.returns = 0;
    }

    fn up(&mut self, lines: u16) {
        let before = &self.text[..self.cursor];
        let mut line_feeds = (0..before.len()).rev().filter(|at| before[*at] == b'\n');
        self.cursor = line_feeds.nth(lines.into()).map_or(0, |at| at + 1);
        self.returns = 0;
    }

    fn down(&mut self, lines: u16) {
        let line_feeds = (self.cursor..self.text.len()).filter(|at| self.text[*at] == b'\n');
        self.cursor = line_feeds.take(lines.into()).last().map_or(self.cursor, |at| at + 1);
        self.returns = 0;
    }

    fn left(&mut self, chars: u16) {
        for _ in 0..chars {
            let last_bytes = &self.text[self.cursor.saturating_sub(4)..self.cursor];
            self.cursor -= match last_bytes.utf8_chunks().last() {
                None => return,
                Some(chunk) if !chunk.invalid().is_empty() => 1,
                Some(chunk) if chunk.valid().ends_with('\n') => return,
                Some(chunk) => chunk.valid().chars().next_back().map_or(0, char::len_utf8),
            };
        }
    }

    fn line_start(&self) -> usize {
        self.text[..self.cursor].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)
    }

    fn line_end(&self) -> usize {
        let after = &self.text[self.cursor..];
        self.cursor + after.iter().position(|byte| *byte == b'\n').unwrap_or(after.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(bytes: &[u8], chunk: usize) -> Vec<u8> {
        let mut screen = Screen::default();
        let settled: Vec<_> = bytes.chunks(chunk).flat_map(|bytes| screen.push(bytes)).collect();
        [&settled, screen.rest()].concat()
    }

    #[test]
    fn only_the_last_drawing_is_left_however_the_output_is_cut() {
        for (output, expected) in [
            ("start\n10%\r100%\rdone\nend", "start\ndone\nend"),
            ("\r\x1b[Kstep 1\r\x1b[Kstep 2\n", "step 2\n"),
            ("a 1\nb 1\n\x1b[2Aa 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
            ("a 1\nb 1\n\x1b[2A\ra 2\x1b[2Bend\n", "a 2\nb 1\nend\n"),
            ("top\na\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gdone\n", "top\ndone\n"),
            ("top\na\nb\n\x1b[2F\x1b[Jdone", "top\ndone"),
            ("wait ⠋\x08⠙\x08ok\n\x08x", "wait ok\nx"),
            ("\x1b[01;31m\x1b[Kred\x1b(B\x1b[m\x1b[K and\x1b[?25l\r\x1b[0m\n", "red and\r\n"),
            ("\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x07.", "link."),
            ("a\x1b]unended\nb\x1b[\nc\x1bé", "a\nb\ncé"),
            ("first\n\x1b[H\x1b[2Jsecond", "first\nsecond"),
        ] {
            for chunk in [1, 2, 3, 1000] {
                assert_eq!(String::from_utf8(shown(output.as_bytes(), chunk)).unwrap(), expected);
            }
        }
    }

    #[test]
    fn text_without_redrawing_is_unharmed() {
        let long = "a line\r\n\r\nanother\r\r\n\n\n".repeat(9_000);
        for text in [long.as_bytes(), b"\n\n", b"caf\xe9\n", b"\xff\xfea\0\r\0\n\0\x1b\x4e"] {
            assert!([1, 5, 100_000].iter().all(|chunk| shown(text, *chunk) == text));
        }
    }

    #[test]
    fn any_mixture_of_controls_stays_in_bounds() {
        let long = "x".repeat(5_000);
        let pieces =
            "\r \n \x08 é \x1b \x1b[ \x1b] \x1b[99999A \x1b[B \x1b[K \x1b[2K \x1b[J \x1b[9D 9";
        let pieces: Vec<_> = pieces.split(' ').chain([long.as_str(); 3]).collect();
        let (mut screen, mut seed) = (Screen::default(), 1_u32);
        for _ in 0..20_000 {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            screen.push(pieces[(seed >> 16) as usize % pieces.len()].as_bytes());
            assert!(screen.rest().len() < 2 * WINDOW_BYTES);
        }
    }
}
