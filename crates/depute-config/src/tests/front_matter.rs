use crate::ConfigError;
use crate::front_matter::{self, Parsed};

fn parse(text: &str) -> Result<Parsed<'_>, ConfigError> {
    front_matter::parse("a.md".as_ref(), text)
}

#[test]
fn descriptions_are_read_as_their_authors_meant() {
    for (written, meant) in [
        ("Use when: reviewing", "Use when: reviewing"),
        ("Fix issue #12", "Fix issue #12"),
        ("[Beta] finds bugs", "[Beta] finds bugs"),
        ("one\\ntwo", "one\ntwo"),
        ("\"say \\\"hi\\\"\"", "say \"hi\""),
        ("\"say \"hi\" now\"", "\"say \"hi\" now\""),
        (">\n  one\n  two", "one two\n"),
        (
            "Like\n<example>\nContext: a\nuser: b\nassistant: c",
            "Like <example> Context: a user: b assistant: c",
        ),
    ] {
        let text = format!("\n--- \ndescription: {written}\nname: no # short\n---\nBody\n---\n");
        let parsed = parse(&text).unwrap();
        let values: Vec<_> = parsed.fields.unwrap().into_iter().map(|field| field.value).collect();
        assert_eq!((values, parsed.body), (vec![meant.into(), "no".into()], "Body\n---"));
    }
}

#[test]
fn a_block_that_never_ends_is_an_error() {
    let error = parse("\n---\ntools: Read\nBody").unwrap_err().to_string();
    assert!(error.starts_with("a.md:2: the front matter never ends"), "{error}");
}

#[test]
fn no_description_hides_the_tool_list() {
    let pieces = [
        "\n", "\n  ", ": ", "\"", "'", "[", "{", "|", ">", "#", "&a", "*a", "\t", "- ", "é", "：",
        "\u{3000}", "user", "\\", "=",
    ];
    let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let noise: String =
            (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let text = format!("---\ndescription: {noise}\ntools: Read\n---\n");
        let Ok(parsed) = parse(&text) else { continue };
        let last = parsed.fields.unwrap().pop().unwrap();
        read += 1;
        assert_eq!((last.key.as_str(), last.value.as_str()), ("tools", Some("Read")), "{text:?}");
    }
    assert!(read > 1800, "only {read} of 2000 were read");
}
