//! Checks whether the cited lines of a file hold what a report says they hold.

use std::ops::Range;

use super::Citation;
use super::stated::{Certainty, Stated, is_statement};
use crate::vocabulary::pattern;

/// A statement may go on for this many lines after the one that is cited.
const MAX_CONTINUATION: usize = 8;
/// A shorter line, such as `return nil`, is too common to show where a quote is from.
const DISTINCTIVE_BYTES: usize = 12;
const MAX_QUOTED_LINES: usize = 40;

/// How well a citation matches its file, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// What the report names or quotes is on the cited lines.
    Confirmed,
    /// The lines exist, and nothing contradicts the report.
    Possible,
    /// What the report names or quotes is somewhere else, or plainly different.
    Contradicted,
    PastTheEnd,
}

impl Citation {
    pub fn fit(&self, file: &[&str]) -> Fit {
        let (first, last) = (self.line as usize, self.end.unwrap_or(self.line) as usize);
        // The end of a range is often a guess, so only its start must exist.
        if first == 0 || first > file.len() || last > file.len() + (last - first).max(1) {
            return Fit::PastTheEnd;
        }
        let cited = first - 1..last.min(file.len());
        let Some(stated) = &self.stated else { return Fit::Possible };
        let name = name_in(&stated.code)
            .filter(|_| stated.certainty == Certainty::Doubtful || !is_statement(&stated.code));
        match name.filter(|_| stated.certainty < Certainty::Verbatim) {
            Some(name) => self.fit_of_name(name, stated, file, cited),
            None => fit_of_code(stated, file, cited),
        }
    }

    fn fit_of_name(&self, name: &str, stated: &Stated, file: &[&str], cited: Range<usize>) -> Fit {
        let around = surroundings(file, cited);
        let is_around = |name: &str| around.iter().any(|line| has_word(line, name));
        if is_around(name) {
            Fit::Confirmed
        } else if self.names.iter().filter_map(|code| name_in(code)).any(is_around) {
            Fit::Possible
        } else if stated.certainty > Certainty::Doubtful
            || file.iter().any(|line| has_word(line, name))
        {
            Fit::Contradicted
        } else {
            Fit::Possible
        }
    }
}

fn fit_of_code(stated: &Stated, file: &[&str], cited: Range<usize>) -> Fit {
    let mut quoted: Vec<_> =
        stated.code.lines().take(MAX_QUOTED_LINES).map(without_notes).collect();
    // A block may show the lines around the cited one, and its comments may be the author's own.
    let slack = quoted.len().saturating_sub(1);
    quoted.retain(|line| {
        slack == 0 || line.len() >= DISTINCTIVE_BYTES && !line.starts_with(['/', '#', '*'])
    });
    let end =
        statement_end(file, head_of(file, cited.end) + 1).max(cited.end + slack).min(file.len());
    let here = file[cited.start.saturating_sub(slack)..end].join("\n");
    let here = tokens(&here);
    let is_here = |line: &str| match stated.certainty {
        Certainty::Verbatim => pattern!(r"\.\.\.|…|\(\)").split(line).map(tokens).all(|piece| {
            piece.is_empty() || here.windows(piece.len()).any(|window| window == piece)
        }),
        _ => is_within(&tokens(line), &here),
    };
    let is_elsewhere = |line: &&str| {
        line.len() >= DISTINCTIVE_BYTES && file.iter().any(|other| other.contains(*line))
    };
    match quoted.iter().filter(|line| is_here(line)).count() {
        _ if quoted.is_empty() => Fit::Possible,
        0 if stated.certainty > Certainty::Doubtful || quoted.iter().any(is_elsewhere) => {
            Fit::Contradicted
        }
        0 => Fit::Possible,
        _ => Fit::Confirmed,
    }
}

/// The name in `parse`, `Date::parse()` or `dates.parse(text, zone)`.
fn name_in(code: &str) -> Option<&str> {
    let name = pattern!(r"^[@*&$]?(\w+(\.|::|#))*(?<name>[A-Za-z_]\w+)(\(.*\).*)?$")
        .captures(code.trim())?;
    Some(name.name("name")?.as_str())
}

fn has_word(line: &str, word: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(word).any(|(at, _)| {
        !line[..at].ends_with(is_in_word) && !line[at + word.len()..].starts_with(is_in_word)
    })
}

/// The cited lines, the lines that open the blocks around them, and the definition or block that they lead into.
fn surroundings<'a>(file: &[&'a str], cited: Range<usize>) -> Vec<&'a str> {
    let indent =
        |line: &str| (!line.trim().is_empty()).then(|| line.len() - line.trim_start().len());
    let head = head_of(file, cited.end);
    let is_inside =
        |line: &&&str| indent(line).is_none_or(|depth| Some(depth) > indent(file[head]));
    let body = file[head + 1..].iter().take(MAX_CONTINUATION).take_while(is_inside).count();
    let mut around = file[cited.start..=head + body].to_vec();
    let mut depth = around.iter().find_map(|line| indent(line)).unwrap_or(0);
    // A signature may close on a line of its own, and a block with its bracket.
    let mut is_closing = file[cited.start].trim_start().starts_with(['}', ')', ']']);
    for line in file[..cited.start].iter().rev() {
        if let Some(outer) =
            indent(line).filter(|outer| *outer < depth || is_closing && *outer == depth)
        {
            around.push(line);
            (depth, is_closing) = (outer, line.trim_start().starts_with([')', '{']));
        }
    }
    around
}

/// The index of the line before index `end` or, if that is a comment or a decorator, of the code that it leads to.
fn head_of(file: &[&str], end: usize) -> usize {
    let is_preamble = |line: &&&str| pattern!(r"^\s*(#|//|/?\*|@|$)").is_match(line);
    let preamble = file[end - 1..].iter().take(MAX_CONTINUATION).take_while(is_preamble).count();
    (end - 1 + preamble).min(file.len() - 1)
}

/// The index after the last line of the statement that the line before index `end` is part of.
fn statement_end(file: &[&str], end: usize) -> usize {
    let goes_on = |line: &&&str| line.trim_end().ends_with(['(', '[', '{', ',', '=', '\\']);
    end + file[end - 1..].iter().take(MAX_CONTINUATION).take_while(goes_on).count()
}

/// Strips a leading line number and a trailing comment, either of which the report's author may have added.
fn without_notes(line: &str) -> &str {
    let code = pattern!(r"^\s*(\d+ ?[|:→]|[+-] )?\s*(?<code>.*?)(\s+(//|#|<--?|←) .*)?\s*$")
        .captures(line);
    code.and_then(|found| found.name("code")).map_or(line, |code| code.as_str())
}

/// Splits code into names, numbers and operators. Reports often alter spacing, quotes, brackets and ellipses.
fn tokens(code: &str) -> Vec<&str> {
    pattern!(r"\w+|[^\x00-\x7f…“”‘’→]|[+*/%<>!=-]+")
        .find_iter(code)
        .map(|token| token.as_str())
        .collect()
}

/// Whether `part` is `whole` with some tokens left out.
fn is_within(part: &[&str], whole: &[&str]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|token| rest.any(|other| other == token))
}
