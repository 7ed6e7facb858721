//! One grammar for the spellings of all the model families.
//!
//! They differ mostly in their tokens, which are skipped alike. What is left is either JSON that holds a name, or a
//! name followed by arguments: an object, keywords in brackets, or one element for each.

use std::ops::Range;

use serde_json::{Map, Value};

use super::{Call, Context, json};
use crate::literal::{self, eat};
use crate::{Pattern, compile};

/// The most calls that are taken from one reply.
const MAX_CALLS: usize = 64;
/// The most things in the form of a call that are looked at in one text.
pub(super) const MAX_FOUND: usize = 512;

/// Where a call may start. A `marker` is markup that serves only to call a tool.
static START: Pattern = Pattern::new(|| {
    compile(
        r#"(?x)
        (?<marker>
            <(?:[a-z]+[:_|]|[|｜])?
                (?: tool[_▁]?(?:calls?|use|code|request|response) | function_?(?:calls?|results) | tools_prefix
                  | python_(?:tag|start) | action_start | start_function_call | invoke_tool_json | content_invoke_tool_json
                  | START_ACTION | TOOLCALL )
                (?:[_▁](?:section_)?(?:begin|start))? [|｜]?(?:>|\ name=)
            | <[|｜]DSML[|｜] | <(?:[a-z]+:)?invoke\ name= | <function= | <parameter= | <arg_key> | <\|open\|>(?:tools|call)
            | <function\ name="[^"]*">[\ \r\n]*<(?:param|arguments)
            | \[TOOL_(?:CALLS?|REQUEST)\] | functools\[ | <tools?>[\ \r\n]*[{\[]
            | (?:(?:<\|channel\|>)?(?:commentary|analysis)\ ?|\ *)to=functions\. | <\|channel\|>(?:commentary|analysis\ to=)
            | (?m:^)Action:[^\n]*\n[\ \r\n]*Action\ Input: | ```tool_(?:code|calls?|use)
        )
        | [{\[] | <[a-z] | (?m:^)(?:Action:\ *)?[A-Za-z_.:]+(?:[\ \r\n]*\{|\[) | [A-Za-z0-9_.]+\("#,
    )
});
/// A token or a tag around a call or between its parts.
static TOKEN: Pattern = Pattern::new(|| {
    compile(
        r"(?x)^(?:
            </?[|｜]DSML[|｜]\ ?[a-z_]+> | <[|｜][^<>\ \n]{1,40}> | </?(?:name|arguments|parameters|args)>
            | </?[^<>=\ \n]{0,20}(?:tool|TOOL|function|invoke)[^<>=\ \n]{0,20}>
            | \[CALL_ID\][A-Za-z0-9]* | \[/?[A-Z_]+\] | ```[a-z_]*
        )",
    )
});
/// The words that templates put between their tokens.
static FILLER: Pattern = Pattern::new(|| {
    compile(
        r"^(?:(?:function|functools|json|commentary|analysis|assistant)(?-u:\b)|to=|call:|Action(?: Input)?:)",
    )
});
/// A tool's name, in an element or by itself.
static NAME: Pattern = Pattern::new(|| {
    compile(
        r#"(?x)^(?:
            <(?:[a-z]+:|[|｜]DSML[|｜]\ ?)?(?:function|invoke|tool|tool_call|tool_use)(?:=|\ name=)["']?([^"'<>\ \n]+)[^<>]*>
            | <([a-z_]+)> | (?:Action:\ *|\[[\ \r\n]*)?(?:print\()?([A-Za-z_][A-Za-z0-9_.:-]*)
        )"#,
    )
});
/// The start of one argument. Each form gives the argument's name and the element that holds its value.
static ARGUMENT: Pattern = Pattern::new(|| {
    compile(
        r#"(?x)^[\ \t\r\n]*(?:
            <(?<tag>(?:[a-z]+:|[|｜]DSML[|｜]\ ?)?param(?:eter)?)(?:=|\ name=)["']?(?<key>[^"'<>\ \n]+)[^<>]*>
            | <arg_key>(?<pair>[^<>]+)</arg_key>[\ \t\r\n]*<arg_value>
            | <(?<own>[A-Za-z_]+)>
        )"#,
    )
});
/// The start of a call in JSON that does not parse.
static BROKEN_JSON: Pattern = Pattern::new(|| {
    compile(
        r#"(?x)^[\[\ \r\n]*\{[\ \t\r\n]*["'](?:name|tool)["']\ *:\ *["'][^"'\n]+["'],?[\ \t\r\n]*
        ["'](?:arguments|parameters)["']"#,
    )
});
/// A token with one of these in it ends the model's turn, or starts a result that the model invented.
const NOT_THE_CALL: [&str; 8] =
    ["response", "result", "output", "observation", "<|start|>", "im_start", "header", "<|user"];

/// Something in the form of a call, or of several calls in a row.
pub(super) struct Found<'t> {
    pub range: Range<usize>,
    /// The text from its start on.
    pub onward: &'t str,
    /// It is in markup that serves only to call a tool.
    pub is_marked: bool,
    /// It is only such markup, as a word of a sentence.
    pub is_mention: bool,
    /// The calls up to the first that is broken or names no tool of the agent's, each with its text.
    pub calls: Vec<(Call, &'t str)>,
}

/// Finds the calls in a reply. JSON that is no call is data, and so is all within it.
pub(super) fn find<'t>(text: &'t str, context: &Context<'_>) -> impl Iterator<Item = Found<'t>> {
    scan(text, context, true).take(MAX_FOUND)
}

/// Finds the calls in a file or a result, including those within data.
pub(super) fn find_all<'t>(
    text: &'t str,
    context: &Context<'_>,
) -> impl Iterator<Item = Found<'t>> {
    scan(text, context, false)
}

fn scan<'t>(
    text: &'t str,
    context: &Context<'_>,
    skips_data: bool,
) -> impl Iterator<Item = Found<'t>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = START.captures_at(text, from)?;
            let (matched, is_marked) = (start.get(0)?, start.name("marker").is_some());
            let at = matched.end() - matched.as_str().trim_start().len();
            let mut parser = Parser { rest: &text[at..], is_marked, context };
            let calls = parser.calls();
            let is_only_marker = is_marked && calls.as_ref().is_none_or(Vec::is_empty);
            let end = if is_only_marker { at } else { text.len() - parser.rest.len() };
            from = end.max(matched.end());
            if let Some(calls) = calls.or(is_marked.then(Vec::new)) {
                let is_mention = is_marked && is_mention(matched.as_str(), &text[from..]);
                return Some(Found {
                    range: at..from,
                    onward: &text[at..],
                    is_marked,
                    is_mention,
                    calls,
                });
            }
            let mut data = &text[at..];
            let is_data =
                skips_data && data.starts_with(['{', '[']) && literal::value(&mut data).is_some();
            // The bracket that ended this match may start the next.
            let next = (matched.end() - 1).max(at + 1);
            from = if is_data { text.len() - data.len() } else { next };
        }
    })
}

/// A sentence such as "It looks for <tool_call> tags" only mentions a marker.
fn is_mention(marker: &str, after: &str) -> bool {
    let word = after.trim_start_matches(' ');
    let line = word.lines().next().unwrap_or_default();
    let opens_a_call =
        word.starts_with(['{', '[', '<']) || line.contains("=\"") || line.contains("{\"");
    marker.ends_with(['>', ']'])
        && after.starts_with([' ', ',', '.', ')', ';', '"', '\'', '*', '/', '…', '，', '。'])
        && !opens_a_call
}

struct Parser<'t, 'a, 'c> {
    rest: &'t str,
    is_marked: bool,
    context: &'a Context<'c>,
}

impl<'t> Parser<'t, '_, '_> {
    /// Takes calls for as long as only markup lies between them. Returns `None` if there is nothing like a call.
    fn calls(&mut self) -> Option<Vec<(Call, &'t str)>> {
        let (mut calls, mut end) = (Vec::<(Call, &str)>::new(), None);
        while calls.len() < MAX_CALLS {
            if self.is_marked || end.is_some() {
                self.skip_markup(false);
            }
            let start = self.rest;
            let next = if self.starts_json() { self.json() } else { Vec::from_iter(self.named()) };
            let text = &start[..start.len() - self.rest.len()];
            let is_broken = next.is_empty() || next.contains(&None);
            if !next.is_empty() && (end.is_none() || !is_broken) {
                self.skip_closers();
                end = Some(self.rest);
            }
            for call in next.into_iter().map_while(|call| call).take(MAX_CALLS) {
                // A model that is stuck writes the same call again and again.
                if calls.iter().all(|(earlier, _)| *earlier != call) {
                    calls.push((call, text));
                }
            }
            if is_broken {
                break;
            }
        }
        self.rest = end?;
        Some(calls)
    }

    fn starts_json(&self) -> bool {
        self.rest.strip_prefix('[').unwrap_or(self.rest).trim_start().starts_with('{')
    }

    fn json(&mut self) -> Vec<Option<Call>> {
        let start = self.rest;
        if let Some(value) = literal::value(&mut self.rest) {
            return json::calls(&value, self.is_marked, self.context);
        }
        // The call has no end that can be found, so it takes the rest of its line.
        self.rest = &start[start.find('\n').unwrap_or(start.len())..];
        if BROKEN_JSON.is_match(start) { vec![None] } else { Vec::new() }
    }

    /// Takes a name and its arguments. The outer option says whether this is a call at all.
    fn named(&mut self) -> Option<Option<Call>> {
        let head = NAME.captures(self.rest)?;
        let name = head.iter().skip(1).flatten().next()?.as_str();
        let is_listed = self.rest.starts_with('[');
        let is_action = self.rest.starts_with("Action:");
        self.rest = &self.rest[head[0].len()..];
        let tool = (self.context.tool)(name);
        let is_evident = tool.is_some_and(|tool| name.contains(tool.name));
        if !(self.is_marked || is_evident || is_listed) {
            return None;
        }
        let start = self.rest;
        let Some(arguments) = self.arguments() else {
            self.rest = &start[start.find('\n').unwrap_or(start.len())..];
            let is_attempt = start.starts_with("(\"") || start.starts_with("('") || is_action;
            let has_keyword =
                start.starts_with('(') && start.split([' ', '\n']).next()?.contains('=');
            return (self.is_marked || (is_evident && (is_attempt || has_keyword))).then_some(None);
        };
        if self.is_marked || (is_listed && !arguments.is_empty()) {
            return Some(tool.map(|tool| Call::of(tool, arguments)));
        }
        Call::if_evident(tool?, name, arguments).filter(|call| !call.arguments.is_empty()).map(Some)
    }

    fn arguments(&mut self) -> Option<Map<String, Value>> {
        if self.rest.starts_with('(') {
            return literal::keyword_arguments(&mut self.rest);
        }
        self.skip_markup(true);
        if self.rest.starts_with('{') {
            let Value::Object(arguments) = literal::value(&mut self.rest)? else { return None };
            return Some(arguments);
        }
        let mut arguments = Map::new();
        while ARGUMENT.is_match(self.rest) {
            let (key, value) = self.element()?;
            arguments.insert(key.to_owned(), value.into());
        }
        // Only the end of the call shows that no argument is missing.
        let rest = self.rest.trim_start();
        (rest.starts_with("</") || TOKEN.find(rest).is_some_and(|it| is_closer(it.as_str())))
            .then_some(arguments)
    }

    /// Takes one argument. Its value is a text, which the tool's schema later gives its type.
    fn element(&mut self) -> Option<(&'t str, &'t str)> {
        let open = ARGUMENT.captures(self.rest)?;
        let key = open.name("key").or(open.name("pair")).or(open.name("own"))?.as_str();
        let tag = open.name("tag").or(open.name("own")).map_or("arg_value", |tag| tag.as_str());
        let (inner, close) = (&self.rest[open[0].len()..], format!("</{tag}>"));
        let is_end = |at: &usize| inner[at + close.len()..].trim_start().starts_with('<');
        let end = inner.match_indices(&close).map(|(at, _)| at).find(is_end)?;
        let value = &inner[..end];
        // Either an end tag is missing, or the value holds a call of its own. Both would be misread.
        if [">", "=", " name="].iter().any(|next| value.contains(&format!("<{tag}{next}"))) {
            return None;
        }
        self.rest = &inner[end + close.len()..];
        let raw = value.strip_prefix("<![CDATA[").and_then(|value| value.strip_suffix("]]>"));
        // Some templates put a value on lines of its own.
        let unpadded = value.strip_prefix('\n').map(|it| it.strip_suffix('\n').unwrap_or(it));
        Some((key.trim(), raw.or(unpadded).unwrap_or(value)))
    }

    /// Skips tokens and, within a marker, the words between them. `within_call` stops at the end of the call.
    fn skip_markup(&mut self, within_call: bool) {
        loop {
            self.rest = self.rest.trim_start();
            let token = TOKEN.find(self.rest).map(|token| token.as_str()).filter(|token| {
                let ends_turn = NOT_THE_CALL.iter().any(|word| token.contains(word));
                !(ends_turn || (within_call && is_closer(token)))
            });
            let filler = || Some(FILLER.find(self.rest).filter(|_| self.is_marked)?.as_str());
            let Some(skipped) = token.or_else(filler) else { return };
            self.rest = &self.rest[skipped.len()..];
        }
    }

    /// Skips the brackets, separators and end tags after a call.
    fn skip_closers(&mut self) {
        loop {
            let rest = self.rest.trim_start();
            let tag = rest.starts_with("</").then(|| rest.find('>')).flatten();
            let token = TOKEN.find(rest).filter(|token| is_closer(token.as_str()));
            if let Some(length) = token.map(|token| token.len()).or(tag.map(|end| end + 1)) {
                self.rest = &rest[length..];
            } else if !["]", ")", ",", ";"].iter().any(|closer| eat(&mut self.rest, closer)) {
                return;
            }
        }
    }
}

fn is_closer(token: &str) -> bool {
    let ends_a_call = ["call", "function", "invoke"].iter().any(|word| token.contains(word));
    token.to_lowercase().contains("end") || (ends_a_call && token.starts_with("</"))
}
