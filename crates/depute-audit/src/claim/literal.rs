//! Statements that rest on a literal: a hash, a function's name, a file that was read or a name that nothing uses.

use super::Claim;
use super::sentence::{CODE, Sentence};
use crate::vocabulary::pattern;

pub(super) fn hashes(text: &str) -> Vec<Claim> {
    let words = pattern!(r"(^|[ `(\[*：])([0-9a-f]{7,10}|[0-9a-f]{40})($|[ `)\].,:;*。，])")
        .captures_iter(text);
    let is_mixed = |hash: &String| {
        hash.contains(|c: char| c.is_ascii_digit()) && hash.contains(char::is_alphabetic)
    };
    words.map(|found| found[2].to_owned()).filter(is_mixed).map(Claim::Hash).collect()
}

/// Returns calls such as `parse_date(text)` or `parseDate()`, and whether each is said to exist. A name of one word is
/// left out, since it may well be a library's.
pub(super) fn names<'a>(sentence: &'a Sentence<'_>) -> impl Iterator<Item = (String, bool)> + 'a {
    let is_advice = pattern!(r"(^|[:—–-] )\W*(use|add|extract|create|move|rename|replace|consider|introduce|call)\b|\b(e\.g|like|such as|instead|missing|would|could|should)\b").is_match(&sentence.text);
    sentence.literals(CODE, sentence.whole()).filter_map(move |(at, code)| {
        let name = pattern!(r"^\w*([a-z][A-Z]|[a-z]_[a-z])\w*\(")
            .find(code)?
            .as_str()
            .trim_end_matches('(');
        Some((name.to_owned(), code.ends_with("()") && !is_advice && sentence.asserts(at)))
    })
}

pub(super) fn reading(sentence: &Sentence<'_>) -> Vec<Claim> {
    let text = sentence.text.as_str();
    let read = pattern!(
        r"(^\W*|\bi('ve| have)? (\w+ly |also )?)(read|reviewed|went through) (through )?(all of |every line of |the (whole|entire|full) (of |file )?|both )?",
        r"§(,? (and )?§)*( (in full|fully|completely|entirely|in (its|their) entirety|end[ -]to[ -]end|line by line|from top to bottom))?",
        r"|(完整|通)[阅地]?读了? ?§( ?[、和] ?§)*",
    );
    let Some(found) = read.find(text).filter(|found| sentence.asserts(found.start())) else {
        return Vec::new();
    };
    let is_whole = pattern!(r"all of|every|whole|entire|full|complete|end|line|top|完整|通")
        .is_match(found.as_str());
    // Without "I" or "in full", "Read a.py" is as likely advice.
    let is_stated = is_whole || pattern!(r"\bi\b").is_match(found.as_str());
    let files = sentence.files(found.range()).into_iter().filter(|_| is_stated);
    files.map(|file| Claim::Read { file, is_whole }).collect()
}

pub(super) fn unused(sentence: &Sentence<'_>) -> Option<Claim> {
    let found = pattern!(
        r"\bno (other|further|remaining|more) (callers?|call ?sites?|usages?|uses|references?)\b|\bnothing else (calls|uses|imports)\b",
        r"|\b(not|never|isn't) (used|called|referenced|imported) (anywhere|elsewhere)\b|\bthe only (caller|call site)\b|没有其他(调用|引用)",
    )
    .find(&sentence.text)
    .filter(|found| sentence.asserts(found.start()))?;
    let after = sentence.literals(CODE, found.end()..sentence.text.len()).next();
    let name = after.filter(|(at, _)| {
        pattern!(r"^ (of |to |for )?$").is_match(&sentence.text[found.end()..*at])
    });
    let name = name.and_then(|(_, code)| {
        pattern!(r"(\w+)(\(.*)?$").captures(code).map(|found| found[1].to_owned())
    });
    Some(Claim::Unused(name))
}
