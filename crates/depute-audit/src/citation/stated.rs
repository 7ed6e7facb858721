//! Finds the code that a report says is on a cited line.

use std::ops::Range;

use super::Citation;
use crate::path::paths;
use crate::vocabulary::pattern;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stated {
    /// A name, a statement or several lines.
    pub code: String,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Certainty {
    /// The code may be an old version, advice or a paraphrase.
    Doubtful,
    /// The code is said to be in the file now, though perhaps abridged.
    Present,
    /// The code is said to be there word for word, except for what an ellipsis stands for.
    Verbatim,
}

impl Stated {
    pub fn new(code: &str, is_present: bool) -> Self {
        let certainty = if is_present { Certainty::Present } else { Certainty::Doubtful };
        Self { code: code.trim().to_owned(), certainty }
    }

    fn verbatim(code: &str) -> Self {
        Self { code: code.trim().to_owned(), certainty: Certainty::Verbatim }
    }
}

/// The code just after or just before the citation at `place`.
pub(super) fn beside(
    sentence: &str,
    code: &[Range<usize>],
    place: &Range<usize>,
) -> Option<Stated> {
    let is_present = |until: usize| {
        let changed_since = pattern!(
            r"\b(changed|removed|deleted|replaced|updated|corrected|rewrote|instead)\b|改[成为了掉]|已改|修改|删|替换"
        );
        !is_about_other_text(&sentence[..until]) && !changed_since.is_match(&sentence[until..])
    };
    let rest = &sentence[place.end..];
    let reads = pattern!(
        r"^(\]\([^)]*\))?[`*)）\],，的 ]*(which |it |still |now )*(reads|says|写着|写的是|内容[是为]|原文)[:： *]*",
        r#"(`(?<code>[^`]+)`|"(?<straight>[^"]+)"|“(?<curly>[^”]+)”)"#,
    );
    if let Some(found) = reads.captures(rest).filter(|_| is_present(place.end)) {
        let quoted = ["code", "straight", "curly"].iter().find_map(|name| found.name(name))?;
        return Some(Stated::verbatim(quoted.as_str()));
    }
    let mut code = code.iter().filter(|span| is_code(&sentence[(*span).clone()]));
    let after = code.clone().find(|span| span.start > place.end).and_then(|span| {
        let link = pattern!(
            r"^[`*)）\] ]*([:：—–(（|-]|,? ?(which |it )?(still |now )?",
            r"((?<naming>defines|declares|calls)|imports|is|has|contains|sets|是|为|declares [a-z ]+ as))?[:： *`]*$",
        );
        let (link, text) = (link.captures(&sentence[place.end..span.start])?, &sentence[span.clone()]);
        let is_firm = match link.name("naming") {
            Some(verb) if verb.as_str() == "calls" => !is_statement(text),
            Some(_) => true,
            None => is_statement(text),
        };
        Some(Stated::new(text, is_firm && is_present(span.start)))
    });
    after.or_else(|| {
        let span = code.rfind(|span| span.end < place.start)?;
        // In "the value that is used by `total()` at a.py:3", the line holds the value and not `total()`.
        if pattern!(r"\b(by|of|for|with|from|to|on) [`*]*$").is_match(&sentence[..span.start]) {
            return None;
        }
        let link = pattern!(
            r"^[`* ]*((function|method|class|struct|helper|constant|type|field|test) )?(is |are )?(currently |also |only )?",
            r"(?<verb>defined |declared |called |imported |定义)?((at|on|in|在|位于|见) ?|[—–|-] )?[(（\[`* ]*$",
        );
        let (link, text) = (link.captures(&sentence[span.end..place.start])?, &sentence[span.clone()]);
        Some(Stated::new(text, (link.name("verb").is_some() || is_statement(text)) && is_present(place.start)))
    })
}

/// Reads a code block that stands under the line which cites it.
pub(super) fn below(lead_in: &str, language: &str, code: &str, cited: &Citation) -> Option<Stated> {
    let cited_lines = (cited.end.unwrap_or(cited.line) - cited.line) as usize + 1;
    let is_source = !pattern!("^(diff|console|text|output|sh|bash|shell)$").is_match(language);
    let is_present = code.lines().count() <= cited_lines
        && !pattern!(r"\.\.\.|…").is_match(code)
        && !is_about_other_text(&lead_in.replace("like this", ""));
    (is_source && !lead_in.ends_with(['.', '。'])).then(|| Stated::new(code, is_present))
}

/// The text after `path:line` in a pasted search result. A compiler's message starts with one space instead.
pub(super) fn in_search_result(after_number: &str) -> Option<Stated> {
    let text = after_number.strip_prefix(':')?;
    let is_message = text.strip_prefix(' ').is_some_and(|rest| !rest.starts_with(' '));
    (!is_message && text.contains(['(', '=', ';', '{'])).then(|| Stated::verbatim(text))
}

/// Whether a code span holds something other than a file's name or a line number.
pub(super) fn is_code(span: &str) -> bool {
    span.contains(char::is_alphabetic) && paths(span).first().is_none_or(|path| path.start > 0)
}

/// Whether the code beside this prose may be former or proposed code.
pub(super) fn is_about_other_text(prose: &str) -> bool {
    let other = pattern!(
        r"(?i)\b(was|were|remov\w+|delet\w+|replac\w+|instead|should|could|would|suggest\w*|recommend\w*|consider|chang\w+|fix\w*",
        r"|missing|lacks|not|no|without|before|previously|old|add|use|try|like|roughly|output|error|fail\w*|run)\b",
        r"|原来|原本|之前|删|替换|改|建议|应该|缺少|没有|类似|输出|报错|运行",
    );
    other.is_match(&pattern!(r"`[^`]*`|\S*[/_.]\w\S*").replace_all(prose, ""))
}

/// Whether `code` is more than a name or a signature, which may belong to the function around the line.
pub(super) fn is_statement(code: &str) -> bool {
    pattern!(r#"^(import|from|return|def|fn|pub|class|use|const|let|var|func|raise|throw|if|for|while|export|FROM|RUN) |\S :?= \S|\w=["']|\S: \S|;$|\(["'\d]"#).is_match(code.trim()) && !pattern!(r"^[\w.]+\(\w+\??: ").is_match(code)
}
