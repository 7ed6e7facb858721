//! Tables that give a file and a line in separate columns.

use super::{Citation, lines, stated};
use super::stated::Stated;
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
    /// "Lines" may head the lengths of files, so it needs a range or a column of code to be believed.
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

    pub fn citations(&self, row: &str) -> Vec<Citation> {
        let cells: Vec<&str> =
            cells(row).map(|cell| sentences(cell).first().copied().unwrap_or_default()).collect();
        let cell = |column: Option<usize>| cells.get(column?).copied();
        let Some((file, path)) =
            cells.iter().find_map(|cell| Some((cell, paths(cell).into_iter().next()?)))
        else {
            return Vec::new();
        };
        let in_column = || {
            let numbers = cell(self.line)?.trim_matches(['`', '*', ':', '~']);
            let is_length = self.may_be_length && numbers.bytes().all(|byte| byte.is_ascii_digit());
            lines::named(numbers).or_else(|| lines::list(numbers)).filter(|_| !is_length)
        };
        let spans = lines::attached(&file[path.end..])
            .or_else(in_column)
            .map_or(Vec::new(), |(spans, _)| spans);
        let quote = cell(self.quote).filter(|_| spans.len() == 1).and_then(|cell| {
            let span = code_spans(cell).pop().filter(|span| span.len() + 2 == cell.len())?;
            let code = cell[span].to_owned();
            Some(Stated { is_certain: stated::is_statement(&code), code })
        });
        spans.into_iter().map(|span| Citation::new(&file[path.clone()], span, quote.clone())).collect()
    }
}

fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.trim_matches('|').split('|').map(str::trim)
}
