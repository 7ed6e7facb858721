//! Keeps provider keys out of text.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem;
use parking_lot::RwLock;

/// What stands in the place of a key.
pub const REDACTED: &str = "[redacted key]";

/// A key with one of these words and no digit is a placeholder from an example file.
const PLACEHOLDER_WORDS: [&str; 8] =
    ["your", "here", "placeholder", "changeme", "change", "replace", "example", "insert"];
/// What depute writes where it has cut a text short, and where it goes on with one.
const CUTS: [&str; 3] = [crate::CUT_MARK, "…", "\n[... "];
const RESUMPTIONS: [&str; 2] = ["…", " ...]\n"];
/// A piece of a key that is shorter than this reveals little, and could easily be ordinary text.
const LEAST_PIECE_BYTES: usize = 8;

/// Its clones share their keys, so all of them know a key that one has learnt.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    secrets: Arc<RwLock<Arc<[String]>>>,
}

/// Redacts bytes that come in pieces. It holds back whatever may be the start of a key.
#[derive(Clone, Default)]
pub struct StreamRedactor {
    redactor: Redactor,
    held: Vec<u8>,
}

impl Redactor {
    pub fn new(secrets: Vec<String>) -> Self {
        let redactor = Self::default();
        redactor.learn(secrets);
        redactor
    }

    /// Adds keys that turn up later, such as a renewed token.
    pub fn learn(&self, keys: impl IntoIterator<Item = String>) {
        // Local servers take stand-in keys such as `ollama`. Replacing those would only damage ordinary text.
        let is_real = |key: &String| match key.contains(|c: char| c.is_ascii_digit()) {
            true => key.len() >= 8,
            false => key.len() >= 12 && !is_placeholder(key),
        };
        let mut known = self.secrets.write();
        let mut all: Vec<_> =
            keys.into_iter().filter(|key| is_real(key) && !known.contains(key)).collect();
        if !all.is_empty() {
            all.extend_from_slice(&known);
            all.sort_by_key(|key| std::cmp::Reverse(key.len()));
            *known = all.into();
        }
    }

    pub fn secrets(&self) -> Arc<[String]> {
        self.secrets.read().clone()
    }

    /// Replaces each key, and each piece of one that a cut has left.
    pub fn redact<'a>(&self, text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        let mut text = text.into();
        for key in self.secrets().iter() {
            if text.contains(key.as_str()) {
                text = text.replace(key, REDACTED).into();
            }
            for cut in CUTS {
                text = replace_pieces(text, cut, |before, _| {
                    (
                        starts(key)
                            .filter(|start| before.ends_with(start))
                            .map(str::len)
                            .max()
                            .unwrap_or(0),
                        0,
                    )
                });
            }
            for cut in RESUMPTIONS {
                text = replace_pieces(text, cut, |_, after| {
                    let mut ends = (1..key.len()).filter_map(|start| key.get(start..));
                    (0, ends.find(|end| after.starts_with(end)).map_or(0, str::len))
                });
            }
        }
        text
    }

    pub fn stream(&self) -> StreamRedactor {
        StreamRedactor { redactor: self.clone(), held: Vec::new() }
    }
}

impl StreamRedactor {
    /// The bytes that can be passed on.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        self.release(false)
    }

    /// What was held back, once nothing more will come.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(true)
    }

    /// A key within the possible start of a longer one waits too, since replacing it would leave the rest of that one.
    fn release(&mut self, is_all: bool) -> Vec<u8> {
        let (bytes, secrets) = (std::mem::take(&mut self.held), self.redactor.secrets());
        let open_from = |from: usize| {
            let keys = secrets.iter().filter(|_| !is_all).map(String::as_bytes);
            let starts = keys.flat_map(|key| (1..key.len()).map(|end| &key[..end]));
            let open = starts.filter(|start| bytes[from..].ends_with(start)).map(<[u8]>::len);
            bytes.len() - open.max().unwrap_or(0)
        };
        let find = |key: &[u8], from: usize| Some(from + memmem::find(&bytes[from..], key)?);
        let keys = secrets.iter().map(String::as_bytes);
        let mut next: Vec<_> = keys.filter_map(|key| Some((find(key, 0)?, key))).collect();
        let (mut clean, mut from, mut open) = (Vec::new(), 0, open_from(0));
        // The keys are sorted by length, so of those that start at one place the longest is taken.
        while let Some(&(at, key)) = next.iter().min_by_key(|(at, _)| *at)
            && at < open
        {
            clean.extend([&bytes[from..at], REDACTED.as_bytes()].concat());
            from = at + key.len();
            next.retain_mut(|(at, key)| {
                *at >= from || find(key, from).map(|it| *at = it).is_some()
            });
            if from > open {
                open = open_from(from);
            }
        }
        clean.extend_from_slice(&bytes[from..open]);
        self.held = bytes[open..].to_vec();
        clean
    }
}

fn starts(key: &str) -> impl Iterator<Item = &str> {
    (1..key.len()).filter_map(|end| key.get(..end))
}

/// Redacts the pieces of keys at each cut. `lengths` says how many bytes before and after a cut
/// belong to a key.
fn replace_pieces<'a>(
    mut text: Cow<'a, str>,
    cut: &str,
    lengths: impl Fn(&str, &str) -> (usize, usize),
) -> Cow<'a, str> {
    let piece = |(at, _): (usize, &str)| match lengths(&text[..at], &text[at + cut.len()..]) {
        (before @ LEAST_PIECE_BYTES.., _) => Some(at - before..at),
        (_, after @ LEAST_PIECE_BYTES..) => Some(at + cut.len()..at + cut.len() + after),
        _ => None,
    };
    let pieces: Vec<_> = text.rmatch_indices(cut).filter_map(piece).collect();
    let mut untouched = usize::MAX;
    for piece in pieces {
        if piece.end <= std::mem::replace(&mut untouched, piece.start) {
            text.to_mut().replace_range(piece, REDACTED);
        }
    }
    text
}

fn is_placeholder(key: &str) -> bool {
    let key = key.to_lowercase();
    key.contains("xxxxxx")
        || key.split(|c: char| !c.is_alphabetic()).any(|word| PLACEHOLDER_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::Redactor;

    const KEY: &str = "sk-made-up-0123456789abcdef";

    #[test]
    fn a_stream_is_redacted_however_it_is_split() {
        let text = format!("a {KEY}{KEY} sk-made s");
        for size in 1..text.len() {
            let mut stream = Redactor::new(vec![KEY.into()]).stream();
            let mut out: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
            out.extend(stream.finish());
            assert_eq!(String::from_utf8(out).unwrap(), "a [redacted key][redacted key] sk-made s");
        }
    }

    #[test]
    fn a_split_leaves_nothing_of_a_key_that_holds_another_or_is_not_ascii() {
        let keys = ["sk-12345", "sk-12345678", "ann:sk-12345@db", "pässwort-1"];
        let text = "sk-12345678 ann:sk-12345@db pässwort-1 ann:sk-12345";
        for size in 1..text.len() {
            let mut stream = Redactor::new(keys.map(String::from).into()).stream();
            let mut out: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
            out.extend(stream.finish());
            let expected = "[redacted key] [redacted key] [redacted key] ann:[redacted key]";
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }

    #[test]
    fn the_pieces_that_a_cut_leaves_are_redacted() {
        let redactor = Redactor::new(vec![KEY.into()]);
        let cut = format!("…{} b {} [line cut] sk-…", &KEY[3..], &KEY[..20]);
        assert_eq!(redactor.redact(cut), "…[redacted key] b [redacted key] [line cut] sk-…");
    }

    #[test]
    fn a_placeholder_is_no_key() {
        let keys = ["your-api-key-here", "<YOUR_KEY_GOES_IN>", "sk-xxxxxxxxxxxx", "ollama", KEY];
        assert_eq!(*Redactor::new(keys.map(String::from).to_vec()).secrets(), [KEY]);
    }
}
