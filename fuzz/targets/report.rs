//! Citations and claims come from the report's own words, whatever its line endings.
#![no_main]

use depute_audit::{
    Ran, Record, citations, claims, holds_call_markup, is_pointer, quote_matches, unsupported,
};

libfuzzer_sys::fuzz_target!(|report: &str| {
    let (cited, claimed) = (citations(report), claims(report));
    let decoded = percent_encoding::percent_decode_str(report).decode_utf8_lossy();
    for citation in &cited {
        assert!(!citation.path.is_empty() && decoded.contains(&citation.path), "{citation:?}");
        assert!(citation.end.is_none_or(|end| end > citation.line), "{citation:?}");
        if let Some(quote) = &citation.quote {
            assert!(quote_matches(quote, quote), "an exact quotation is refused: {quote:?}");
        }
    }
    assert!(claimed.iter().all(|claim| report.contains(&claim.sentence)));
    if !report.contains('\r') {
        let from_windows = report.replace('\n', "\r\n");
        assert_eq!((&cited, &claimed), (&citations(&from_windows), &claims(&from_windows)));
    }

    // These have no oracle, but must not panic.
    let commands = [Ran { command: report, exit: Some(0), output_tail: report }];
    unsupported(&claimed, &Record { changed: &[report.to_owned()], commands: &commands });
    is_pointer(report);
    holds_call_markup(report);
});
