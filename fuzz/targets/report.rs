//! Citations come from the report's own words, and no text makes a reader of reports or of output panic.
#![no_main]

use depute_audit::{
    Claims, blocker, citations, commits, is_pointer, runs, start_failure,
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

    // These have no oracle, but must not panic.
    let stages = [Stage { command: lines.first().unwrap_or(&"").to_string(), exit: None }];
    runs(&stages, |_| false, report);
    commits(&stages, report);
    start_failure(&stages[0].command, report);
    Claims::of(report);
    blocker(report);
    is_pointer(report);
});
