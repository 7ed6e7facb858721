use std::path::Path;

use depute_files::Workspace;

use super::{project, rows, search};
use crate::{RefsError, refs};

#[test]
fn files_as_people_save_them() {
    let utf16 = "\u{feff}x = 1\r\nparse(x)\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gbk = b"# \xc8\xd5\xc6\xda\xbd\xe2\xce\xf6\xba\xaf\xca\xfd\r\nparse(x)\r\n".to_vec();
    let broken = b"def (:\nx = 1\n\nparse(x)\n".to_vec();
    let dir = project([("a.py", utf16), ("b.py", gbk), ("c.py", broken)]);
    let references = search(dir.path(), "parse");
    assert_eq!(rows(&references), ["a.py:2 call", "b.py:2 call", "c.py:4 call"]);
    assert!(references.found.iter().all(|row| row.text == "parse(x)"));
    assert_eq!(references.limits, ["c.py: parsed with errors, so a kind may be wrong"]);
}

#[test]
fn deep_trees_and_long_lines() {
    let deep = format!("{}parse('日期'){}", "[".repeat(20_000), "]".repeat(20_000));
    let references = search(project([("a.js", deep)]).path(), "parse");
    assert_eq!(rows(&references), ["a.js:1 call"]);
    let text = &references.found[0].text;
    assert!(text.contains("parse('日期')") && text.len() < 210, "{text}");
}

#[test]
fn it_says_what_it_could_not_follow() {
    let chain: String = (0..80).map(|n| format!("a{} = a{n}\n", n + 1)).collect();
    let dir = project([
        ("big.py", " ".repeat(5 << 20)),
        ("a.rb", "parse(x)".into()),
        ("b.rb", "other(x)".into()),
        ("chain.py", format!("a0 = m.parse\n{chain}")),
        ("dynamic.py", "run(parse)\ngetattr(m, 'parse')\n".into()),
    ]);
    let limits = search(dir.path(), "parse").limits;
    let places: Vec<_> = limits.iter().map(|limit| limit.split_once(": ").unwrap().0).collect();
    assert_eq!(places, ["big.py", "a.rb", "chain.py", "dynamic.py:1", "dynamic.py:2"]);
}

#[test]
fn under_and_visible_narrow_the_report() {
    let dir = project([
        ("compat.py", "from dates import parse as p"),
        ("app/a.py", "from compat import p\np()"),
        ("app/secret.py", "parse()"),
    ]);
    let workspace = Workspace::new(dir.path(), &[]).unwrap();
    let find =
        |symbol, under| refs(&workspace, symbol, Path::new(under), &|p| !p.ends_with("secret.py"));
    assert_eq!(rows(&find("parse", "app").unwrap()), ["app/a.py:1 import", "app/a.py:2 call"]);
    assert!(matches!(find("parse", "missing"), Err(RefsError::Unreadable { .. })));
    assert!(matches!(find("parse", ".."), Err(RefsError::Outside(_))));
    for symbol in ["", "::", "two words", "a|b", "f(x)"] {
        assert!(matches!(find(symbol, "."), Err(RefsError::NotASymbol(_))), "{symbol}");
    }
}

#[test]
fn rendering_puts_calls_first_and_keeps_to_its_size() {
    let source = "from dates import parse as p\np('\x1b[2J')\nparse(2)\n";
    let references = search(project([("a.py", source)]).path(), "parse");
    assert_eq!(
        references.render(1000).text,
        "2 calls, 1 import\na.py:2 [call as p] p(' [2J')\na.py:3 [call] parse(2)\n\
         a.py:1 [import as p] from dates import parse as p"
    );
    let short = references.render(90);
    assert!(
        short.text.len() <= 90 && short.text.ends_with("2 more not shown; give a narrower path")
    );
    assert_eq!(short.shown, [("a.py".to_owned(), 2)]);
    assert_eq!(
        serde_json::to_string(&references.found[2]).unwrap(),
        r#"{"path":"a.py","line":3,"kind":"call","text":"parse(2)"}"#
    );
}
