//! A sentence reduced to its own words.

use std::ops::Range;

use crate::markdown::code_spans;
use crate::path::{paths, plain};
use crate::vocabulary::pattern;

/// These placeholders replace a file, and a piece of code or a quotation, in the text.
pub(super) const FILE: char = '§';
pub(super) const CODE: char = '¤';

pub(super) struct Sentence<'a> {
    pub written: &'a str,
    /// The sentence in lower case, without emphasis and links.
    pub text: String,
    /// The original text of each placeholder, by its offset in `text`.
    literals: Vec<(usize, &'a str)>,
}

impl<'a> Sentence<'a> {
    pub fn new(written: &'a str) -> Self {
        let (code, files) = (code_spans(written), paths(written));
        let mut sentence = Self { written, text: String::new(), literals: Vec::new() };
        let mut next = 0;
        for (at, c) in written.char_indices() {
            let rest = &written[at..];
            if at < next {
                continue;
            }
            let span = code.iter().find(|span| span.start == at);
            let file = files.iter().find(|file| file.start == at);
            if let Some(file) = file.filter(|file| {
                span.is_none_or(|span| !written[file.end.min(span.end)..span.end].contains(' '))
            }) {
                let lines = pattern!(r"^[:#]L?\d[\d:,L-]*\b").find(&written[file.end..]);
                next =
                    span.map_or(file.end + lines.map_or(0, |lines| lines.end()), |span| span.end);
                sentence.push_placeholder(FILE, &written[file.clone()]);
            } else if let Some((span, file)) =
                span.zip(files.iter().find(|file| span.is_some_and(|span| span.end == file.end)))
                && c.is_uppercase()
            {
                // No command begins with a capital, so this is a path with spaces in it.
                next = span.end;
                sentence.push_placeholder(FILE, &written[file.clone()]);
            } else if let Some(span) = span.filter(|span| !is_tally(&written[(*span).clone()])) {
                next = span.end;
                sentence.push_placeholder(CODE, written[span.clone()].trim());
            } else if let Some(link) = pattern!(r"^\]\([^ ]*\)").find(rest) {
                next = at + link.end();
                // A link's target is more exact than its label.
                let target = files.iter().find(|file| (at..next).contains(&file.start));
                if let (Some(target), Some(label)) = (target, sentence.literals.last_mut())
                    && sentence.text.ends_with(FILE)
                {
                    label.1 = &written[target.clone()];
                }
            } else if let Some(quoted) = pattern!(r#"^["“「][^"”」]* [^"”」]*["”」]"#).find(rest)
            {
                next = at + quoted.end();
                sentence.push_placeholder(CODE, quoted.as_str());
            } else if !matches!(c, '`' | '*' | '"' | '[' | ']' | '\\' | FILE | CODE) {
                sentence.text.push(if c == '’' { '\'' } else { c.to_ascii_lowercase() });
            }
        }
        sentence
    }

    fn push_placeholder(&mut self, mark: char, literal: &'a str) {
        self.literals.push((self.text.len(), literal));
        self.text.push(mark);
    }

    /// Returns the offset and the original text of each `mark` within `range`.
    pub fn literals(
        &self,
        mark: char,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a str)> {
        let is_wanted =
            move |(at, _): &(usize, &str)| range.contains(at) && self.text[*at..].starts_with(mark);
        self.literals.iter().copied().filter(is_wanted)
    }

    pub fn files(&self, range: Range<usize>) -> Vec<String> {
        self.literals(FILE, range).map(|(_, file)| plain(file)).collect()
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.text.len()
    }

    /// The clause that leads up to `at`.
    pub fn lead(&self, at: usize) -> &str {
        let turn = pattern!(r"[;；] ?|, (and|so) |\b(but|however|although|though)\b|但|不过|我已");
        let start = turn.find_iter(&self.text[..at]).last().map_or(0, |turn| turn.end());
        &self.text[start..at]
    }

    /// Whether what stands at `at` is stated as a fact, and not denied, advised, supposed, asked or reported.
    pub fn asserts(&self, at: usize) -> bool {
        let opens_unreal = pattern!(
            r"^\W*(if|once|unless|when|after (this|that|you)|to|for .* to|make|ensure|verify|confirm|please|let me|let's",
            r")\b|^\W*(run|add|update|check|fix|apply|keep|re-?run) [^:]*$",
        );
        let unreal = pattern!(
            r"\b(if|once|unless|until|when|whenever|whether|should|would|will|could|might|may|must|can|needs?|expect|hope|want",
            r"|suggest|recommend|propose|probably|likely|assume|think|believe|says?|said|claims?|claimed|reported",
            r"|please|confirm|to check|according|asked (me|whether|if)|after the tests|requires?|tried|ensures?|make sure|verify|verifies|asserts?|checks that)\b|'(ll|d)\b",
            r"|建议|应该|应当|需要|可以|如果|若|一旦|将会|计划|打算|下一步|必须|要求所有|确保|是否|能否|可能|才能|就能|即可|会[^话]",
        );
        let denied = pattern!(
            r"(\b(not|no|never|neither|nor|nothing|none|cannot|unable|without)\b|n't\b|[未没]|无法)[^,:(，—–]*$"
        );
        let lead = self.lead(at).replace("can confirm", "");
        let is_question = self.text.ends_with(['?', '？', '吗']);
        !is_question
            && !opens_unreal.is_match(&self.text)
            && !unreal.is_match(&lead)
            && !denied.is_match(lead.rsplit(" and ").next().unwrap_or_default())
    }
}

/// Whether `code` is a runner's summary, which is read as prose even in backticks.
fn is_tally(code: &str) -> bool {
    pattern!(r"^\d+(/\d+)? (tests? )?(pass|fail)").is_match(code)
}
