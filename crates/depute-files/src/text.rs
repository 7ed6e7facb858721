//! Converts between stored bytes and text. All of depute decodes through [`Charset::detect`].

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// As in git, a NUL this near the start makes a file binary.
const HEAD_BYTES: usize = 8000;
/// The detector is slow, so it reads only this far past the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 16 * 1024;

/// Returns a file's text without its BOM and with its own line endings, or `None` if it is binary.
pub fn decode(bytes: &[u8]) -> Option<String> {
    Some(Charset::detect(bytes, None)?.decode(bytes).into_owned())
}

/// The bytes to store for `content`, in the encoding, BOM and line endings of the file that it replaces.
///
/// Text that the old encoding cannot hold is stored as UTF-8.
pub fn encode_like(existing: Option<&[u8]>, content: &str) -> Vec<u8> {
    let existing = existing.unwrap_or_default();
    let Some(charset) = Charset::detect(existing, None) else { return content.into() };
    let old = charset.decode(existing);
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

/// How a text is stored.
#[derive(Clone, Copy, Debug)]
pub struct Charset {
    pub encoding: &'static Encoding,
    /// The length of the byte order mark, which is 0 if there is none.
    pub bom: usize,
}

impl Charset {
    pub const UTF_8: Self = Self { encoding: UTF_8, bom: 0 };

    /// Goes by the BOM, then by the `label` from an HTTP header, then by whether the bytes are
    /// UTF-8, and then by chardetng's guess. Returns `None` for binary data.
    pub fn detect(bytes: &[u8], label: Option<&str>) -> Option<Self> {
        let labelled = || Some((Encoding::for_label_no_replacement(label?.as_bytes())?, 0));
        let declared = Encoding::for_bom(bytes).or_else(labelled);
        let charset = declared.map_or(Self::UTF_8, |(encoding, bom)| Self { encoding, bom });
        if charset.decode(&bytes[..bytes.len().min(HEAD_BYTES)]).contains('\0') {
            return None;
        }
        if declared.is_some() || is_utf8(bytes) {
            return Some(charset);
        }
        let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        // The bytes may have been cut inside a character, so their end is not declared.
        detector.feed(&bytes[..end], false);
        Some(Self { encoding: detector.guess(None, Utf8Detection::Allow), bom: 0 })
    }

    /// Decodes a whole file, BOM included. Invalid bytes become U+FFFD.
    pub fn decode(self, file: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(file.get(self.bom..).unwrap_or_default()).0
    }

    /// Encodes text without a BOM. The error is the first character that the encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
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

    /// Returns how many leading bytes of `stored` were decoded to `text`. Encoding the text again
    /// would not tell, because some characters have two codes and invalid bytes have none.
    pub(crate) fn stored_len(self, stored: &[u8], text: &str) -> usize {
        if self.encoding == UTF_8 && stored.starts_with(text.as_bytes()) {
            return text.len();
        }
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut read, mut written) = (0, 0);
        while written < text.len() && read < stored.len() {
            written += decoder.decode_to_utf8(&stored[read..=read], &mut [0; 16], false).2;
            read += 1;
        }
        read
    }
}

/// chardetng rules UTF-8 out at the first bad byte. One stray byte, or a character that `cut` has split, would then
/// garble the whole text, and an edit would write a legacy encoding into it.
fn is_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().len() - chunk.valid().chars().count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    good >= 4 * bad
}
