//! Pairs the line numbers in a sentence with its paths.

use std::ops::Range;

use super::lines::{self, Span};
use super::{Citation, stated};
use crate::markdown::code_spans;
use crate::path::paths;
use crate::vocabulary::{Words, pattern};

/// What may stand between "line 4" and the path that it belongs to.
const LEADS_TO_PATH: Words = Words("of_ in_ from_ the_ file_ module_ ` * \" [ ]( ( （");

/// `topic` is the file that earlier sentences were about, and is updated.
pub(super) fn citations<'a>(sentence: &'a str, topic: &mut Option<&'a str>) -> Vec<Citation> {
    let paths = paths(sentence);
    let code = code_spans(sentence);
    let mut found = Vec::new();
    let mut cite = |path: &str, is_implied: bool, spans: Vec<Span>, place: Range<usize>| {
        if !is_unreal(sentence, &place) {
            let stated = stated::beside(sentence, &code, &place).filter(|_| spans.len() == 1);
            let cited = |span| Citation { is_implied, ..Citation::new(path, span, stated.clone()) };
            found.extend(spans.into_iter().map(cited));
        }
    };
    let offset = |rest: &str| sentence.len() - rest.len();
    let path_at = |start: usize| paths.iter().find(|path| path.start == start);
    let (mut next, mut previous) = (0, ' ');
    for (at, c) in sentence.char_indices() {
        let starts_word = !std::mem::replace(&mut previous, c).is_ascii_alphanumeric() || c == '第';
        if at < next {
            continue;
        }
        if let Some(path) = path_at(at) {
            next = path.end;
            let Some((spans, rest)) = lines::attached(&sentence[path.end..]) else { continue };
            next = offset(rest);
            // A link's target is more exact than its label.
            let target = rest
                .trim_start_matches('`')
                .strip_prefix("](")
                .and_then(|target| path_at(offset(target)));
            if target.is_none_or(|target| lines::attached(&sentence[target.end..]).is_none()) {
                cite(
                    &sentence[target.unwrap_or(path).clone()],
                    false,
                    spans,
                    link_start(sentence, at)..next,
                );
            }
        } else if starts_word
            && matches!(c, 'l' | 'L' | '第' | '行' | '1'..='9')
            && !code
                .iter()
                .any(|span| span.start < at && at < span.end && path_at(span.start).is_none())
            && let Some((spans, rest)) = lines::named(&sentence[at..])
        {
            next = offset(rest);
            let earlier = paths.iter().rfind(|path| path.end <= at);
            let follows_path = earlier.is_some_and(|path| {
                sentence[path.end..at].chars().all(|c| !c.is_alphanumeric() || c == '的')
            });
            let after_comma = rest.strip_prefix(',').filter(|_| earlier.is_none());
            let led_to = path_at(offset(LEADS_TO_PATH.trim_from(after_comma.unwrap_or(rest))));
            let is_of = rest.starts_with(" of ");
            if let Some(path) = led_to.filter(|_| is_of || !follows_path) {
                if lines::attached(&sentence[path.end..]).is_none() {
                    cite(&sentence[path.clone()], false, spans, at..path.end);
                }
            } else if is_of
                && !Words("_of_that_file _of_the_same_file _of_this_file _of_the_file")
                    .occur_in(rest)
            {
                // The line belongs to something other than a file, such as the output.
            } else if let Some(path) = earlier.filter(|_| follows_path) {
                cite(&sentence[path.clone()], false, spans, path.start..next);
            } else if c != 'L' || sentence[at..].starts_with("Line") {
                let nearest = earlier.or(paths.first()).map(|path| &sentence[path.clone()]);
                if let Some(path) = nearest.or(*topic) {
                    cite(path, true, spans, at..next);
                }
            }
        }
    }
    *topic = paths.last().map(|path| &sentence[path.clone()]).or(*topic);
    found
}

/// Where the link begins whose target is at `at`, or else `at`.
fn link_start(sentence: &str, at: usize) -> usize {
    sentence[..at].strip_suffix("](").and_then(|label| label.rfind('[')).unwrap_or(at)
}

/// Whether the citation is a place for new code, is an example, or is said not to exist.
fn is_unreal(sentence: &str, place: &Range<usize>) -> bool {
    let before = pattern!(
        r"(?i)(^\W*((add|create|insert|put|write) (an?|the|it|this|new)\b|create )|\b(should|could|would|can|to|please|i'd|i'll|will)",
        r" (add|create|insert|put|write|go|live)\b|\b(suggest|recommend|consider) (add|creat)ing\b|(建议|可以|应该|需要).*(新建|新增|添加|创建|插入))[^,;(，；（]*$",
        r"|(\b(no|not|e\.g\.,?|such as|for example,?)|没有|例如)[` ]*$",
    );
    let after = pattern!(
        r"^[`*, ]*(which |that )?(does not exist|doesn't exist|did not exist|no longer exists|was (wrong|a mistake)|并?不存在)"
    );
    let is_advice_in_chinese = pattern!("建议|可以|应该|需要").is_match(&sentence[..place.start])
        && pattern!("^[^，；]*(新增|添加|插入|加上)").is_match(&sentence[place.end..]);
    before.is_match(&sentence[..place.start])
        || after.is_match(&sentence[place.end..])
        || is_advice_in_chinese
}
