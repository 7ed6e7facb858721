//! Finds what looks like a call in a spelling that `syntax` does not know. It never runs, but it is no answer either.
//!
//! Whatever the spelling, a call has a tool's name and then one of that tool's arguments, with only markup between.

use super::Context;
use super::syntax::{Found, MAX_FOUND};
use crate::{Pattern, compile};

/// Where a tool's name may stand: after the markup and labels that open a line, or glued to the end of a sentence.
static NAME: Pattern = Pattern::new(|| {
    compile(
        r#"(?xm)
        ^(?<start>(?:[<\[✿]|\{[\ \r\n]{0,8}["'])?
            (?:(?i:calling|call|tool|function|name|action|using|use)[_:=\]"'✿\ ]{1,4}){0,3})(?<name>[A-Za-z_]+)
        | [a-z][.!](?<glued>[A-Za-z_]+)\{"#,
    )
});
/// What follows the name, up to the start of the first argument's value.
static ARGUMENT: Pattern = Pattern::new(|| {
    compile(
        r#"(?x)
        ^(?:[^A-Za-z0-9_.`|*]{1,16}(?i:input|arguments|args|parameters|params))?
        [^A-Za-z0-9_.`|*]{1,16}(?<key>[a-z_]+)[\\"']*\ ?[:=>]"#,
    )
});
/// Some agents' prompts teach a model to call a tool with one of these elements.
static ELEMENT: Pattern = Pattern::new(|| {
    compile(
        r"^<(bash|shell|(execute|run)_(command|bash|ipython)|(read|list|search|write_to|replace_in)_files?)>",
    )
});

pub(super) fn find<'t>(text: &'t str, context: &Context<'_>) -> impl Iterator<Item = Found<'t>> {
    let found = NAME.captures_iter(text).filter_map(move |head| {
        let name = head.name("name").or(head.name("glued"))?;
        let start = head.name("start").unwrap_or(name).start();
        let is_report = context.schema.is_some() && text[start..].starts_with('{');
        let has_argument = ARGUMENT.captures(&text[name.end()..]).is_some_and(|argument| {
            let tool = (context.tool)(name.as_str());
            tool.is_some_and(|tool| tool.parameters["properties"].get(&argument["key"]).is_some())
        });
        (has_argument && !is_report || ELEMENT.is_match(&text[start..])).then(|| {
            let onward = &text[start..];
            // It has no end that can be found, so it takes the rest of its paragraph.
            let length = ["\n\n", "\n```"].iter().filter_map(|end| onward.find(end)).min();
            Found {
                range: start..start + length.unwrap_or(onward.len()),
                onward,
                is_marked: head.name("glued").is_some(),
                is_mention: false,
                calls: Vec::new(),
            }
        })
    });
    found.take(MAX_FOUND)
}
