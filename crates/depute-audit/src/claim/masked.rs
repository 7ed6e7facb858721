//! A sentence reduced to its own words.

use super::ClaimKind;
use crate::markdown::code_spans;
use crate::path::{paths, plain};
use crate::test_run::is_test_command;
use crate::vocabulary::{Words, ascii_words};

/// Stands for code or a quotation.
pub(super) const CODE: &str = "\u{E000}";
/// The characters from this one on stand for the sentence's paths.
const FIRST_PATH: u32 = 0xE001;
const PRIVATE_USE: std::ops::RangeInclusive<char> = '\u{E000}'..='\u{F8FF}';

const HISTORY: Words = Words(
    "commit commits ago previously originally upstream blame history changelog yesterday pr author someone recently last",
);
const HISTORY_ZH: Words = Words("提交 上次 此前 历史 上游 作者 去年 上周 昨天 曾 有人 同事");
const UNDONE: Words =
    Words("reverted undid rolled_back temporar throwaway scratch 撤销 回滚 还原 临时");

pub(super) struct Masked<'a> {
    /// Lower case, without emphasis, with one character for each path and piece of code, and "tests" for a test command.
    pub text: String,
    paths: Vec<&'a str>,
}

impl<'a> Masked<'a> {
    pub fn new(sentence: &'a str) -> Self {
        let (code, places) = (code_spans(sentence), paths(sentence));
        let mut masked = Self { text: String::new(), paths: Vec::new() };
        let mut next = 0;
        for (at, c) in sentence.char_indices() {
            if at < next {
                continue;
            }
            let span = code.iter().find(|span| span.start == at);
            if let Some(path) = places.iter().find(|path| path.start == at)
                && span.is_none_or(|span| !sentence[path.end.min(span.end)..span.end].contains(' '))
            {
                let is_line_mark =
                    |c: char| c.is_ascii_digit() || matches!(c, ':' | '#' | 'L' | '-');
                let marks =
                    sentence[path.end..].split(|c| !is_line_mark(c)).next().unwrap_or_default();
                next = span
                    .map_or(path.end + marks.trim_end_matches([':', '-']).len(), |span| span.end);
                masked.text.extend(char::from_u32(FIRST_PATH + masked.paths.len() as u32));
                masked.paths.push(&sentence[path.clone()]);
            } else if let Some(span) = span {
                next = span.end;
                masked.text += &stand_in(&sentence[span.clone()]);
            } else if matches!(c, '"' | '“' | '「')
                && let Some((quoted, rest)) =
                    sentence[at + c.len_utf8()..].split_once(['"', '”', '」'])
                && places.iter().all(|path| &sentence[path.clone()] != quoted)
            {
                next = sentence.len() - rest.len();
                masked.text += CODE;
            } else if c == ']' && sentence[at..].starts_with("](") && masked.text.ends_with(is_path)
            {
                next = sentence[at..].find(')').map_or(at, |close| at + close + 1);
            } else if matches!(c, '✅' | '✓' | '✔')
                && masked.text.trim_end_matches([' ', ':']).ends_with("tests")
            {
                masked.text += " pass ";
            } else if !matches!(c, '`' | '*' | '"') && !PRIVATE_USE.contains(&c) {
                masked.text.push(if c == '’' { '\'' } else { c.to_ascii_lowercase() });
            }
        }
        masked
    }

    /// The path that a character of the text stands for.
    pub fn path(&self, c: char) -> Option<&'a str> {
        self.paths.get((c as u32).checked_sub(FIRST_PATH)? as usize).copied()
    }

    /// A claim for each path in a part of the text.
    pub fn wrote(&self, part: &str) -> Vec<ClaimKind> {
        let paths = part.chars().filter_map(|c| self.path(c));
        paths.map(|path| ClaimKind::Wrote { path: plain(path) }).collect()
    }

    pub fn is_question(&self) -> bool {
        self.text.ends_with(['?', '？', '吗'])
    }

    /// Whether a change without a named author is more likely someone else's.
    pub fn tells_history(&self) -> bool {
        let is_year = |word: &str| {
            word.len() == 4 && word.parse().is_ok_and(|year: u32| (1990..2040).contains(&year))
        };
        let is_hash =
            |word: &str| word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_version =
            |word: &str| word.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        ascii_words(&self.text)
            .any(|word| HISTORY.has(word) || is_year(word) || is_hash(word) || is_version(word))
            || HISTORY_ZH.occur_in(&self.text)
            || Words("in_version in_release git_log").occur_in(&self.text)
    }

    /// Whether the change was not meant to last.
    pub fn is_undone(&self) -> bool {
        UNDONE.occur_in(&self.text)
    }
}

pub(super) fn is_path(c: char) -> bool {
    PRIVATE_USE.contains(&c) && c as u32 >= FIRST_PATH
}

fn stand_in(code: &str) -> String {
    let is_tally = code.starts_with(|c: char| c.is_ascii_digit()) && code.contains(" passed");
    if is_tally {
        code.replace(|c| PRIVATE_USE.contains(&c), "")
    } else if is_test_command(code) || code.starts_with("test_") || code.starts_with("Test") {
        " tests ".to_owned()
    } else if code.ends_with('/') {
        " directory ".to_owned()
    } else {
        CODE.to_owned()
    }
}
