//! Tables that give a file and a line in separate columns.

use super::stated::Stated;
use super::{Citation, lines, stated};
use crate::markdown::{code_spans, sentences};
use crate::path::paths;
use crate::vocabulary::{Words, ascii_words};

const LINE_HEADINGS: Words = Words("line lines ln lineno l");
const COUNT_HEADINGS: Words =
    Words("count total changed added removed covered missed of code 行数 行为 执行 运行");
const QUOTE_HEADINGS: Words =
    Words("code content contents text snippet source quote 内容 代码 原文 代码片段");

pub(super) struct Table {
    line: Option<usize>,
    /// Whether "Lines" may head file lengths, as there is no column of code. Then a bare number does not count.
    may_be_length: bool,
    quote: Option<usize>,
}

impl Table {
    pub fn from_header(row: &str) -> Option<Self> {
        let headings: Vec<String> =
            cells(row).map(|cell| cell.trim_matches('*').to_lowercase()).collect();
        let line = headings.iter().position(|heading| {
            let counts = if heading.is_ascii() {
                COUNT_HEADINGS.has_any(ascii_words(heading))
            } else {
                COUNT_HEADINGS.occur_in(heading)
            };
            (LINE_HEADINGS.has_any(ascii_words(heading)) || heading.contains('行'))
                && !counts
                && !heading.contains("file")
        });
        let quote = headings.iter().position(|heading| QUOTE_HEADINGS.has(heading));
        let may_be_length = headings.iter().any(|heading| heading == "lines") && quote.is_none();
        line.or(quote).map(|_| Self { line, may_be_length, quote })
    }

    /// Returns the citations in `row`. `topic` is the file that is meant if the row names none.
    pub fn citations(&self, row: &str, topic: Option<&str>) -> Vec<Citation> {
        let cells: Vec<&str> =
            cells(row).map(|cell| sentences(cell).first().copied().unwrap_or_default()).collect();
        let cell = |column: Option<usize>| cells.get(column?).copied();
        let named = cells.iter().find_map(|cell| {
            let path = paths(cell).into_iter().next()?;
            Some((&cell[path.clone()], &cell[path.end..]))
        });
        let Some((file, after_file)) = named.or(topic.map(|topic| (topic, ""))) else {
            return Vec::new();
        };
        let in_column = || {
            let numbers = cell(self.line)?.trim_matches(['`', '*', ':', '~']);
            let is_length = self.may_be_length && numbers.bytes().all(|byte| byte.is_ascii_digit());
            lines::named(numbers).or_else(|| lines::list(numbers)).filter(|_| !is_length)
        };
        let spans =
            lines::attached(after_file).or_else(in_column).map_or(Vec::new(), |(spans, _)| spans);
        let code_in = |cell: &str| {
            let span = code_spans(cell).pop().filter(|span| span.len() + 2 == cell.len())?;
            Some(cell[span].to_owned()).filter(|code| stated::is_code(code))
        };
        let quoted = cell(self.quote)
            .and_then(code_in)
            .map(|code| Stated::new(&code, stated::is_statement(&code)));
        let listed =
            || cells.iter().find_map(|cell| code_in(cell)).map(|name| Stated::new(&name, false));
        let stated = quoted.or_else(listed).filter(|_| spans.len() == 1);
        let cited = |span| Citation {
            is_implied: named.is_none(),
            ..Citation::new(file, span, stated.clone())
        };
        spans.into_iter().map(cited).collect()
    }
}

fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.trim_matches('|').split('|').map(str::trim)
}
