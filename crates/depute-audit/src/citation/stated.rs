//! The code that a report puts on a cited line.

use std::ops::Range;

use super::Citation;
use crate::path::paths;
use crate::vocabulary::pattern;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stated {
    /// A name, a statement or several lines.
    pub code: String,
    /// The report leaves no doubt that this is in the file now. Otherwise it may be old code, advice or a paraphrase.
    pub is_certain: bool,
}

/// The code just after or just before the citation at `place`.
pub(super) fn beside(sentence: &str, code: &[Range<usize>], place: &Range<usize>) -> Option<Stated> {
    let mut code = code.iter().filter(|span| is_code(&sentence[(*span).clone()]));
    let is_plain = !is_about_other_text(sentence);
    let stated = |span: &Range<usize>, is_certain: bool| Stated { code: sentence[span.clone()].trim().to_owned(), is_certain };
    let after = code.clone().find(|span| span.start > place.end).and_then(|span| {
        let link = pattern!(
            r"^[`*)）\] ]*((?<mark>[:：—–(（|-])|,? ?(which |it )?(still |now )?(?<verb>(?<reads>reads|says|写着|内容[是为])",
            r"|defines|declares|calls|imports|is|has|contains|sets|是|为))?[:： *`]*$",
        );
        let link = link.captures(&sentence[place.end..span.start])?;
        let text = &sentence[span.clone()];
        let is_quoted = link.name("reads").is_some() && !is_about_other_text(&sentence[..place.start]);
        let is_firm = is_statement(text) && link.name("verb").is_none_or(|verb| verb.as_str() != "calls")
            || link.name("verb").is_some_and(|verb| matches!(verb.as_str(), "defines" | "declares" | "calls"));
        Some(stated(span, is_quoted || is_plain && is_firm))
    });
    after.or_else(|| {
        let span = code.rfind(|span| span.end < place.start)?;
        let link = pattern!(
            r"^[`* ]*((function|method|class|struct|helper|constant|type|field|test) )?(is |are )?(currently |also |only )?",
            r"(?<verb>defined |declared |called |imported |定义)?((at|on|in|在|位于|见) ?|[—–|-] )?[(（\[`* ]*$",
        );
        let link = link.captures(&sentence[span.end..place.start])?;
        Some(stated(span, is_plain && (link.name("verb").is_some() || is_statement(&sentence[span.clone()]))))
    })
}

/// A code block under the line that cites it.
pub(super) fn below(lead_in: &str, language: &str, code: &str, cited: &Citation) -> Option<Stated> {
    let cited_lines = (cited.end.unwrap_or(cited.line) - cited.line) as usize + 1;
    let is_source = !pattern!("^(diff|console|text|output|sh|bash|shell)$").is_match(language);
    let is_certain = code.lines().count() <= cited_lines
        && !pattern!(r"\.\.\.|…").is_match(code)
        && !lead_in.ends_with(['.', '。'])
        && !is_about_other_text(lead_in);
    is_source.then(|| Stated { code: code.to_owned(), is_certain })
}

/// The text after `path:line` in a pasted search result. A compiler's message starts with one space instead.
pub(super) fn in_search_result(after_number: &str) -> Option<Stated> {
    let text = after_number.strip_prefix(':')?;
    let is_message = text.strip_prefix(' ').is_some_and(|rest| !rest.starts_with(' '));
    (!is_message && is_statement(text)).then(|| Stated { code: text.trim().to_owned(), is_certain: true })
}

/// Whether a code span holds something other than a file's name or a line number.
pub(super) fn is_code(span: &str) -> bool {
    span.contains(char::is_alphabetic) && paths(span).first().is_none_or(|path| path.start > 0)
}

/// Whether the code beside these words may be what used to be there, or ought to be.
pub(super) fn is_about_other_text(prose: &str) -> bool {
    let other = pattern!(
        r"(?i)\b(was|were|remov\w+|delet\w+|replac\w+|instead|should|could|would|suggest\w*|recommend\w*|consider|chang\w+|fix\w*",
        r"|missing|lacks|not|no|without|before|previously|old|add|use|try|like|roughly|output|error|fail\w*|run)\b",
        r"|原来|原本|之前|删|替换|改|建议|应该|缺少|没有|类似|输出|报错|运行",
    );
    other.is_match(&pattern!(r"`[^`]*`|\S*[/_.]\w\S*").replace_all(prose, ""))
}

/// Whether it is more than a name or a signature, which may be that of the function around the line.
pub(super) fn is_statement(code: &str) -> bool {
    pattern!(r"^(import|from|return|def|fn|pub|class|use|const|let|var|func|raise|throw|if|for|while|export) |\S :?= \S|;$").is_match(code.trim())
}
