//! Markdown, code, diffs and widths.

use crate::text::{Row, code, diff, fit, markdown, paragraph};
use crate::theme::{AGENT, BAD, GOOD, PLAIN};

fn lines(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
}

#[test]
fn markdown_blocks() {
    let text = "# Title\nSee [docs](https://example.com) and `Vec<T>`.\n\n1. one that is long enough to wrap around the edge\n   - inner\n2. two\n\n\
        > quoted\n\n| Name | Note |\n|-|-|\n| 中文 | a cell that is long enough to be wrapped |\n\n---\n```rust\nfn main() {\n\n\tgo();\n}\n```\nEnd";
    insta::assert_snapshot!(lines(&markdown(text, 40)).join("\n"));
}

#[test]
fn deep_nesting_stays_on_the_screen() {
    let rows = markdown(&(">".repeat(20_000) + " deep"), 40);
    assert_eq!(lines(&rows), ["▎ ".repeat(8) + "deep"]);
}

#[test]
fn text_is_measured_in_columns() {
    assert_eq!(
        lines(&paragraph("一二三四，五 👩‍🔬 six seventeenth", PLAIN, 8)),
        ["一二三", "四，五", "👩‍🔬 six", "seventee", "nth"]
    );
    assert_eq!([fit("一二三", 4), fit("一\n二", 6), fit("abc", 0)], ["一… ", "一 二 ", ""]);
}

#[test]
fn code_is_coloured_by_its_language() {
    let style_of = |language, word: &str| {
        let spans = code("return \"x\"", language, 40).remove(0).spans;
        spans.into_iter().find(|span| span.content.contains(word)).unwrap().style
    };
    assert_eq!(
        [style_of("py", "return"), style_of("py", "x"), style_of("?", "x")],
        [AGENT, GOOD, PLAIN]
    );
}

#[test]
fn a_removed_line_that_looks_like_a_header_is_shown_as_removed() {
    let rows = diff("--- a/q.sql\n+++ b/q.sql\n@@ -3 +3 @@\n--- old\n+++ new\n", 40);
    assert_eq!(lines(&rows), ["q.sql", "   3 - -- old", "   3 + ++ new"]);
    assert_eq!([rows[1].spans[1].style, rows[2].spans[1].style], [BAD, GOOD]);
}
