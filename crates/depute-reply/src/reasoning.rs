//! Takes reasoning out of a reply's text, where the model put it between tags.

use crate::layout::{Layout, Place, line_before};

/// These tags mean reasoning wherever they stand by themselves.
const TAGS: [(&str, &str); 9] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<ernie:think>", "</ernie:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
];
/// These tags have other uses too, so they mean reasoning only at the start of a reply.
const LEADING_TAGS: [(&str, &str); 4] = [
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
];
/// The tokens with which some templates begin and end the answer itself.
const FRAME: [(&str, &str); 5] = [
    ("<|start|>assistant", "<|end|>"),
    ("<|channel|>final<|message|>", "<|return|>"),
    ("<|channel|>final <|constrain|>json<|message|>", "<|return|>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
];
/// How many tags are looked at after the start of the answer. This keeps the work linear.
const MAX_LATER_TAGS: usize = 64;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Separated {
    pub reasoning: String,
    pub answer: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Reasoning(&'a str),
    Answer(&'a str),
}

/// Separates the reasoning that opens a reply while the reply streams. It holds back only what may be part of a tag.
#[derive(Default)]
pub struct Separator {
    held: String,
    state: State,
    has_seen_tag: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    /// The reasoning lasts until this tag.
    Reasoning(&'static str),
    Answer,
}

impl Separator {
    pub fn push(&mut self, text: &str, mut emit: impl FnMut(Piece<'_>)) {
        self.held.push_str(text);
        while self.advance(false, &mut emit) {}
    }

    /// Gives up what is held, and gets ready for another reply.
    pub fn finish(&mut self, mut emit: impl FnMut(Piece<'_>)) {
        while self.advance(true, &mut emit) {}
        *self = Self::default();
    }

    /// Returns whether there may be more to do with what is held.
    fn advance(&mut self, is_all: bool, emit: &mut impl FnMut(Piece<'_>)) -> bool {
        match self.state {
            State::Start => self.start(is_all),
            State::Reasoning(close) => {
                let held = self.held.as_str();
                let is_tag = |at: &usize| !held[..*at].ends_with('`');
                let end = held.match_indices(close).map(|(at, _)| at).find(is_tag);
                // One more byte than a part of the tag stays, since it may be a backtick.
                let kept = if is_all { 0 } else { close.len() };
                let mut sure = held.floor_char_boundary(held.len().saturating_sub(kept));
                sure -= usize::from(!is_all && held[..sure].ends_with('`'));
                emit(Piece::Reasoning(&held[..end.unwrap_or(sure)]));
                self.held.drain(..end.map_or(sure, |at| at + close.len()));
                if end.is_some() {
                    self.state = State::Start;
                }
                end.is_some()
            }
            State::Answer => {
                emit(Piece::Answer(&std::mem::take(&mut self.held)));
                false
            }
        }
    }

    fn start(&mut self, is_all: bool) -> bool {
        let text = self.held.trim_start();
        let opening = TAGS.iter().chain(&LEADING_TAGS).map(|&(a, b)| (a, State::Reasoning(b)));
        let framing = FRAME.iter().map(|(open, _)| (*open, State::Start));
        for (tag, next) in opening.chain(framing) {
            let rest = text.strip_prefix(tag);
            if !is_all && (tag.starts_with(text) || rest == Some(" ")) {
                return false;
            }
            let is_talk = |rest: &&str| matches!(next, State::Reasoning(_)) && goes_on(rest);
            if let Some(rest) = rest.filter(|rest| !is_talk(rest)) {
                (self.held, self.state, self.has_seen_tag) = (rest.to_owned(), next, true);
                return true;
            }
        }
        if self.has_seen_tag {
            self.held = text.to_owned();
        }
        self.state = State::Answer;
        true
    }
}

/// Separates a whole reply, or returns `None` if it holds no reasoning. Some templates open the reasoning themselves,
/// so a reply `may_start_inside` it unless the server has sent reasoning of its own.
pub fn separate(text: &str, may_start_inside: bool) -> Option<Separated> {
    let restored = with_channel_tokens(text);
    let (mut parts, mut separator) = (Separated::default(), Separator::default());
    let mut collect = |piece: Piece<'_>| match piece {
        Piece::Reasoning(text) => parts.reasoning.push_str(text),
        Piece::Answer(text) => parts.answer.push_str(text),
    };
    separator.push(restored.as_deref().unwrap_or(text), &mut collect);
    separator.finish(&mut collect);
    if parts.answer != text {
        let answer = parts.answer.trim_end();
        let unframed = FRAME.iter().find_map(|(_, close)| answer.strip_suffix(close));
        parts.answer.truncate(unframed.map_or(parts.answer.len(), str::len));
    }
    for _ in 0..MAX_LATER_TAGS {
        let may_start_inside = may_start_inside && parts.reasoning.is_empty();
        let next = |tags: &(&str, &str)| cut(&parts.answer, *tags, may_start_inside);
        let Some(Separated { reasoning, answer }) = TAGS.iter().find_map(next) else { break };
        parts = Separated { reasoning: parts.reasoning + "\n" + &reasoning, answer };
    }
    parts.reasoning = parts.reasoning.trim().to_owned();
    (parts.answer != text).then_some(parts)
}

/// Whether a reply opens with a tag that has other uses too, and that its `request` names.
pub fn opens_as_requested(text: &str, request: &str) -> bool {
    LEADING_TAGS.iter().any(|(tag, _)| text.trim_start().starts_with(tag) && request.contains(tag))
}

/// Restores harmony's channels in a text from which the server dropped the special tokens.
fn with_channel_tokens(text: &str) -> Option<String> {
    let rest = text.strip_prefix("analysis").filter(|rest| !rest.starts_with(' '))?;
    let (reasoning, answer) =
        rest.split_once("assistantfinal").or_else(|| rest.split_once("assistantcommentary"))?;
    Some(format!("<|channel|>analysis<|message|>{reasoning}<|end|>{answer}"))
}

/// Cuts out the first reasoning that only its end, or its place in the text, tells from talk about the tags.
fn cut(text: &str, (open, close): (&str, &str), may_start_inside: bool) -> Option<Separated> {
    let closings = text.match_indices(close).map(|(at, _)| at).take(MAX_LATER_TAGS);
    let mut closings = closings.peekable();
    closings.peek()?;
    let layout = Layout::of(text);
    let is_prose = |at: usize| matches!(layout.place(at), Place::Line | Place::Inline);
    closings.filter(|at| is_prose(*at)).find_map(|end| {
        let (before, after) = (&text[..end], &text[end + close.len()..]);
        let mut openings = before.rmatch_indices(open).map(|(at, _)| at).take(MAX_LATER_TAGS);
        let (kept, reasoning) = match openings.find(|at| is_prose(*at)) {
            Some(start) => {
                let (kept, reasoning) = (&before[..start], &before[start + open.len()..]);
                let is_talk = leads_to_tag(kept) || (goes_on(reasoning) && goes_on(after));
                (!is_talk).then_some((kept.trim_end(), reasoning))?
            }
            None => {
                let is_stray = (may_start_inside || before.trim().is_empty())
                    && !line_before(text, end).contains(open);
                (is_stray && !leads_to_tag(before) && !goes_on(after)).then_some(("", before))?
            }
        };
        let gap = if kept.is_empty() || after.trim().is_empty() { "" } else { "\n\n" };
        let answer = [kept, gap, after.trim_start()].concat();
        Some(Separated { reasoning: reasoning.to_owned(), answer })
    })
}

/// Whether a sentence goes on after a tag, which is then one of its words.
fn goes_on(after: &str) -> bool {
    let next_word = after.strip_prefix(' ').unwrap_or_default();
    next_word.starts_with(|c: char| c.is_lowercase() || ".…(".contains(c))
        || after.starts_with([',', '.', ';', ')', '/', '…'])
}

/// Whether a tag after this text is quoted, announced, or in the middle of a sentence.
fn leads_to_tag(before: &str) -> bool {
    let line = line_before(before, before.len());
    let is_mid_sentence =
        line.ends_with(' ') && line.trim_end().ends_with(|c: char| !".!?。".contains(c));
    is_mid_sentence
        || ends_in_string(line)
        || line.ends_with(['(', '\'', '*', '“', '‘', '「'])
        || before.trim_end().ends_with([':', '：'])
        // The tag is part of an argument of a call that is written as text.
        || before.rfind("<parameter") > before.rfind("</parameter")
        || before.rfind("<arg_value>") > before.rfind("</arg_value>")
}

/// Whether a quote is open at the end of the line. An apostrophe opens one only where a value starts.
fn ends_in_string(line: &str) -> bool {
    let (mut open, mut chars) = (None, line.char_indices());
    while let Some((at, c)) = chars.next() {
        match (open, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(quote), _) if c == quote => open = None,
            (None, '"') => open = Some(c),
            (None, '\'') if line[..at].trim_end().ends_with(['=', ':', ',', '[', '{', '\'']) => {
                open = Some(c);
            }
            _ => {}
        }
    }
    open.is_some()
}
