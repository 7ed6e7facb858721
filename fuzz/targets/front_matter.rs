//! Front matter reads the same with a BOM and CRLF, and nothing before a `tools` field can hide it.
#![no_main]

use depute_config::ConfigError;
use depute_config::front_matter::{self, Parsed};

fn parse(text: &str) -> Result<Parsed<'_>, ConfigError> {
    front_matter::parse("a.md".as_ref(), text)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Reading a file has already turned each carriage return into a line feed.
    let text = &text.replace('\r', "\n");
    let lines = 1..=text.lines().count();
    if let Ok(parsed) = parse(text) {
        assert!(text.trim_end().ends_with(parsed.body));
        assert!(parsed.fields.iter().flatten().all(|field| lines.contains(&field.line)));
    }

    let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let fields = |text| parse(text).map(|parsed| parsed.fields);
    assert_eq!(fields(text), fields(&from_windows));

    let block = text.split("---").nth(1).unwrap_or_default();
    let file = format!("---\n{block}\ntools: Read\n---\nThe body.");
    if let Ok(parsed) = parse(&file)
        && parsed.body == "The body."
    {
        let fields = parsed.fields.unwrap();
        assert!(fields.iter().any(|field| field.key == "tools" && field.value == "Read"));
    }
});
