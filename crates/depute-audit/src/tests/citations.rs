use super::assert_cases;
use crate::{Fit, citations};

fn cited(report: &str) -> String {
    let shown = citations(report).into_iter().map(|cited| {
        let end = cited.end.map(|end| format!("-{end}")).unwrap_or_default();
        format!("{}:{}{end}", cited.path, cited.line)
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

const SOURCE: &str = "import rates

# Totals are rounded up.
def total(net, rate: float = 1):
    gross = round(
        net * rate, 'up')
    return gross

def discount(net):
    return net - rates.lookup(net)
";

fn fit(report: &str) -> String {
    let lines: Vec<_> = SOURCE.lines().collect();
    let worst = citations(report).iter().map(|cited| cited.fit(&lines)).max();
    let word = |fit| match fit {
        Fit::Confirmed | Fit::Possible => "fits",
        Fit::Contradicted => "wrong",
        Fit::PastTheEnd => "missing",
    };
    worst.map_or("none", word).to_owned()
}

#[test]
fn what_is_put_on_a_line_may_be_abridged_or_stand_around_it() {
    let reports = [
        "a.py:4: `def total(net, rate)`",
        "`total` (a.py:3) rounds up.",
        "`total()` at a.py:7 returns it.",
        "a.py:5 reads `gross = round(net*rate, \"up\")`.",
        "a.py:4-7:\n```py\ndef total(net, rate: float = 1):\n    ...  # rounds\n    return gross\n```",
        "a.py:7 should be `return net`.",
        "I removed `x = 1` at a.py:3.",
        "Change a.py:7 to:\n```py\nreturn int(gross)\n```",
        "`discount` (a.py:5) differs from `round` here.",
        "See a.py:9-11.",
    ];
    assert_cases(&reports.map(|report| (report, "fits")), fit);
}

#[test]
fn a_name_or_a_quotation_on_the_wrong_line_is_found() {
    let cases = [
        ("`discount` is defined at a.py:4.", "wrong"),
        ("`refund` is defined at a.py:9.", "wrong"),
        ("a.py:7 calls `lookup`.", "wrong"),
        ("**`total`** (line 10 of a.py)", "wrong"),
        ("## a.py\n| Name | Line |\n|-|-|\n| `discount` | 1 |", "wrong"),
        ("a.py:10 reads `return net + rates.lookup(net)`.", "wrong"),
        ("a.py 第1行是 `import sys`", "wrong"),
        ("```\na.py:7:return gross(1)\n```", "wrong"),
        ("In a.py:1:\n```py\nreturn net - rates.lookup(net)\n```", "wrong"),
        ("a.py:11 and a.py:2", "missing"),
        ("a.py:0", "missing"),
    ];
    assert_cases(&cases, fit);
}
