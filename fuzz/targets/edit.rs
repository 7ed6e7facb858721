//! An edit agrees with `str::replace`, and a loose match changes only indentation and look-alikes beyond that.
//!
//! The input is the old text, `|`, the new text, `|` and the file's bytes.
#![no_main]

use depute_files::{EditError, decode, edit};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let parts: Vec<_> = input.splitn(3, |byte| *byte == b'|').collect();
    let [old, new, file] = parts[..] else { return };
    let [old, new] = [old, new].map(String::from_utf8_lossy);
    for replace_all in [false, true] {
        let outcome = edit(file, &old, &new, replace_all);
        // Other encodings and line endings have no simple oracle, but must not panic.
        let Ok(text) = str::from_utf8(file) else { continue };
        if input.contains(&b'\r') || decode(file).is_none_or(|read| read.as_str() != text) {
            continue;
        }
        let matches = text.matches(&*old).count();
        match outcome {
            Ok(edited) if matches > 0 => {
                assert_eq!(str::from_utf8(&edited.bytes), Ok(&*text.replace(&*old, &new)));
                assert!(edited.replacements == matches && (replace_all || matches == 1));
            }
            Ok(edited) if edited.replacements > 1 => assert!(replace_all),
            Ok(edited) => {
                let after = ink(str::from_utf8(&edited.bytes).unwrap());
                let [text, old, new] = [text, &old, &new].map(ink);
                let replaced_at = |at: usize| {
                    let rest = text[at..].strip_prefix(&old);
                    rest.is_some_and(|rest| after == [&text[..at], &new, rest].concat())
                };
                assert!((0..=text.len()).filter(|at| text.is_char_boundary(*at)).any(replaced_at));
            }
            Err(EditError::NotFound { .. }) => assert_eq!(matches, 0),
            Err(_) => {}
        }
    }
});

/// The text without white space, and without the marks that have look-alikes.
fn ink(text: &str) -> String {
    let is_mark = |c: char| {
        "'\"-.\u{ad}\u{2bc}\u{2212}\u{feff}".contains(c) || ('\u{2000}'..='\u{2060}').contains(&c)
    };
    text.chars().filter(|c| !c.is_whitespace() && !is_mark(*c)).collect()
}
