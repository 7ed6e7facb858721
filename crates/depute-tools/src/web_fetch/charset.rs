//! A page's bytes as text.

use encoding_rs::Encoding;

/// How far into a page a `<meta>` may name its charset.
const HEAD_BYTES: usize = 4_096;

/// Decodes by the BOM, the header, the page's own word or a guess, in that order. `None` for binary data.
pub(super) fn decode(body: &[u8], content_type: &str) -> Option<String> {
    let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]).to_lowercase();
    let tags = head.split("<meta").skip(1).filter_map(|rest| rest.split('>').next());
    // A page whose tags can be read as ASCII is not in UTF-16, whatever it says.
    let in_page = || tags.clone().find_map(named_in).map(Encoding::output_encoding);
    match named_in(content_type).or_else(in_page) {
        Some(encoding) => {
            Some(encoding.decode(body).0.into_owned()).filter(|text| !is_binary(text))
        }
        None => depute_files::decode(body).map(depute_files::Text::into_string),
    }
}

fn is_binary(text: &str) -> bool {
    text.bytes().take(HEAD_BYTES).any(|byte| byte == 0)
}

fn named_in(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, KOI8_R, SHIFT_JIS};

    use super::decode;

    #[test]
    fn the_header_beats_the_page_which_beats_a_guess() {
        for (text, encoding, content_type) in [
            ("<meta charset=utf-8>да", KOI8_R, "text/html; charset=\"koi8-r\""),
            (
                "<META http-equiv=x content='text/html; charset=Shift_JIS'>日",
                SHIFT_JIS,
                "text/html",
            ),
            ("<p>这是一个没有声明编码的页面</p>", GBK, ""),
        ] {
            assert_eq!(decode(&encoding.encode(text).0, content_type).as_deref(), Some(text));
        }
        assert_eq!(decode(b"\xFF\xFEh\0i\0", "text/plain; charset=utf-8").as_deref(), Some("hi"));
        assert_eq!(decode(b"PK\x03\x04\0\0\x08", "application/zip; charset=utf-8"), None);
    }
}
