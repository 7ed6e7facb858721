//! Going between stored bytes and text without loss.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::detect::detect;

/// The content of a text file, without its BOM and with its line endings as they are.
#[derive(Clone, Debug)]
pub struct Text(String);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

/// Decodes a file in whatever encoding it seems to have. `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<Text> {
    decode_borrowed(bytes).map(|(_, content)| Text(content.into_owned()))
}

/// As [`decode`], with how the text is stored and without copying UTF-8.
pub(crate) fn decode_borrowed(bytes: &[u8]) -> Option<(Charset, Cow<'_, str>)> {
    let (encoding, bom) = detect(bytes)?;
    let charset = Charset { encoding, bom };
    let (content, damaged) = encoding.decode_without_bom_handling(&bytes[bom..]);
    if damaged && encoding != UTF_8 && !charset.is_utf16() {
        // The guess was wrong. Here every byte is one character, so none can be lost.
        let charset = Charset { encoding: WINDOWS_1252, bom };
        return Some((charset, charset.decode(bytes)));
    }
    Some((charset, content))
}

/// The bytes to store for `content`, in the encoding, BOM and line endings of the file that it replaces.
///
/// Text that the old encoding cannot hold is stored as UTF-8.
pub fn encode_like(existing: Option<&[u8]>, content: &str) -> Vec<u8> {
    let existing = existing.unwrap_or_default();
    let Some((charset, old)) = decode_borrowed(existing) else { return content.into() };
    let content = if charset.bom > 0 { content.trim_start_matches('\u{FEFF}') } else { content };
    let mostly_crlf = old.matches("\r\n").count() * 2 > old.matches('\n').count();
    let content = if mostly_crlf {
        content.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        content.to_owned()
    };
    match charset.encode(&content) {
        Ok(body) => [&existing[..charset.bom], &body].concat(),
        Err(_) => content.into_bytes(),
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Charset {
    pub encoding: &'static Encoding,
    /// Length in bytes.
    pub bom: usize,
}

impl Charset {
    fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    pub fn decode(self, file: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(&file[self.bom..]).0
    }

    /// Encodes without a BOM, or gives the first character that has no code.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        if self.is_utf16() {
            let write = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(write).collect());
        }
        let exactly = |text: &str| {
            let bytes = self.encoding.encode(text).0;
            (self.encoding.decode_without_bom_handling(&bytes).0 == text)
                .then(|| bytes.into_owned())
        };
        exactly(text).ok_or_else(|| {
            let mut unfit = text.chars().filter(|c| exactly(c.encode_utf8(&mut [0; 4])).is_none());
            unfit.next().unwrap_or(char::REPLACEMENT_CHARACTER)
        })
    }

    /// How many leading bytes of `stored` were decoded to `text`.
    pub fn stored_len(self, stored: &[u8], text: &str) -> usize {
        if self.is_utf16() {
            (text.encode_utf16().count() * 2).min(stored.len())
        } else if self.encoding.is_single_byte() {
            text.chars().count().min(stored.len())
        } else if stored.starts_with(text.as_bytes()) && (self.encoding == UTF_8 || text.is_ascii())
        {
            text.len()
        } else if self.encoding == UTF_8 {
            damaged_utf8_len(stored, text)
        } else {
            self.multi_byte_len(stored, text)
        }
    }

    /// Some characters have two codes, so encoding the text again would not give its length.
    fn multi_byte_len(self, stored: &[u8], text: &str) -> usize {
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut read, mut written) = (0, 0);
        while written < text.len() && read < stored.len() {
            written += decoder.decode_to_utf8(&stored[read..=read], &mut [0; 16], false).2;
            read += 1;
        }
        read
    }
}

fn damaged_utf8_len(stored: &[u8], text: &str) -> usize {
    text.chars().fold(0, |at, c| {
        let window = &stored[at..stored.len().min(at + 4)];
        at + match window.utf8_chunks().next() {
            Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
            _ => c.len_utf8().min(window.len()),
        }
    })
}
