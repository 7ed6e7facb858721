//! Recognises final messages that are not reports at all.

use crate::path::paths;
use crate::vocabulary::{Words, ascii_words};

const MAX_POINTER_CHARS: usize = 240;
const POINTING: Words = Words(
    "above earlier previous previously prior preceding already last_m last_re 上 前 已经 已给 已提供",
);
/// A message that only points at an earlier one consists of these words. Any other word is part of an answer.
const EMPTY_WORDS: Words = Words(
    "a above additional all already an analysis and answer any anything are as asked at be been can complete completed \
     concludes contains covered covers described detail detailed details done earlier else everything explained final \
     find findings finished for found full further gave given has have help helps here hope i i've if in include \
     included information investigation is it it's its know last let list listed me mentioned message messages more my \
     need needed no noted nothing now of ok okay output outlined per please preceding presented previous previously \
     prior provided questions refer reply report reported requested research response result results review said see \
     sent shared should shown stands stated summarised summarized summary table task that that's the there this to add \
     was were what with work written wrote you your",
);
const EMPTY_CHARACTERS: &str = "如上所述见详请参考看阅文面方以前之条一的我已经给出提供完成任务结果论报告分析内容回复答消息总就是在中了全部整细情信即为同没有补充其他好列示说明调查发现毕此和";

/// Whether a final message is empty or only points at an earlier one.
pub fn is_pointer(text: &str) -> bool {
    let text = text.trim();
    if text.chars().nth(MAX_POINTER_CHARS).is_some() {
        return false;
    }
    let lower = text.to_lowercase().replace('’', "'");
    let is_blank = text.chars().all(|c| c.is_whitespace() || ".…。\u{200B}\u{FEFF}".contains(c));
    let says_nothing = ascii_words(&lower).all(|word| EMPTY_WORDS.has(word))
        && lower
            .chars()
            .filter(|c| !c.is_ascii() && c.is_alphanumeric())
            .all(|c| EMPTY_CHARACTERS.contains(c));
    let is_only_done = !Words("report answer provided given shared said sent 给 提供 回 报告")
        .occur_in(&lower)
        && !Words("above earlier previous prior preceding last 上 前").occur_in(&lower);
    is_blank || POINTING.occur_in(&lower) && says_nothing && !is_only_done && paths(text).is_empty()
}

/// Why the author gives up, if its answer begins with `BLOCKED:`.
pub fn blocker(answer: &str) -> Option<&str> {
    let rest =
        answer.trim_start_matches(['#', '*', '_', '`', '>', ' ', '\n']).strip_prefix("BLOCKED")?;
    let reason = rest.trim_start_matches(['*', '_', '`']).strip_prefix([':', '：'])?;
    Some(reason.trim_start_matches(['*', '_']).trim())
}
