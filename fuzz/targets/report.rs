//! Citations come from the report's own words, and no text makes a reader of reports or of output panic.
#![no_main]

use depute_audit::{
    Claims, blocker, citations, commits, is_pointer, named_files, only_looks, runs, start_failure,
    test_change,
};
use depute_log::Stage;

libfuzzer_sys::fuzz_target!(|report: &str| {
    let cited = citations(report);
    let decoded = percent_encoding::percent_decode_str(report).decode_utf8_lossy();
    let lines: Vec<_> = report.lines().collect();
    for citation in &cited {
        assert!(!citation.path.is_empty() && decoded.contains(&citation.path), "{citation:?}");
        assert!(citation.end.is_none_or(|end| end > citation.line), "{citation:?}");
        citation.fit(&lines);
    }

    // The first line also serves as a file's name, and the rest as its text.
    let (path, text) = report.split_once('\n').unwrap_or_default();
    if let Some(change) = test_change(path, Some(text), Some(text), "make test") {
        assert_eq!(change.original.as_deref(), Some(text));
    }
    test_change(path, Some(text), text.get(..text.len() / 2), "make test");

    // These have no oracle, but must not panic.
    let stages = [Stage { command: lines.first().unwrap_or(&"").to_string(), exit: None }];
    runs(&stages, |_| false, report);
    commits(&stages, report);
    start_failure(&stages[0].command, report);
    only_looks(&stages);
    named_files(report);
    Claims::of(report);
    blocker(report);
    is_pointer(report);
});
