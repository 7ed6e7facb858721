//! The places in files that a report points to.

mod json;
mod lines;
mod quote;
mod sentence;
mod table;

use std::collections::HashSet;

pub use self::quote::quote_matches;
use self::table::Table;
use crate::markdown::{Block, blocks, list_item, sentences};
use crate::path::{paths, plain};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Citation {
    /// As the report wrote it.
    pub path: String,
    pub line: u32,
    /// The last line of a range, always after `line`.
    pub end: Option<u32>,
    /// Only when the report clearly presents it as the text of these lines.
    pub quote: Option<String>,
}

impl Citation {
    fn new(path: &str, (line, last): lines::Span, quote: Option<&str>) -> Self {
        let path = plain(path);
        Self { path, line, end: (last > line).then_some(last), quote: quote.map(str::to_owned) }
    }

    fn quote_block(&mut self, lead_in: &str, language: &str, lines: &[&str]) {
        self.quote = self.quote.take().or_else(|| quote::in_block(lead_in, language, lines, self));
    }
}

/// Every distinct citation, in order.
pub fn citations(report: &str) -> Vec<Citation> {
    let mut found = json::citations(report);
    let mut table = None;
    // The file under discussion, to which a bare "line 4" refers.
    let mut topic = None;
    // The last line of prose, if it has exactly one citation.
    let mut lead_in: Option<&str> = None;
    let mut last_prose = "";
    for block in blocks(report) {
        match block {
            Block::Prose("") => table = None,
            Block::Prose(line) => {
                let before = found.len();
                if let (Some(text), Some(lead_in), Some(cited)) =
                    (line.strip_prefix('>'), lead_in, found.last_mut())
                    && lead_in.ends_with([':', '：'])
                {
                    cited.quote_block(lead_in, "", &[text.trim_matches([' ', '`', '"'])]);
                }
                last_prose = line;
                let is_row = line.contains('|');
                let row =
                    table.as_ref().filter(|_| is_row).map(|table: &Table| table.citations(line));
                match row {
                    Some(cited) if !cited.is_empty() => found.extend(cited),
                    _ => {
                        if is_row
                            || line.starts_with('#')
                            || lead_in.is_some() && list_item(line).is_none()
                        {
                            topic = None;
                        }
                        for text in sentences(list_item(line).unwrap_or(line)) {
                            found.extend(sentence::citations(text, &mut topic));
                        }
                    }
                }
                table = if is_row { table.or_else(|| Table::from_header(line)) } else { None };
                lead_in = (found.len() == before + 1).then_some(line);
            }
            Block::Code { language, lines } => {
                if let (Some(lead_in), Some(cited)) = (lead_in.take(), found.last_mut()) {
                    cited.quote_block(lead_in, language, &lines);
                }
                found.extend(in_block(last_prose, language, &lines));
            }
        }
    }
    let mut seen = HashSet::new();
    found.retain(|citation| seen.insert(citation.clone()));
    found
}

/// A comment that is a citation heads the lines below it, up to the next.
fn in_block(lead_in: &str, language: &str, lines: &[&str]) -> Vec<Citation> {
    let parts = lines.chunk_by(|_, next| in_code(next).is_none());
    let cited = parts.filter_map(|part| {
        let (first, below) = part.split_first()?;
        let mut cited = in_code(first)?;
        if first.starts_with(['/', '#']) {
            let written: Vec<_> = below.iter().copied().filter(|line| !line.is_empty()).collect();
            cited.quote_block(&[lead_in, first].join(" "), language, &written);
        }
        Some(cited)
    });
    cited.collect()
}

/// In a code block only a line that starts with a citation counts, as in pasted search results.
fn in_code(line: &str) -> Option<Citation> {
    let line = line.trim_start_matches("//").trim_start_matches('#').trim_start();
    let line = *sentences(line).first()?;
    let path =
        paths(line).into_iter().next().filter(|path| path.start == 0 && !line.starts_with('/'))?;
    let (spans, rest) = lines::attached(&line[path.end..])?;
    Some(Citation::new(&line[path], *spans.first()?, quote::in_search_result(rest)))
}
