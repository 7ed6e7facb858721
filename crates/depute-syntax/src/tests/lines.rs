use std::fs;
use std::path::Path;

use super::{search, unmark};
use crate::{Kind, line_kinds};

#[track_caller]
fn check_lines(path: &str, fixture: &str) {
    let (source, marks) = unmark(fixture);
    let lines: Vec<u32> = marks.iter().map(|(line, _)| *line).collect();
    let kinds = line_kinds(Path::new(path), &source, &lines).unwrap();
    for ((line, expected), kind) in marks.into_iter().zip(kinds) {
        assert_eq!(kind.to_string(), expected, "{path}:{line}");
    }
}

#[test]
fn each_line_has_the_kind_of_its_most_telling_token() {
    check_lines(
        "a.py",
        r#"from a import (  @import
    b,  @import
  @import
)  @import
LIMIT = 3  @definition
def f(x=g()):  @definition
    """One\n  @string
  @string
    parse(x)  @string
    """  @string
    # g()  @comment
    x = parse(s)  # why  @call
    y = "parse(s)"  @other
    return (parse  @call
        (s))  @other
  @other"#,
    );
    check_lines(
        "a.rs",
        "/// f()  @comment\n  @other\nuse a::{  @import\n  b,  @import\n};  @import\n\
         /* a  @comment\n  @comment\n*/  @comment\nfn f() {  @definition\n  g!(1);  @call\n} // end  @other",
    );
    check_lines(
        "a.js",
        "const a = require('a');  @import\nexport function f() {}  @definition\n\
         export { f };  @import\nconst b = a(1);  @call",
    );
}

#[test]
fn lines_and_languages_that_do_not_exist() {
    assert_eq!(line_kinds(Path::new("a.md"), "f()", &[1]), None);
    let kinds = line_kinds(Path::new("a.py"), "\u{feff}f()\r\n", &[0, 1, 2, u32::MAX]);
    assert_eq!(kinds.unwrap(), [Kind::Other, Kind::Call, Kind::Other, Kind::Other]);
}

#[test]
fn the_parse_date_task_has_six_calls_of_which_grep_shows_five() {
    let repo = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../evals/parse-date/repo");
    let found = search(&repo, "parse_date").found;
    let calls = found.iter().filter(|r| r.kind == Kind::Call && !r.path.starts_with("tests/"));
    let calls: Vec<_> = calls.map(|r| (r.path.as_str(), r.line, r.alias.as_deref())).collect();
    assert_eq!(
        calls,
        [
            ("shop/billing.py", 11, None),
            ("shop/importer.py", 11, Some("to_date")),
            ("shop/orders.py", 10, None),
            ("shop/promotions.py", 12, None),
            ("shop/reports.py", 11, None),
            ("shop/shipping.py", 10, None),
        ]
    );

    let (mut kinds, mut in_tests) = (Vec::new(), 0);
    for entry in depute_files::walk(&repo).build().map(Result::unwrap) {
        let source = fs::read_to_string(entry.path()).unwrap_or_default();
        let hits = (1..).zip(source.lines()).filter(|(_, text)| text.contains("parse_date"));
        let lines: Vec<u32> = hits.map(|(line, _)| line).collect();
        if entry.path().starts_with(repo.join("tests")) {
            in_tests += lines.len();
        } else if !lines.is_empty() {
            kinds.extend(line_kinds(entry.path(), &source, &lines).unwrap());
        }
    }
    let count = |kind| kinds.iter().filter(|found| **found == kind).count();
    assert_eq!(
        [Kind::Call, Kind::Import, Kind::Comment, Kind::Definition].map(count),
        [5, 6, 3, 1]
    );
    assert_eq!((in_tests, kinds.len() + in_tests), (9, 24));
}
