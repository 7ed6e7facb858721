//! Pairing the line numbers in a sentence with its paths.

use std::ops::Range;

use super::lines::{self, Span};
use super::{Citation, quote};
use crate::markdown::code_spans;
use crate::path::paths;
use crate::vocabulary::{Words, ascii_words};

/// What may stand between "line 4" and the path that it belongs to.
const LEADS_TO_PATH: Words = Words("of_ in_ from_ the_ file_ module_ ` * \" [ ]( ( （");
const CREATING: Words = Words("add create insert put place append write");
const SUGGESTING: Words = Words(
    "should could would can to please then i'd i'll will must might also just next suggestion",
);
const SUGGESTING_ING: Words = Words(
    "suggest_adding suggest_creating recommend_adding recommend_creating consider_adding consider_creating would_go could_go should_go would_live",
);
const SUGGESTING_ZH: Words = Words("建议 可以 应该 请 需要 计划 打算");
const CREATING_ZH: Words = Words("新建 新增 添加 创建 插入 加上 加一 补");
const DENYING: Words = Words(
    "does_not_exist doesn't_exist did_not_exist no_longer_exists was_wrong was_a_mistake 不存在 并不存在",
);

/// `topic` is the file that earlier sentences were about, and is updated.
pub(super) fn citations<'a>(sentence: &'a str, topic: &mut Option<&'a str>) -> Vec<Citation> {
    let paths = paths(sentence);
    let code = code_spans(sentence);
    let mut found = Vec::new();
    let mut cite = |path: &str, spans: Vec<Span>, place: Range<usize>| {
        if !is_advice(sentence, &place) && !is_denied(sentence, &place) {
            let quote = quote::beside(sentence, &code, &place).filter(|_| spans.len() == 1);
            found.extend(spans.into_iter().map(|span| Citation::new(path, span, quote)));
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
                cite(&sentence[target.unwrap_or(path).clone()], spans, at..next);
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
                    cite(&sentence[path.clone()], spans, at..path.end);
                }
            } else if is_of
                && !Words("_of_that_file _of_the_same_file _of_this_file _of_the_file")
                    .occur_in(rest)
            {
                // A line of something else, such as the output.
            } else if let Some(path) = earlier.filter(|_| follows_path) {
                cite(&sentence[path.clone()], spans, path.start..next);
            } else if c != 'L' || sentence[at..].starts_with("Line") {
                let sole = if paths.is_empty() { *topic } else { sole_path(sentence, &paths) };
                if let Some(path) = sole.or(earlier.map(|path| &sentence[path.clone()])) {
                    cite(path, spans, at..next);
                }
            }
        }
    }
    if !paths.is_empty() {
        *topic = sole_path(sentence, &paths);
    }
    found
}

fn sole_path<'a>(sentence: &'a str, paths: &[Range<usize>]) -> Option<&'a str> {
    let first = &sentence[paths.first()?.clone()];
    paths.iter().all(|path| &sentence[path.clone()] == first).then_some(first)
}

/// Whether the place is where something new ought to go.
fn is_advice(sentence: &str, place: &Range<usize>) -> bool {
    let breaks = [',', ';', '(', '，', '；', '（'];
    let before = sentence[..place.start].rsplit(breaks).next().unwrap_or_default().to_lowercase();
    let after = sentence[place.end..].split(breaks).next().unwrap_or_default();
    let words: Vec<&str> = ascii_words(&before).collect();
    let commands = matches!(words[..], [verb, object, ..] if CREATING.has(verb) && Words("a an the it this one new").has(object))
        || matches!(words[..], ["create"]);
    let suggests = words.windows(2).any(|pair| SUGGESTING.has(pair[0]) && CREATING.has(pair[1]))
        && !Words("is are was called used").has_any(words.iter().copied());
    commands && before.starts_with(|c: char| c != '`')
        || suggests
        || SUGGESTING_ING.occur_in(&before)
        || SUGGESTING_ZH.occur_in(&before)
            && (CREATING_ZH.occur_in(&before) || CREATING_ZH.occur_in(after))
}

/// Whether the report says that the place is not there, as when it corrects itself.
fn is_denied(sentence: &str, place: &Range<usize>) -> bool {
    let before = sentence[..place.start].trim_end_matches(['`', ' ']);
    let after = Words("` * , which_ that_").trim_from(&sentence[place.end..]);
    [" no", " not", "没有"].iter().any(|denial| before.ends_with(denial))
        || DENYING.strip_from(after).is_some()
}
