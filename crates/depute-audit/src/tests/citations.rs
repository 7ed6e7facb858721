use super::assert_cases;
use crate::{citations, quote_matches};

fn cited(report: &str) -> String {
    let shown = citations(report).into_iter().map(|cited| {
        let end = cited.end.map(|end| format!("-{end}")).unwrap_or_default();
        let quote = cited.quote.map(|quote| format!("={quote}")).unwrap_or_default();
        format!("{}:{}{end}{quote}", cited.path, cited.line)
    });
    shown.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_form_is_found() {
    let cases = [
        ("The bug is in src/ghost.rs:4242. I fixed it and all tests pass.", "src/ghost.rs:4242"),
        ("See `./a.py:4-7`, **b.ts:3:14** and Makefile:2.", "a.py:4-7 b.ts:3 Makefile:2"),
        (
            r#"{"calls": [{"file": "a.py", "line": 3}, {"path": "b.py", "line": 4}]}"#,
            "a.py:3 b.py:4",
        ),
        ("a.py:3,9 and b.py:4, 5 times", "a.py:3 a.py:9 b.py:4"),
        ("[a.py:3](src/a.py#L3), [it](b.rs#L1-L2), [line 5](c.go)", "src/a.py:3 b.rs:1-2 c.go:5"),
        ("On line 4 of `a.py` and lines 2 to 3 in b.py.", "a.py:4 b.py:2-3"),
        ("`a.py` (lines 3, 5 and 8), b.py, line 2, c.py L7", "a.py:3 a.py:5 a.py:8 b.py:2 c.py:7"),
        ("In a.py the rate is set on line 4. It is read on line 9.", "a.py:4 a.py:9"),
        ("**a.py**\n- Line 4: import\n- Line 9: call", "a.py:4 a.py:9"),
        ("File \"app/[id]/x.py\", line 12, in main", "app/[id]/x.py:12"),
        (
            "定义在src/a.py第4行，调用见 `b.py` 的第 3 至 5 行和c.py：7。",
            "src/a.py:4 b.py:3-5 c.py:7",
        ),
        ("[it](./b%20c.ts#L3), [that](%E6%96%87.md#L2)", "b c.ts:3 文.md:2"),
        ("Coverage is 90% in a.py:3", "a.py:3"),
        ("详见文档/说明.md:3", "文档/说明.md:3"),
        ("The call (line 9, a.py) and b.py at line 3.", "a.py:9 b.py:3"),
        ("File: a.py\nLine: 9", "a.py:9"),
        ("第 4 行（a.py）和 b.py 7 行处，c.py 的 3-5 行", "a.py:4 b.py:7 c.py:3-5"),
        ("a.py:3 calls it, and so does line 8.", "a.py:3 a.py:8"),
        ("The 4th line of a.py", "a.py:4"),
        ("`docs/read me.md:3`", "docs/read me.md:3"),
        ("| Line | File |\n|--|--|\n| 3, 5 | `a.py` |\n| L7-9 | b.py |", "a.py:3 a.py:5 b.py:7-9"),
        ("```\nsrc/a.py:3:import os\nx = 'b.py:4'\n```", "src/a.py:3"),
    ];
    assert_cases(&cases, cited);
}

#[test]
fn lookalikes_are_not_citations() {
    let reports = [
        "https://example.com/a.py:80 http://x.io/b.rs#L4 github.com/a/b.go:3",
        "localhost:8080, db.internal:5432, 10.0.0.1:22, example.com:443 at 12:30",
        "python:3.12, library/redis:7, Node.js:18, app.js:1.2.3",
        "Add a test at new.py:1.",
        "You could create tests/new.py:1 for it.",
        "建议在 new.py 第1行添加测试。",
        "src/ghost.rs:42 does not exist.",
        "a.py: 3 tests. b.py（120行）. a.py has 40 lines and an L2 cache.",
        "a.py fails, as line 3 of the output shows.",
        "| File | Lines |\n|--|--|\n| a.py | 120 |",
    ];
    assert_cases(&reports.map(|report| (report, "")), cited);
}

#[test]
fn only_clear_quotations_are_taken() {
    let cases = [
        ("`a.py:3`: `x = 1`", "a.py:3=x = 1"),
        ("Line 3 of a.py reads `stop`.", "a.py:3=stop"),
        ("It has `x = 1` (a.py:3).", "a.py:3=x = 1"),
        ("a.py 第3行是 `return x`", "a.py:3=return x"),
        ("a.py:3-4:\n```py\nx\ny\n```", "a.py:3-4=x\ny"),
        ("| File | Line | Code |\n|-|-|-|\n| a.py | 3 | `x = 1` |", "a.py:3=x = 1"),
        ("a.py:3 reads `x = 1`, with no check.", "a.py:3=x = 1"),
        ("```\na.py:3:x = 1\n```", "a.py:3=x = 1"),
        ("```py\n# a.py:3\nx = 1\n```", "a.py:3=x = 1"),
        ("```\na.c:3:1: error: expected ';'\n```", "a.c:3"),
        ("It should be:\n```py\n# a.py:3\nx = 2\n```", "a.py:3"),
        ("a.py 第3行是 `x = 1`，我改成了别的。", "a.py:3"),
        ("At a.py:3 it calls `f(x)`.", "a.py:3"),
        ("See a.py:3\n> Take care.", "a.py:3"),
        ("a.py:3 is `parse`.", "a.py:3"),
        ("a.py:3 should be `x = 2`.", "a.py:3"),
        ("I removed `x = 1` at a.py:3.", "a.py:3"),
        ("Change a.py:3 to:\n```py\nx = 2\n```", "a.py:3"),
    ];
    assert_cases(&cases, cited);
}

#[test]
fn quotations_match_loosely_but_not_wrongly() {
    let lines = "    total = round(net * rate, 'up');\n    return total";
    for quote in [
        "total=round(net*rate, \"up\")",
        "total = round(...)",
        "round()",
        "4| total = … # here\n5| return total",
    ] {
        assert!(quote_matches(quote, lines), "{quote}");
    }
    for quote in ["total = round(net + rate)", "return total ... round", "floor(...)"] {
        assert!(!quote_matches(quote, lines), "{quote}");
    }
}
