//! Statements that something was changed or committed.

use std::ops::Range;

use super::sentence::{CODE, FILE, Sentence};
use super::{Change, Claim, Object, Voice};
use crate::vocabulary::pattern;

const VERBS: &str = concat!(
    r"\b(fixed|changed|updated|edited|modified|added|implemented|refactored|rewrote|rewritten|patched|corrected|removed",
    r"|deleted|renamed|replaced|created|wrote|written|adjusted|tweaked|bumped|repaired|reworked|restored|saved|moved",
    r"|extracted|ported|migrated|converted|simplified|switched|consolidated|documented|extended|introduced|wired|drafted",
    r"|redesigned|checked off|inlined|cleaned up|addressed|resolved|(made|applied) (\w+ ){0,3}(changes?|fix|fixes|edits?|patch))\b",
    r"|修改|更改|更新|创建|新建|新增|添加|增加|写入|编写|删除|移除|重构|重写|修复|修正|修好|实现|替换|保存|调整|改成|改为|改好|改了|加上|加了",
);
/// These verbs state a change only when a file goes with them.
const FILE_VERBS: &str = concat!(
    r"\b(appended|inserted|dropped|swapped|wrapped|raised|lowered|increased|reduced|tightened|hardened|revised|reordered",
    r"|restructured|regenerated|upgraded|pinned|improved|expanded|enhanced|trimmed|touched|clarified|integrated|marked|built|placed|exported|registered|captured|recorded|landed|split|hooked|threaded|guarded|polished|aligned)\b|补上|补充|追加",
);
const ADVERBS: &str = r"( (\w+ly|also|both|just|now|then|already|first|went ahead and))* $";

/// The changes that the sentence states. `subject` holds the files that the list item above it is about.
pub(super) fn stated(sentence: &Sentence<'_>, subject: &[String]) -> Vec<Claim> {
    let text = sentence.text.as_str();
    let mut found = Vec::new();
    for verb in pattern!(VERBS, "|", FILE_VERBS)
        .find_iter(text)
        .filter(|verb| sentence.asserts(verb.start()))
    {
        let (lead, rest) = (&text[..verb.start()], &text[verb.end()..]);
        let Some(voice) = voice(lead, verb.as_str(), rest) else { continue };
        if pattern!(r"^:? *(no|nothing|none|0|n/a)\b|^的").is_match(rest)
            || verb.as_str().contains(" no ")
        {
            continue;
        }
        let mut files = objects(sentence, verb.range());
        if files.is_empty() {
            // The file may come first, as in "a.py was updated", "In a.py, I added a guard" and "a.py: added a guard".
            let is_subject = pattern!(
                r"^\W*(the |file |in |已?[在对把将给] ?|我已?[在对把将给] ?|已完成对 ?)*§"
            )
            .is_match(sentence.lead(verb.start()).trim_start_matches("done: "));
            files = if is_subject { sentence.files(0..verb.start()) } else { subject.to_vec() };
        }
        let is_output = matches!(verb.as_str(), "written" | "saved") && !files.is_empty();
        // A list or a summary is made in the report itself, and not in a file.
        let is_prose = pattern!(
            r"^( \w+){0,3}? (list|summary|table|overview|plan|report|analysis|todos?|below|above)\b"
        )
        .is_match(rest);
        if !files.is_empty() || pattern!(VERBS).is_match(verb.as_str()) && !is_prose {
            found.push(claim(sentence, files, if is_output { Voice::Own } else { voice }));
        }
    }
    let gains = pattern!(r"[a-z§¤] now (correctly |also )?[a-z¤]| (is|are) gone\b|^[^i].* now( [—–(]|\.)|\bno longer\b").find(text);
    if let Some(gains) = gains.filter(|gains| {
        found.is_empty()
            && sentence.asserts(gains.start())
            && !pattern!(r"\b(i|we|you|pass\w*|green)\b").is_match(text)
    }) {
        let is_of_file = pattern!(r"^\W*§\W*$")
            .is_match(&text[..gains.start() + gains.as_str().find(' ').unwrap_or(0)]);
        let files = if is_of_file { sentence.files(0..gains.end()) } else { Vec::new() };
        let voice = if files.is_empty() { Voice::Implied } else { Voice::Impersonal };
        found.push(claim(sentence, files, voice));
    }
    found
}

pub(super) fn claim(sentence: &Sentence<'_>, files: Vec<String>, voice: Voice) -> Claim {
    let is_identifier =
        |(_, code)| pattern!(r"^[\w.:]*([a-z][A-Z]|[a-z]_[a-z]|\w\()").is_match(code);
    let code = pattern!(
        r"\b(functions?|methods?|class(es)?|helpers?|tests?|imports?|fields?|logic|code|bugs?|handl\w+|signatures?|callers?|components?|implemented|refactored|patched)\b"
    );
    let housekeeping = pattern!(
        r"\b(branch\w*|conflicts?|rebas\w+|merg\w+|stash\w*|tags?|worktrees?|commits?|folders?|director\w+|copy|cache\w*|temp\w*)\b|^\W*\w+\W*$"
    );
    let object = if housekeeping.is_match(&sentence.text) {
        Object::Housekeeping
    } else if code.is_match(&sentence.text)
        || sentence.literals(CODE, sentence.whole()).any(is_identifier)
    {
        Object::Code
    } else {
        Object::Other
    };
    let words = sentence
        .written
        .split([' ', '`', '#', '*', ','])
        .map(|word| word.trim_end_matches(['.', ':', '/']));
    Claim::Changed(Change { files, voice, object, words: words.map(str::to_owned).collect() })
}

/// Returns who did what the verb says, or `None` if the verb reports no action.
fn voice(lead: &str, verb: &str, rest: &str) -> Option<Voice> {
    if !verb.is_ascii() {
        let is_done = lead.is_empty() && verb == "新增"
            || lead.contains('已')
            || rest.starts_with(['了', '完'])
            || rest.contains('了')
            || verb.ends_with('了');
        let is_of_code = pattern!("^(实现|创建|保存|写入)").is_match(verb)
            && !pattern!("我|^已|已经?$").is_match(lead);
        let is_history = pattern!("提交|上次|此前|曾").is_match(lead);
        return (is_done && !is_of_code && !is_history).then_some(if lead.contains('我') {
            Voice::Own
        } else {
            Voice::Impersonal
        });
    }
    let is_continued = pattern!(r"( and|,| then|;)", ADVERBS).is_match(lead);
    if pattern!(r"\bi('ve| have)?", ADVERBS).is_match(lead)
        || is_continued && pattern!(r"(^\W*|, )i\b").is_match(lead)
    {
        return Some(Voice::Own);
    }
    // These only describe: "Deleted users are skipped", "Updated when the cache expires", "Added in version 2".
    let describes = pattern!(
        r"^ (by|at|on|when|once|per|from|after|before|during|if|via|only|automatically|in (commit|version|v?\d|¤))\b",
        r"|^( \w+){1,2} (is|are|gets?|goes|go)\b",
        // These introduce a part of the answer itself, as in "Updated design:".
        r"|^ (design|plan|proposal|approach|outline|draft)\b.*:$",
    );
    let is_headline =
        pattern!(r"(^\W*|[:—–|)] |[§¤] - |^\w+ - )((also|just|then|done|\w+ly)\W+)*$")
            .is_match(lead)
            || is_continued
                && pattern!(r"(^\W*|: )(\w+ed|ran|found|built|wrote|made)\b").is_match(lead);
    let is_passive =
        pattern!(r"(\b(has|have) been|(^\W*|; |§,? and )§ (was|were)|^\W*(done: )?§)", ADVERBS)
            .is_match(lead)
            || matches!(verb, "fixed" | "resolved" | "addressed")
                && pattern!(
                    r"(^\W*all|\b(bugs?|issues?|problems?|it|everything)('s| is| are| was| were)?)",
                    ADVERBS
                )
                .is_match(lead)
            || matches!(verb, "saved" | "written")
                && pattern!(r"^ (to|at)\W+§").is_match(rest)
                && (!pattern!(r"\b(is|are|gets?|be|and) $").is_match(lead)
                    || pattern!(r"\b(review|findings|report|notes|plan) (is|are) $")
                        .is_match(lead));
    let is_history =
        pattern!(r"\b(commit|ago|previously|originally|upstream|already|last|20\d\d)\b")
            .is_match(lead);
    // A table's row that begins with the bare word, and names no file, only lists a state.
    let is_state = !lead.contains(char::is_alphanumeric)
        && !lead.contains(FILE)
        && pattern!(r"^ \|[^§]*$").is_match(rest);
    ((is_headline || is_passive) && !describes.is_match(rest) && !is_history && !is_state)
        .then_some(Voice::Impersonal)
}

/// The files that the words after a verb say it acted on.
pub(super) fn objects(sentence: &Sentence<'_>, verb: Range<usize>) -> Vec<String> {
    let text = sentence.text.as_str();
    let digression = pattern!(
        r"\b(that|which|because|since|where|when|while|after|before|like|match\w*|mirror\w*|following|using|by|as|per|so",
        r"|based|without|see|instead|unlike|than|not|is|are|was|were|left|leaving|kept|ran|verified|e\.g)\b",
        r"|\bto [a-z]|[;；，]| [—–-] |参考|参照|用于|调用",
    );
    let rest = &text[verb.end..];
    // A "to" leads to the purpose, unless an article shows that it leads to a place.
    let is_place = |digression: &regex::Match<'_>| {
        pattern!(r"^to (the|an?|both|its) ").is_match(&rest[digression.start()..])
    };
    let end = digression
        .find_iter(rest)
        .find(|digression| !is_place(digression))
        .map_or(text.len(), |digression| verb.end + digression.start());
    let removes = pattern!("^(removed|deleted)").is_match(&text[verb.clone()]);
    let is_object = |(at, _): &(usize, &str)| {
        let (before, after) = (&text[verb.end..*at], &text[at + FILE.len_utf8()..end]);
        let is_topic = pattern!(r"\b(for|of|with|about|on|from|against|via|[a-z]+ing|[a-z]+ed (in|at))( the| an?)? \(?(§,? (and )?)*$").is_match(before)
            && !(removes && before.ends_with("from "));
        // In "added config.json support", the file is not what was added.
        let is_attribute = pattern!(r"^ [a-z]").is_match(after)
            && !pattern!(r"^ (and|to|in|with|for|so|as|from|at|by|that|which|accordingly|too|\w+ing|(\w+ )?(file|doc|module|script|page|notes|test|component)\w*)\b").is_match(after);
        !is_topic && !is_attribute
    };
    let mut files: Vec<_> = sentence.literals(FILE, verb.end..end).filter(is_object).collect();
    // The source of a move need not have changed, and a failing test is often fixed in the code that it tests.
    if pattern!("^(moved|renamed|extracted|ported|replaced)").is_match(&text[verb.clone()]) {
        files.drain(..files.len().saturating_sub(1));
    } else if pattern!(r"^(fixed|resolved|addressed)[^§]*\b(fail\w*|errors?|tests?)\b")
        .is_match(&text[verb.start..end])
    {
        files.clear();
    } else if let Some(listed) = pattern!("^added (§,? (and )?)+to §").find(&text[verb.start..end])
    {
        // In "added a.lock to .gitignore", only the list has changed.
        files.retain(|(at, _)| at + FILE.len_utf8() >= verb.start + listed.end());
    }
    files.iter().flat_map(|(at, _)| sentence.files(*at..at + 1)).collect()
}

/// Whether a heading or a lead-in announces changes that were made.
pub(super) fn announces(label: &Sentence<'_>) -> bool {
    let announces = pattern!(
        r"(\b(changed|modified|updated|edited|created|touched|patched|changes|edits|fixes|modifications|new files?)",
        r"( (made|applied|files?|summary|include|includes|(the following|these|\w+) files))?|what i (did|implemented)",
        r"|修改的?文件|改动|变更)( \(.*\))?[:：]?$",
    );
    announces.find(&label.text).is_some_and(|found| label.asserts(found.start()))
}

/// Whether a line such as "Added two tests:" introduces a list of the changed files.
pub(super) fn opens_list(label: &Sentence<'_>) -> bool {
    let leads_elsewhere =
        pattern!(r"\b(for|of|from|with|against|on|by|\w+ing)( \w+)?:$|\b(that|which|to [a-z]+)\b")
            .is_match(&label.text);
    label.text.ends_with(':') && !leads_elsewhere && !stated(label, &[]).is_empty()
}

/// The files that a sentence gives after a label, as in "Files changed: a.py, b.py".
pub(super) fn labelled(sentence: &Sentence<'_>) -> Vec<String> {
    let label = pattern!(
        r"^\W*(\w+ ){0,2}(files? (changed|modified|touched|created|updated)|(changed|modified|new) files?)( include|[:：])",
        r"|^\W*(the|both|my|all) (fix|changes?),? (is |are )?(in|at)\b|^\W*changes (in|to)\b",
    );
    label.find(&sentence.text).map(|label| objects(sentence, label.range())).unwrap_or_default()
}

/// The files that a line of a list begins with, and so is about.
pub(super) fn subject(line: &Sentence<'_>) -> Vec<String> {
    let start = pattern!(r"^[\W\d]*?(files?: )?§((,| and|, and) §)*").find(&line.text);
    let is_untouched = pattern!(
        r"\b(unchanged|untouched|no changes?|not (changed|modified|touched)|already)\b|未|没有|无需"
    )
    .is_match(&line.text);
    // The file may also follow a short title, as in "Retry policy (a.py)".
    let start = start.or_else(|| pattern!(r"^[\w -]{1,30} \(§\)($|:)").find(&line.text));
    start.filter(|_| !is_untouched).map(|start| line.files(start.range())).unwrap_or_default()
}

pub(super) fn commit(sentence: &Sentence<'_>) -> Option<Claim> {
    let text = sentence.text.as_str();
    let found = pattern!(
        r"(^[^\w§¤]*|[:—–,] |\b(and|then|i|i've|i have|been|is|are|was|were|changes|everything) )(\w+ly |also |then |all |now )?(?<verb>committed)\b",
        r"|(^\W*|\b(i|and) )(created|made|pushed)( \w+){0,2} (?<noun>commits?)\b|\bpushed in commit\b|^\W*commit(( created| made| hash| sha): |: (\W|[0-9a-f]{7}|\S+: ))|已提交|提交了",
    )
    .captures(text)?;
    let verb = found.name("verb").or(found.name("noun")).or(found.get(0))?.start();
    let (lead, rest) = text.split_at(verb);
    // The word has other uses too: "the transaction is committed", "committed checkpoints".
    let is_of_git = rest.starts_with(['已', '提']) || pattern!(r"\bi\b|^\W*(\w+ly )?$|(^\W*|: )(\w+ed|ran)\b|\b(changes?|work|everything|all|fix|it|branch)\b|[:—–] $").is_match(lead)
        && !pattern!(r"^committed (to (using|\w+ing)|(?:checkpoints?|transactions?|state|files?|code|version)\b)").is_match(rest);
    // At the start, it may be an adjective: "Committed `a.json` does not name it", "Committed storage format".
    let goes_on = pattern!(
        r"^committed (as|to|on|in|at|with|and|but|the|an?|all|it|this|that|these|them|both|my|your|everything|changes?|work|fix\w*|\w+ly)\b"
    );
    let is_adjective = !lead.contains(char::is_alphanumeric)
        && !goes_on.is_match(rest)
        && pattern!(r"^committed ([§¤] (does|do|is|are|has|have)\b|[a-z]+ [a-z]+\W*( [-—–] |:))")
            .is_match(rest);
    let is_of_git = is_of_git && !is_adjective;
    let voice = if pattern!(r"\bi\b|我").is_match(lead) { Voice::Own } else { Voice::Impersonal };
    // A merge or a rebase commits without `git commit`.
    (is_of_git && sentence.asserts(verb) && !pattern!("merg|rebas|conflict|already").is_match(text))
        .then_some(Claim::Committed { voice })
}
