//! A model's Markdown on its way to the terminal.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../crates/depute-tui/src/text/mod.rs"]
mod text;
#[path = "../../crates/depute-tui/src/theme.rs"]
mod theme;

libfuzzer_sys::fuzz_target!(|given: &str| {
    let width = given.len() % 90;
    for row in [text::markdown(given, width), text::diff(given, width)].concat() {
        assert!(!row.to_string().contains(char::is_control), "{row:?}");
    }
    let rows = text::paragraph(given, theme::PLAIN, width + 8);
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).count();
    assert_eq!(rows.iter().map(|row| letters(&row.to_string())).sum::<usize>(), letters(given));
});
