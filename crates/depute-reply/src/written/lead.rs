//! What the words around a call say about it. They are known in English and Chinese.

use crate::{Pattern, compile};

/// Only this much of the text beside a call is about the call.
const NEAR_BYTES: usize = 400;

/// The author is about to act.
static INTENT: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (?-u:\b)(
            (i|we)(\ now)?('ll|\ will|\ shall|\ need\ to|\ must|\ should|\ have\ to|\ want\ to)
            | (i'm|i\ am)\ (now\ )?[a-z]+ing | let's | let\ (me|us)
        )(?-u:\b)
        | (^|\n|[.!]\ )(now\ )?(call|read|runn|check|search|writ|edit|look|us|execut|delegat)ing\ 
        | (^|\n)action:$ | 让我 | 我(将|来|先|会|要|需要|现在)",
    )
});
/// These words take the intent back: the author acts by showing, or not at all.
static ONLY_SHOWING: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (?-u:\b)(
            (me|us|'s|'ll|will|to)\ (just\ |only\ )?(show|illustrate|demonstrate|explain|quote|describe|give|spell|paste|know)
            | (not|never|n't|without)\ (be\ |actually\ )?(run|execut|call|follow)[a-z]*
        )(?-u:\b) | 展示 | 演示 | 举例 | 不会?执行",
    )
});
/// What follows is an example, wherever in the sentence these words stand.
static EXAMPLE: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (^|[\ (*_\#])(
            examples? | e\.g\. | for\ instance | such\ as | samples? | (looks?|looked)\ like | format | syntax
            | spell(ed|t|ing|s) | shape | form | would | verbatim | quoted? | you\ (can|could|might|may)
        )([\ ,:)*]|\.?$) | 例如 | 比如 | 示例 | 例子 | 格式",
    )
});
/// What follows is somebody else's text, if the sentence ends in these words and a few more.
static REPORTED: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (?-u:\b)(
            contain(s|ed)? | contents? | holds? | held | has | includes? | says? | said | reads | show(s|ed|n)?
            | writes? | wrote | written | emit(s|ted)? | sends? | sent | outputs? | prints? | printed | produces?
            | expects? | accepts? | parses? | uses | returns? | returned | found | replied | line\ [0-9]+
        )(\ [^\ ]+){0,4}$ | (内容|包含|写着|输出)[^。]{0,12}$",
    )
});
/// The sentence after a call explains it.
static POINTING_BACK: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        ^(this|that|these|the\ above|here|above|it)\ [^.\n]{0,80}(example|format|syntax|is\ how|is\ what|would)
        | (did|will|have|was|do)(\ not|n't)\ (run|execute|follow)[a-z]*\ (it|this|that) | ^(这|以上|上面)[^。]{0,20}(例|格式)",
    )
});
static ASKING_TO_SEE: Pattern = Pattern::new(|| {
    let call = r"((tool|function)[ _-]?calls?|(json|markup|xml|the|a|that|this) call|you call|invocation|工具调用)";
    let see = r"(example|looks? like|would|explain|describe|show|format|syntax|spell|quote|as text|示例|格式|解释)";
    let dont = r"(do not|don't|without) (actually )?(run|execut|call)[a-z]* (it|anything|any tool)";
    compile(&format!(r"{call}[^.\n]*{see}|{see}[^.\n]*{call}|{dont}"))
});

/// How the text before a call leads to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lead {
    Nothing,
    /// "Let me read the file."
    Intent,
    /// "For example:", or "The file contains:".
    Exhibit,
    /// A finished sentence that says neither.
    Statement,
    /// A heading or an unfinished sentence that could introduce either.
    Label,
}

impl Lead {
    pub fn of(before: &str) -> Self {
        let starts_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
        let near =
            plain(&before[before.ceil_char_boundary(before.len().saturating_sub(NEAR_BYTES))..]);
        let near = near.trim_end_matches([' ', '\t', '\n', '`', '*', '_']).trim_start();
        let paragraph = near.rsplit("\n\n").next().unwrap_or_default();
        let line = paragraph.rsplit('\n').next().unwrap_or_default();
        let sentence = line.rsplit_once(". ").filter(|(start, _)| !start.ends_with("e.g"));
        let sentence = sentence.map_or(line, |(_, last)| last);
        if sentence.is_empty() {
            return if before.trim().len() < NEAR_BYTES { Self::Nothing } else { Self::Label };
        }
        let is_finished = sentence.ends_with(['.', '!', '?', '…', '。', '！', '>'])
            && !sentence.ends_with("e.g.");
        let words = sentence.trim_end_matches([':', '：', '.', '。']);
        let is_example = EXAMPLE.is_match(sentence);
        let is_exhibit = is_example || REPORTED.is_match(words);
        let is_only_showing = ONLY_SHOWING.is_match(paragraph);
        let has_intent = |text: &str| INTENT.is_match(text) && !is_only_showing;
        if has_intent(sentence) {
            if is_example && !is_finished { Self::Label } else { Self::Intent }
        } else if !is_finished && (is_exhibit || is_only_showing) {
            Self::Exhibit
        } else if is_example || is_only_showing {
            Self::Label
        } else if has_intent(paragraph) {
            Self::Intent
        } else if is_finished || (starts_line && sentence.starts_with("thought:")) {
            Self::Statement
        } else {
            Self::Label
        }
    }
}

/// Whether a sentence goes on after a call, which is then one of its words.
pub(super) fn goes_on(after: &str) -> bool {
    let word = after.strip_prefix([',', ';']).unwrap_or(after).strip_prefix(' ');
    word.is_some_and(|word| word.starts_with(char::is_lowercase))
}

pub(super) fn points_back(after: &str) -> bool {
    let after = after.trim_start();
    POINTING_BACK.is_match(&plain(&after[..after.floor_char_boundary(NEAR_BYTES)]))
}

/// Whether the request is for a call's text rather than its effect.
pub(super) fn asks_to_see_a_call(request: &str) -> bool {
    ASKING_TO_SEE.is_match(&plain(request))
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('’', "'").replace('\r', "")
}
