//! Turns the bytes that commands print into text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// Detection is slow, and no better for seeing more than this.
const SAMPLE_BYTES: usize = 16 * 1024;

/// Decodes line by line, because one command may print files in several encodings.
pub fn decode(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return encoding.decode_with_bom_removal(bytes).0.into_owned();
    }
    if let Ok(text) = str::from_utf8(bytes) {
        return text.to_owned();
    }
    let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
    let sample: Vec<u8> =
        lines().filter(|line| is_legacy(line)).flatten().copied().take(SAMPLE_BYTES).collect();
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let legacy = detector.guess(None, Utf8Detection::Deny);
    lines()
        .map(|line| {
            if is_legacy(line) { legacy } else { encoding_rs::UTF_8 }
                .decode_without_bom_handling(line)
                .0
        })
        .collect()
}

/// Tells another encoding from UTF-8 that was merely cut inside a character.
fn is_legacy(line: &[u8]) -> bool {
    let (mut valid, mut invalid) = (0, 0);
    for chunk in line.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| c.len_utf8() > 2).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    invalid > valid
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn lines_in_gbk_and_utf8_both_read_right() {
        let gbk = encoding_rs::GBK.encode("错误：找不到指定的文件，请检查路径\n").0;
        let bytes = ["naïve ✓\n".as_bytes(), &gbk].concat();
        assert_eq!(decode(&bytes), "naïve ✓\n错误：找不到指定的文件，请检查路径\n");
    }

    #[test]
    fn latin1_and_utf16_read_right() {
        assert_eq!(decode(b"caf\xe9 cr\xe8me br\xfbl\xe9e\n"), "café crème brûlée\n");
        assert_eq!(decode(b"\xff\xfeh\0i\0\n\0"), "hi\n");
    }

    #[test]
    fn a_cut_character_spoils_only_itself() {
        assert_eq!(decode(&"你好世界".as_bytes()[..11]), "你好世\u{fffd}");
    }
}
