use std::path::Path;

use serde_json::{Value, json};

use super::Items;

fn read(name: &str, bytes: &[u8], wanted: &[&str]) -> Result<Value, String> {
    let items = Items::read(bytes, Path::new(name), None, wanted);
    items.map(|items| items.values.into()).map_err(|error| error.to_string())
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let expected = json!([{"name": "张三", "note": "a, b"}, {"name": "Bo", "note": ""}]);
    let plain = "name,note\n张三,\"a, b\"\nBo,\n";
    let utf16: Vec<_> = "\u{feff}name\tnote\r\n张三\ta, b\r\nBo\t\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved = [
        plain.as_bytes(),
        &utf16,
        "```csv\nname,note\n张三,\"a, b\"\nBo,\n```\n".as_bytes(),
        "name,note\r张三,\"a, b\"\rBo".as_bytes(),
        "sep=;\nname;note\n张三;a, b\nBo;\n".as_bytes(),
        "People,\n\n name , note ,,\n,,\n张三,\"a, b\",,\nname,note\nBo,,,\n,,\n".as_bytes(),
    ];
    for bytes in saved {
        for (name, wanted) in [("a.CSV", &[][..]), ("a.csv", &["Name"]), ("-", &["note"])] {
            let text = String::from_utf8_lossy(bytes);
            assert_eq!(read(name, bytes, wanted), Ok(expected.clone()), "{name}: {text}");
        }
    }
}

#[test]
fn json_is_known_by_its_content_and_lines_are_not_mistaken_for_it() {
    let rows = json!([{"a": 1}, {"a": 2}]);
    assert_eq!(read("-", b"{\"a\":1}\r\n\r\n{\n\"a\":2}", &[]), Ok(rows.clone()));
    assert_eq!(read("a.jsonl", b"// two\n{\"a\":1}\n{\"a\":2}", &[]), Ok(rows.clone()));
    assert_eq!(read("-", b" [{\"a\":1},\n{\"a\":2}]\n", &[]), Ok(rows));
    assert_eq!(read("-", b"[1] Lee\n\n a,b \n", &[]), Ok(json!(["[1] Lee", "a,b"])));
}

#[test]
fn damage_is_named_with_its_line() {
    for (name, text, fault) in [
        ("a.csv", "a,b\n\n1,\"x\n2,y\n", "row at line 3 is never closed"),
        ("a.csv", "a,b\nAda, \"x\"\n", "line 2 is never closed, or does not enclose"),
        ("a.tsv", "a\tb\n1\t2\n\"Foo\" broke\t5\n", "a quote in the row at line 3"),
        ("a.csv", "a,b\n1,2\n1,2,3\n", "line 3 has 3 cells"),
        ("a.csv", "id,b\n", "no items"),
        ("a.csv", "a,a\n1,2\n", "`a` twice"),
        ("a.jsonl", "{\"a\":1}\n{a:2}\n", "line 2"),
        ("a.json", &"[".repeat(100_000), "not valid JSON"),
        ("a.txt", &"x\n".repeat(100_001), "over 100,000 items"),
    ] {
        let error = read(name, text.as_bytes(), if text.starts_with("a,") { &["a"] } else { &[] })
            .unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn quotes_and_wrappers_are_read_as_people_mean_them() {
    for (name, text, expected) in [
        ("a.csv", "a,b\n Ada ,\"x,\ny\" \n", json!([{"a": "Ada", "b": "x,\ny"}])),
        ("a.tsv", "a\tb\nThe \"Foo\"\t5\"\n", json!([{"a": "The \"Foo\"", "b": "5\""}])),
        ("a.csv", "a,b\n\"say \"\"hi\"\"\",\"\"\n", json!([{"a": "say \"hi\"", "b": ""}])),
        ("a.json", r#"{"items": ["x", "y"]}"#, json!(["x", "y"])),
    ] {
        assert_eq!(read(name, text.as_bytes(), &["a"]), Ok(expected), "{text}");
    }
}
