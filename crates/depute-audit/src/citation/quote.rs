//! Text that a report presents as the content of a cited line.

use std::ops::Range;

use super::Citation;
use crate::vocabulary::{Words, ascii_words};

/// Between a citation and its text, these leave no doubt.
const QUOTING: Words = Words(
    "reads says states 写着 写道 写的是 内容是 内容为 内容如下 内容 原文是 原文为 原文如下 原文 代码是 代码为 代码如下 代码",
);
const FILLER: Words = Words(
    "` * ) ） ] : ： — – - ( （ , ， which_ where_ it_ the_line_ that_line_ the_code_ the_comment_ currently_ now_ \
     still_ just_ exactly_ simply_ literally_ 的 处 该行 这一行 这行 其 目前 现在 当前",
);
const LINKING: Words = Words(
    "is_ is: has_ holds_ contains_ shows_ sets_ defines_ declares_ 是 为 有 定义为 定义了 声明为",
);
/// "declares the column as `…`"
const DECLARING: Words = Words("declares defines declared defined written spells");
/// "the effect calls `…;`". Anything less than a whole statement may be a paraphrase.
const DOING: Words = Words("calls does runs executes");
const MAX_LINK_WORDS: usize = 5;
const LOCATING: Words = Words("` * [ ( （ — – - , at_ on_ in_ is_ appears_ see_ 位于 在 见");
/// With these in the sentence, the code may be what used to be there, or ought to be.
const OTHER_TEXT: Words = Words(
    "was were removed deleted replaced replace instead should could would suggest suggested recommend change changed \
     fix missing lacks not no without before previously old add try like something roughly equivalent output error fails failed run",
);
const OTHER_TEXT_ZH: Words =
    Words("原来 原本 之前 删除 替换 改 建议 应该 缺少 没有 类似 输出 报错 运行");
/// After a quotation in the present tense, only these say that it no longer holds.
const CHANGED_SINCE: Words =
    Words("changed removed deleted replaced fixed updated corrected rewrote");
const CHANGED_SINCE_ZH: Words = Words("改成 改为 改了 改掉 已改 修改 修正 删 替换");
const KEYWORDS: Words = Words(
    "import from return def fn pub class use const let var func raise throw if for while export package FROM EXPOSE ENV RUN CMD",
);

/// Whether `quote` is in the cited lines, apart from whitespace, the kind of quotation marks and elided parts.
pub fn quote_matches(quote: &str, cited_lines: &str) -> bool {
    let cited = squeeze(cited_lines);
    let elided: String = quote.lines().flat_map(|line| [without_notes(line), "…"]).collect();
    let elided = squeeze(&elided).replace("...", "…").replace("()", "(…");
    let mut pieces =
        elided.split('…').map(|piece| piece.trim_end_matches([';', ',', ':', '{', '}', '.']));
    pieces
        .try_fold(cited.as_str(), |rest, piece| match piece.contains(char::is_alphanumeric) {
            true => rest.split_once(piece).map(|(_, after)| after),
            false => Some(rest),
        })
        .is_some()
}

fn squeeze(text: &str) -> String {
    let plain = |c| if matches!(c, '\'' | '“' | '”' | '‘' | '’') { '"' } else { c };
    text.chars().filter(|&c| !c.is_whitespace() && c != '\\').map(plain).collect()
}

/// Without a line number in front or a comment behind, either of which the report's author may have added.
fn without_notes(line: &str) -> &str {
    let unnumbered = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let line = unnumbered.trim_start().strip_prefix(['|', ':']).unwrap_or(line).trim_start();
    [" // ", " # ", " <--", " <- ", " ←"]
        .iter()
        .fold(line, |line, mark| line.split_once(mark).map_or(line, |(code, _)| code))
}

/// The quotation just after or just before the citation at `place`.
pub(super) fn beside<'a>(
    sentence: &'a str,
    code: &[Range<usize>],
    place: &Range<usize>,
) -> Option<&'a str> {
    if let Some(span) = code.iter().find(|span| span.start > place.end) {
        let (gap, text) = (&sentence[place.end..span.start], sentence[span.clone()].trim());
        let (before, after) = (&sentence[..span.start], &sentence[span.end..]);
        if says_what_is_there(gap, text) {
            return (!is_about_other_text(before)
                && !mentions(after, CHANGED_SINCE, CHANGED_SINCE_ZH))
            .then_some(text);
        }
        if FILLER.trim_from(gap).is_empty() && !is_list(gap) && is_statement(text) {
            return (!is_about_other_text(&[before, after].concat())).then_some(text);
        }
    }
    let preceding = code.iter().rfind(|span| span.end < place.start).filter(|span| {
        let gap = &sentence[span.end..place.start];
        LOCATING.trim_from(gap).is_empty()
            && !is_list(gap)
            && is_statement(&sentence[(*span).clone()])
    });
    let Some(span) = preceding else {
        return in_quotation_marks(&sentence[place.end..]);
    };
    let prose = [&sentence[..span.start], &sentence[span.end..]].concat();
    (!is_about_other_text(&prose)).then(|| sentence[span.clone()].trim())
}

/// Whether the words between a citation and some code state that the code is the line's.
fn says_what_is_there(gap: &str, code: &str) -> bool {
    let link = FILLER.trim_from(gap);
    let is_only =
        |words: Words| words.strip_from(link).is_some_and(|rest| FILLER.trim_from(rest).is_empty());
    let words: Vec<&str> = link.trim_end_matches(['`', ':', ' ']).split(' ').collect();
    let is_phrase = words.len() <= MAX_LINK_WORDS
        && words.iter().all(|word| word.chars().all(char::is_alphabetic));
    is_only(QUOTING)
        || is_only(LINKING) && is_statement(code)
        || is_phrase
            && match words[..] {
                [.., "as"] => DECLARING.has_any(words.iter().copied()) && code.contains(' '),
                [.., verb] => DOING.has(verb) && code.ends_with(';'),
                [] => false,
            }
}

fn is_list(gap: &str) -> bool {
    matches!(gap.trim_matches(['`', ' ']), "," | "，")
}

fn in_quotation_marks(after_citation: &str) -> Option<&str> {
    let quoted = Words(": ：").trim_from(QUOTING.strip_from(FILLER.trim_from(after_citation))?);
    [('"', '"'), ('“', '”'), ('「', '」')]
        .into_iter()
        .find_map(|(open, close)| Some(quoted.strip_prefix(open)?.split_once(close)?.0))
}

/// The text after `path:line` in a pasted search result. A compiler's message starts with one space instead.
pub(super) fn in_search_result(after_number: &str) -> Option<&str> {
    let text = after_number.strip_prefix(':')?;
    let is_message = text.strip_prefix(' ').is_some_and(|rest| !rest.starts_with(' '));
    (!is_message && text.contains(['(', '=', ';', '{'])).then_some(text.trim())
}

/// A code block that the line before it introduces as the cited lines.
pub(super) fn in_block(
    lead_in: &str,
    language: &str,
    lines: &[&str],
    cited: &Citation,
) -> Option<String> {
    let cited_count = (cited.end.unwrap_or(cited.line) - cited.line) as usize + 1;
    let is_source = !Words("diff console text output sh bash shell").has(language);
    // A longer block shows context too, and which of its lines is the cited one is not known.
    let fits = (1..=cited_count).contains(&lines.len());
    (is_source && fits && !lead_in.ends_with(['.', '。']) && !is_about_other_text(lead_in))
        .then(|| lines.join("\n"))
}

fn is_about_other_text(prose: &str) -> bool {
    mentions(&prose.replace("like this", ""), OTHER_TEXT, OTHER_TEXT_ZH)
}

fn mentions(prose: &str, english: Words, chinese: Words) -> bool {
    let prose = prose.to_lowercase();
    let words = prose.split_whitespace().filter(|word| {
        !word.contains(['/', '`', '_']) && !word.trim_end_matches('.').contains('.')
    });
    english.has_any(words.flat_map(ascii_words)) || chinese.occur_in(&prose)
}

/// More than a name, which may be that of the function around the line, and not a command or a route.
pub(super) fn is_statement(code: &str) -> bool {
    let has_arguments = code.contains('(') && !code.contains("()");
    let starts_with_keyword = code.split_once(' ').is_some_and(|(word, _)| KEYWORDS.has(word));
    let assigns_text = code.contains("=\"") && !code.starts_with('-');
    has_arguments
        || assigns_text
        || starts_with_keyword
        || code.contains(' ') && code.contains(['=', ';', '{', ':', '('])
}
