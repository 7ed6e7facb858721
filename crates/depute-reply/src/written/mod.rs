//! Tool calls that a model wrote as text.
//!
//! `syntax` finds all that has the form of a call, and `unknown` what only resembles one. What such a thing means does
//! not depend on its spelling, only on its place in the Markdown, the words that lead to it, and whether the model has
//! read it somewhere.

mod json;
mod lead;
mod quoted;
mod syntax;
mod unknown;

use serde_json::{Map, Value};

use self::lead::Lead;
use self::syntax::Found;
use crate::layout::{Fence, Layout, Place};

/// A code block in any other language holds a program or data.
const CALL_LANGUAGES: [&str; 7] = ["", "json", "jsonc", "json5", "xml", "text", "plaintext"];
/// A model marks a code block with one of these only to call a tool.
const TOOL_LANGUAGES: [&str; 5] = ["tool_code", "tool_call", "tool_calls", "tool_use", "tool"];

/// A tool that the agent may call.
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub name: &'a str,
    /// The JSON Schema of its arguments.
    pub parameters: &'a Value,
}

/// What the model had been given when it wrote.
pub struct Context<'a> {
    /// Returns the tool that a name means.
    pub tool: &'a dyn Fn(&str) -> Option<Tool<'a>>,
    /// Returns every text that the model may be quoting.
    pub sources: &'a dyn Fn() -> Vec<String>,
    /// What the model was last asked to do.
    pub request: &'a str,
    /// The schema that the answer must meet.
    pub schema: Option<&'a Value>,
    /// Earlier calls of the model came as text, so its server does not parse them.
    pub writes_calls: bool,
    /// The model was told that it has done nothing, and has still made no call.
    pub owes_work: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub arguments: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub enum Reading<'a> {
    /// The text holds no call, or only shows some.
    Answer,
    /// The model means these calls to run. All that it wrote after them rests on results that it invented.
    Calls { before: &'a str, calls: Vec<Call> },
    /// The text is no answer, but it is not safe to run either.
    Unclear,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Shown,
    Unclear,
    Meant,
}

pub fn read<'t>(text: &'t str, context: &Context<'_>) -> Reading<'t> {
    let mut known = Vec::new();
    let found = syntax::find(text, context).inspect(|found| known.push(found.range.clone()));
    match first_not_shown(text, found, context) {
        Reading::Answer => {
            let is_new = |found: &Found<'_>| {
                known.iter().all(|it| it.end <= found.range.start || found.range.end <= it.start)
            };
            first_not_shown(text, unknown::find(text, context).filter(is_new), context)
        }
        reading => reading,
    }
}

/// Whether the text ends by saying what its author is about to do.
pub fn announces_action(text: &str) -> bool {
    Lead::of(text) == Lead::Intent
}

fn first_not_shown<'t>(
    text: &'t str,
    all: impl Iterator<Item = Found<'t>>,
    context: &Context<'_>,
) -> Reading<'t> {
    let layout = Layout::of(text);
    // An example stands beside an answer, or beside work. It cannot take their place.
    let is_only_a_quote = text.lines().all(|line| line.trim().is_empty() || line.starts_with('>'));
    let may_invent_examples = !context.owes_work && !is_only_a_quote;
    let (mut has_shown, mut from) = (false, 0);
    for mut found in all {
        let mut place = layout.place(found.range.start);
        let mut outer = found.range.clone();
        if let Place::Fenced(Fence { whole, body, language }) = &place {
            let is_first = text.get(*body..outer.start).is_none_or(|code| code.trim().is_empty());
            if !is_first && !found.is_marked {
                continue;
            }
            outer = whole.start..whole.end.max(outer.end);
            if TOOL_LANGUAGES.contains(language) {
                (found.is_marked, place) = (true, Place::Line);
            } else if !is_first {
                place = Place::Indented;
            }
        }
        // No sentence joins markup to a word, so the model's special token came right after its text.
        if matches!(place, Place::Inline)
            && found.is_marked
            && text[..outer.start].ends_with(|c: char| c.is_ascii_alphanumeric())
        {
            place = Place::Line;
        }
        let (before, after) = (&text[..outer.start], &text[outer.end..]);
        let lead = Lead::of(&before[from.min(before.len())..]);
        let scene = Scene { found: &found, lead, after, has_shown, context };
        match scene.judge(&place) {
            Verdict::Meant => {
                let calls = found.calls.into_iter().map(|(call, _)| call).collect();
                return Reading::Calls { before: before.trim_end(), calls };
            }
            Verdict::Unclear => return Reading::Unclear,
            Verdict::Shown if !may_invent_examples && scene.is_own() => return Reading::Unclear,
            Verdict::Shown if matches!(place, Place::Inline | Place::Span | Place::Quote) => {}
            Verdict::Shown => (has_shown, from) = (true, outer.end),
        }
    }
    Reading::Answer
}

/// Something in the form of a call, and what surrounds it.
struct Scene<'a, 'c> {
    found: &'a Found<'a>,
    lead: Lead,
    after: &'a str,
    /// The text has already shown a call as an example.
    has_shown: bool,
    context: &'a Context<'c>,
}

impl Scene<'_, '_> {
    fn judge(&self, place: &Place<'_>) -> Verdict {
        match (place, self.lead) {
            (Place::Quote, _) | (_, Lead::Example) => Verdict::Shown,
            (_, Lead::Nothing) if self.has_shown => Verdict::Shown,
            (Place::Span, lead) => unclear_if(
                self.is_whole()
                    && (lead == Lead::Intent || self.is_alone())
                    && !self.is_asked_for(),
            ),
            (Place::Indented, lead) => {
                unclear_if(self.is_whole() && (lead == Lead::Intent || !self.is_explained()))
            }
            (Place::Fenced(fence), _) => self.in_fence(fence.language),
            (Place::Line | Place::Inline, _) => self.in_prose(matches!(place, Place::Line)),
        }
    }

    /// A code block is how an answer shows things, so it takes more for one to count as a call.
    fn in_fence(&self, language: &str) -> Verdict {
        let is_program = !CALL_LANGUAGES.contains(&language.to_lowercase().as_str());
        let is_meant = self.lead == Lead::Intent || (self.is_alone() && !self.is_explained());
        match (is_meant, is_program) {
            (true, false) => self.meant_unless_in_doubt(),
            (true, true) => unclear_if(self.is_whole()),
            (false, _) => unclear_if(!is_program && !self.found.is_mention && !self.is_explained()),
        }
    }

    fn in_prose(&self, starts_line: bool) -> Verdict {
        let ends_line = self.after.lines().next().is_none_or(|rest| rest.trim().is_empty());
        let is_marked = self.found.is_marked;
        let stands_apart = is_marked || (starts_line && ends_line);
        match self.lead {
            _ if !self.is_whole() && (!stands_apart || self.found.is_mention) => Verdict::Shown,
            Lead::Intent if stands_apart => self.meant_unless_in_doubt(),
            Lead::Intent => Verdict::Unclear,
            _ if lead::goes_on(self.after) => unclear_if(is_marked && starts_line),
            Lead::Statement | Lead::Label | Lead::Description if self.is_quoted() => Verdict::Shown,
            // Any sentence in any language may be the lead to an example.
            Lead::Statement if stands_apart && !self.context.writes_calls => Verdict::Unclear,
            Lead::Nothing | Lead::Statement if stands_apart => self.meant_unless_in_doubt(),
            _ => unclear_if((is_marked && starts_line) || !self.is_explained()),
        }
    }

    fn meant_unless_in_doubt(&self) -> Verdict {
        let is_in_doubt = self.found.calls.is_empty()
            || self.has_shown
            || self.is_quoted()
            || self.is_asked_for()
            || lead::points_back(self.after);
        if is_in_doubt { Verdict::Unclear } else { Verdict::Meant }
    }

    fn is_whole(&self) -> bool {
        !self.found.calls.is_empty()
    }

    /// Whether the model made the call up, without being asked to show one.
    fn is_own(&self) -> bool {
        self.is_whole() && !self.is_asked_for() && !self.is_quoted()
    }

    fn is_alone(&self) -> bool {
        self.lead == Lead::Nothing && self.after.trim_matches(['`', ' ', '\r', '\n']).is_empty()
    }

    /// Whether anything speaks for an example.
    fn is_explained(&self) -> bool {
        self.lead == Lead::Description
            || self.has_shown
            || self.is_asked_for()
            || lead::points_back(self.after)
            || self.is_quoted()
    }

    fn is_asked_for(&self) -> bool {
        lead::asks_to_see_a_call(self.context.request)
    }

    fn is_quoted(&self) -> bool {
        quoted::is_quoted(self.found, self.context)
    }
}

fn unclear_if(is_unclear: bool) -> Verdict {
    if is_unclear { Verdict::Unclear } else { Verdict::Shown }
}
