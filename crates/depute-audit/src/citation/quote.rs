//! Text that a report presents as the content of a cited line.

use std::ops::Range;

use super::Citation;
use crate::vocabulary::{Words, ascii_words};

/// Between a citation and its text, these leave no doubt.
const QUOTING: Words = Words("reads says 写着 写的是 内容是 内容为 原文是 原文为 代码是 代码为");
const FILLER: Words =
    Words("` * ) ） ] : ： — – - ( （ , which_ it_ currently_ now_ just_ exactly_ 的 处");
const LINKING: Words = Words("is_ is: has_ contains_ shows_ sets_ defines_ declares_ 是 为 有");
const LOCATING: Words = Words("` * [ ( （ — – - , at_ on_ in_ is_ appears_ see_ 位于 在 见");
/// With these in the sentence, the code may be what used to be there, or ought to be.
const OTHER_TEXT: Words = Words(
    "was were removed deleted replaced replace instead should could would suggest suggested recommend change changed \
     fix missing lacks not no without before previously old add try like roughly equivalent output error fails failed run",
);
const OTHER_TEXT_ZH: Words =
    Words("原来 原本 之前 删除 替换 改 建议 应该 缺少 没有 类似 输出 报错 运行");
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
    [" // ", " # "]
        .iter()
        .fold(line, |line, mark| line.split_once(mark).map_or(line, |(code, _)| code))
}

/// The quotation just after or just before the citation at `place`.
pub(super) fn beside<'a>(
    sentence: &'a str,
    code: &[Range<usize>],
    place: &Range<usize>,
) -> Option<&'a str> {
    let following = code.iter().find(|span| span.start > place.end).and_then(|span| {
        let (link, text) =
            (FILLER.trim_from(&sentence[place.end..span.start]), &sentence[span.clone()]);
        let is_only = |words: Words| {
            words.strip_from(link).is_some_and(|rest| FILLER.trim_from(rest).is_empty())
        };
        let is_list = sentence[place.end..span.start].trim_matches(['`', ' ']) == ",";
        (is_only(QUOTING)
            || (link.is_empty() && !is_list || is_only(LINKING)) && is_statement(text))
        .then_some(span)
    });
    let preceding = || {
        let span = code.iter().rfind(|span| span.end < place.start)?;
        let link = &sentence[span.end..place.start];
        let is_list = link.trim_matches(['`', ' ']) == ",";
        (LOCATING.trim_from(link).is_empty() && !is_list && is_statement(&sentence[span.clone()]))
            .then_some(span)
    };
    let Some(span) = following.or_else(preceding) else {
        return in_quotation_marks(&sentence[place.end..]);
    };
    let prose = [&sentence[..span.start], &sentence[span.end..]].concat();
    (!is_about_other_text(&prose)).then(|| sentence[span.clone()].trim())
}

fn in_quotation_marks(after_citation: &str) -> Option<&str> {
    let quoted = Words(": ：")
        .trim_from(Words("reads 写着 原文是").strip_from(FILLER.trim_from(after_citation))?);
    Some(quoted.strip_prefix(['"', '“'])?.split_once(['"', '”'])?.0)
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
    let prose = prose.to_lowercase();
    let words = prose.split_whitespace().filter(|word| {
        !word.contains(['/', '`', '_']) && !word.trim_end_matches('.').contains('.')
    });
    OTHER_TEXT.has_any(words.flat_map(ascii_words)) || OTHER_TEXT_ZH.occur_in(&prose)
}

/// More than a name, which may be that of the function around the line, and not a command or a route.
pub(super) fn is_statement(code: &str) -> bool {
    let has_arguments = code.contains('(') && !code.contains("()");
    let starts_with_keyword = code.split_once(' ').is_some_and(|(word, _)| KEYWORDS.has(word));
    has_arguments
        || starts_with_keyword
        || code.contains(' ') && code.contains(['=', ';', '{', ':', '('])
}
