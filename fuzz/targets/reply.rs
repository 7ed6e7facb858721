//! A reply's reasoning, its written calls and their values are read the same however they arrive.
#![no_main]

use std::sync::LazyLock;

use depute_reply::{
    Call, Context, Piece, Reading, Separated, Separator, Tool, announces_action, bare_name, fold,
    parse_literal, read, separate,
};
use serde_json::{Value, json};

const TOOLS: [&str; 3] = ["read_file", "write_file", "bash"];
/// A literal with more brackets than this may be refused for its depth.
const MAX_BRACKETS: usize = 32;

static PARAMETERS: LazyLock<Value> = LazyLock::new(
    || json!({"properties": {"path": {}, "content": {}, "command": {}}, "required": ["path"]}),
);

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(streamed(text, usize::MAX), streamed(text, 1 + text.len() % 7));
    if let Some(Separated { reasoning, answer }) = separate(text, text.len() % 2 == 0) {
        assert!(is_drawn_from(text, &reasoning) && is_drawn_from(text, &answer));
    }

    let literal = parse_literal(text);
    if let Ok(json) = serde_json::from_str::<Value>(text)
        && text.matches(['[', '{']).count() <= MAX_BRACKETS
    {
        assert_eq!(literal, Some(json));
    }

    if let Reading::Calls { before, calls } = reading(text, &[]) {
        assert!(text.starts_with(before) && !calls.is_empty());
        assert!(calls.iter().all(|call| TOOLS.contains(&call.tool.as_str())));
        let repeated = reading(text, &[text.to_owned()]);
        assert!(!matches!(repeated, Reading::Calls { .. }), "a quoted call runs: {repeated:?}");
    }
    assert!(bare_name(text).is_none_or(|name| text.contains(name)));
    announces_action(text);

    // Whatever an argument holds, it reaches the tool unchanged.
    let arguments = json!({"content": text});
    let written = json!({"name": "write_file", "arguments": arguments});
    let written = format!("<tool_call>\n{written}\n</tool_call>");
    assert_eq!(separate(&written, true), None);
    let call =
        Call { tool: "write_file".into(), arguments: arguments.as_object().unwrap().clone() };
    assert_eq!(reading(&written, &[]), Reading::Calls { before: "", calls: vec![call] });
});

fn streamed(text: &str, chars_in_piece: usize) -> Separated {
    let (mut parts, mut separator) = (Separated::default(), Separator::default());
    let mut collect = |piece: Piece<'_>| match piece {
        Piece::Reasoning(text) => parts.reasoning.push_str(text),
        Piece::Answer(text) => parts.answer.push_str(text),
    };
    for piece in text.chars().collect::<Vec<_>>().chunks(chars_in_piece) {
        separator.push(&String::from_iter(piece), &mut collect);
    }
    separator.finish(&mut collect);
    parts
}

/// Whether `part` has no more of any visible character than `text` has.
fn is_drawn_from(text: &str, part: &str) -> bool {
    let sorted = |text: &str| {
        let mut chars: Vec<_> = text.chars().filter(|c| !c.is_whitespace()).collect();
        chars.sort_unstable();
        chars.into_iter()
    };
    // Harmony's tokens are put back into such a text.
    let mut all = sorted(text);
    text.starts_with("analysis") || sorted(part).all(|c| all.any(|other| other == c))
}

fn reading<'t>(text: &'t str, sources: &[String]) -> Reading<'t> {
    let tool = |written: &str| {
        let bare = fold(bare_name(written)?);
        let name = TOOLS.into_iter().find(|name| fold(name) == bare)?;
        Some(Tool { name, parameters: &PARAMETERS })
    };
    let context = Context {
        tool: &tool,
        sources: &|| sources.to_vec(),
        request: "Fix the test.",
        schema: (text.len() % 5 == 0).then_some(&PARAMETERS),
        writes_calls: text.len() % 2 == 0,
        owes_work: text.len() % 3 == 0,
    };
    read(text, &context)
}
