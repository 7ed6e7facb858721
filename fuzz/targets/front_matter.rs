//! Front matter reads the same with a BOM and CRLF, and nothing before a `tools` field can hide it.
#![no_main]

use depute_config::front_matter::parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = 1..=text.lines().count();
    match parse(text) {
        Ok(parsed) => {
            assert!(text.trim_end().ends_with(parsed.body));
            let fields = parsed.fields.unwrap_or_default();
            assert!(fields.is_sorted_by(|earlier, later| earlier.line < later.line));
            assert!(fields.iter().all(|field| lines.contains(&field.line)));
        }
        Err((line, _)) => assert!(lines.contains(&line)),
    }

    if !text.contains('\r') {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let fields = |text| parse(text).map(|parsed| parsed.fields);
        assert_eq!(fields(text), fields(&from_windows));
    }

    let block = text.split("---").nth(1).unwrap_or_default();
    let file = format!("---\n{block}\ntools: Read\n---\nThe body.");
    if let Ok(parsed) = parse(&file)
        && parsed.body == "The body."
    {
        let last = parsed.fields.unwrap().pop().unwrap();
        assert_eq!((last.key.as_str(), last.value.as_str()), ("tools", Some("Read")));
    }
});
