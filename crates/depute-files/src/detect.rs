//! Telling text from binary data, and guessing its encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE};

/// As in git, a NUL this near the start makes a file binary.
const HEAD_BYTES: usize = 8000;
/// The statistical detector is slow, and more text than this does not change its mind.
const SAMPLE_BYTES: usize = 16 * 1024;

/// The encoding of a file that starts with `bytes`, and the length of its BOM. `None` for binary data.
pub(crate) fn detect(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if let Some(marked) = Encoding::for_bom(head) {
        let is_utf32 = head.starts_with(b"\xFF\xFE\0\0");
        return (!is_utf32).then_some(marked);
    }
    if memchr::memchr(0, head).is_some() {
        return unmarked_utf16(head).map(|encoding| (encoding, 0));
    }
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return Some((UTF_8, 0));
    }
    let controls = head.iter().filter(|&&byte| is_foreign_control(byte.into())).count();
    if controls > 1 && controls * 20 > head.len() {
        return None;
    }
    let from_first_high = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(16)..];
    let sample = &from_first_high[..from_first_high.len().min(SAMPLE_BYTES)];
    Some((if is_mostly_utf8(sample) { UTF_8 } else { legacy(sample) }, 0))
}

fn is_foreign_control(unit: u16) -> bool {
    unit < 0x20 && !matches!(unit, 0x09..=0x0D | 0x1A | 0x1B)
}

fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let ascii_units = |read: fn([u8; 2]) -> u16| {
        let units = || head.as_chunks().0.iter().map(|&pair| read(pair));
        let ascii = units().filter(|&unit| unit < 0x80).count();
        let is_cjk = |unit| matches!(unit, 0x2010..=0x2027 | 0x3000..=0x9FFF | 0xAC00..=0xD7A3 | 0xFF00..=0xFFEF);
        let plausible =
            ascii * 2 > head.len() / 2 || units().all(|unit| unit < 0x500 || is_cjk(unit));
        if plausible && head.len() >= 4 && !units().any(is_foreign_control) { ascii } else { 0 }
    };
    match (ascii_units(u16::from_le_bytes), ascii_units(u16::from_be_bytes)) {
        _ if !head.len().is_multiple_of(2) => None,
        (0, 0) => None,
        (little, big) => Some(if little >= big { UTF_16LE } else { UTF_16BE }),
    }
}

/// UTF-8 with a few stray bytes, as careless pasting leaves it.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    let (mut wide, mut stray) = (0, 0);
    for chunk in sample.utf8_chunks() {
        // Two-byte sequences arise by chance in GBK; longer ones seldom do.
        wide += chunk.valid().chars().map(|c| c.len_utf8() - 1).sum::<usize>();
        stray += usize::from(!chunk.invalid().is_empty());
    }
    wide >= stray * 4
}

fn legacy(sample: &[u8]) -> &'static Encoding {
    if is_short_chinese(sample) {
        return GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() < SAMPLE_BYTES);
    detector.guess(None, Utf8Detection::Deny)
}

/// A few characters are too little for statistics. Takes them as GBK when all are everyday Chinese ones.
fn is_short_chinese(sample: &[u8]) -> bool {
    let high = sample.iter().filter(|byte| !byte.is_ascii()).count();
    let is_everyday = |pair: &[u8]| matches!(pair, [0xA1..=0xA3 | 0xB0..=0xD7, 0xA1..=0xFE]);
    (4..=32).contains(&high) && sample.split(u8::is_ascii).all(|run| run.chunks(2).all(is_everyday))
}
