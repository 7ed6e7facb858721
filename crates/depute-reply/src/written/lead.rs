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
/// The author says that nothing is to run.
static DISOWNING: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (not|never|n't|without)\ (be\ |actually\ )?(run|execut|follow)[a-z]*\ (it|this|that|them|anything)(?-u:\b)
        | (不|没有|未)会?执行",
    )
});
/// The author is about to show something, which may be a call or a call's result.
static SHOWING: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (me|us|'s|'ll|will)\ (just\ |only\ )?(show|illustrate|demonstrate|explain|quote|describe|give|spell|paste)
        | let\ me\ know | 展示 | 演示",
    )
});
/// The text of a call is what the author speaks of, and not its effect.
static DRAFTING: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        \ (draft|sketch|compose|construct|reproduce|(write|type|print|lay)\ (it\ )?out)[\ :.]
        | \ (json|xml|payload|snippet|markup|syntax)(\ (for|of|that|you|to)\ |\ ?[:.]?$)",
    )
});
static EXAMPLE: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (^|[\ (*_\#])(examples? | e\.g\. | for\ instance | such\ as | look(s|ed)?\ like | verbatim)([\ ,:)*]|\.?$)
        | 例如 | 比如 | 示例 | 例子 | 举例",
    )
});
/// The sentence tells how a text is written, or what some text holds.
static DESCRIBING: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (^|[\ (*_\#])(
            format | syntax | spell(ed|t|ing|s) | shape | form | sample | like\ (this|so) | would | quote[ds]? | wraps?
            | you\ (can|could|might|may) | contain(s|ed)? | holds? | held | includes? | says? | said | reads | show[sn]
            | writes? | wrote | written | emit(s|ted)? | sends? | sent | outputs? | prints? | produces? | expects?
            | accepts? | parses? | uses? | returns? | returned
        )([\ ,:)*]|$) | 格式 | 内容 | 包含 | 写着 | 输出",
    )
});
/// Calls are the subject of the sentence.
static ABOUT_CALLS: Pattern = Pattern::new(|| {
    compile(
        r"(?x)
        (^|[\ (*_\#])(
            models? | parsers? | templates? | tags | markup | protocol | fixture | hermes | qwen[0-9]* | llama | mistral
            | deepseek | kimi | glm | gemma | harmony | openai | vllm
        )([\ ,:)*'-]|$) | 模型 | 解析",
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
    let call = r"((tool|function)[ _-]?calls?|(json|markup|xml) call|you (would )?call|工具调用)";
    let see = r"(example|looks? like|would|explain|describe|show|format|syntax|spell|quote|as text|convert|translate|示例|格式|解释)";
    let dont = r"(do not|don't|without) (actually )?(run|execut|call)[a-z]* (it|anything|any tool)";
    let spelling = r"(in|into|to|as) (the |a )?(hermes|harmony|chatml|qwen|mistral|llama)('s)?[ -](format|syntax|style)";
    compile(&format!(
        r"{call}[^.\n]*{see}|{see}[^.\n]*{call}|{dont}|{spelling}|call (would|looks?)"
    ))
});

/// How the text before a call leads to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lead {
    Nothing,
    /// "Let me read the file."
    Intent,
    /// "For example:"
    Example,
    /// "The file contains:", which is enough to explain a code block but not bare markup.
    Description,
    /// A finished sentence that says neither.
    Statement,
    /// A heading or an unfinished sentence that could introduce either.
    Label,
}

impl Lead {
    pub fn of(before: &str) -> Self {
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
        let is_finished = sentence.starts_with("thought:")
            || (sentence.ends_with(['.', '!', '?', '…', '。', '！', '>'])
                && !sentence.ends_with("e.g."));
        let is_disowned = DISOWNING.is_match(paragraph);
        let is_showing = SHOWING.is_match(sentence);
        let is_example = EXAMPLE.is_match(sentence);
        let has_intent = |text: &str| INTENT.is_match(text) && !is_disowned && !is_showing;
        let cues = || cues_in(sentence);
        if has_intent(sentence) {
            let may_show = is_example && !is_finished || DRAFTING.is_match(sentence);
            if may_show { Self::Label } else { Self::Intent }
        } else if !is_finished && (is_example || is_disowned || cues() == 2) {
            Self::Example
        } else if is_example || is_disowned || is_showing || cues() > usize::from(is_finished) {
            if has_intent(paragraph) && !is_example { Self::Label } else { Self::Description }
        } else if has_intent(paragraph) && is_finished {
            Self::Intent
        } else if is_finished {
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
    let near = plain(&after[..after.floor_char_boundary(NEAR_BYTES)]);
    POINTING_BACK.is_match(&near) || near.split(['.', '\n']).next().map(cues_in) == Some(2)
}

/// Counts the signs that a sentence is about a call's text: it may describe, and it may have calls as its subject.
fn cues_in(sentence: &str) -> usize {
    [&DESCRIBING, &ABOUT_CALLS].iter().filter(|cue| cue.is_match(sentence)).count()
}

/// Whether the request is for a call's text rather than its effect.
pub(super) fn asks_to_see_a_call(request: &str) -> bool {
    ASKING_TO_SEE.is_match(&plain(request))
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('’', "'").replace('\r', "")
}
