//! A report's outline: its lines, what each stands under, and their sentences.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Longer sentences are split. Work within a sentence may be quadratic, so this keeps the whole linear.
const MAX_SENTENCE_BYTES: usize = 1000;
/// A report is read only this far. A longer text is data, and reading it would hold up its agent.
const MAX_REPORT_BYTES: usize = 256 << 10;
const MAX_ANCESTORS: usize = 6;

pub(crate) struct Block<'a> {
    pub kind: Kind<'a>,
    /// One line as written, without the marks of its list or heading; or all of a code block.
    pub text: &'a str,
    /// The item, lead-in, table header or heading that it stands under.
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind<'a> {
    Heading,
    Prose,
    Item,
    Row,
    Quote,
    Code { language: &'a str },
}

/// The blocks that one stands under, the nearest first.
pub(crate) fn ancestors(blocks: &[Block<'_>], of: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(blocks[of].parent, |&at| blocks[at].parent).take(MAX_ANCESTORS)
}

pub(crate) fn blocks(report: &str) -> Vec<Block<'_>> {
    let report = &report[..report.floor_char_boundary(MAX_REPORT_BYTES)];
    let mut outline = Outline { report, ..Outline::default() };
    for (event, range) in Parser::new_ext(report, Options::ENABLE_TABLES).into_offset_iter() {
        outline.read(event, range);
    }
    outline.blocks
}

#[derive(Default)]
struct Outline<'a> {
    report: &'a str,
    blocks: Vec<Block<'a>>,
    /// The open headings, each with its level.
    headings: Vec<(usize, usize)>,
    /// The lead-in of each open list or table, and its current item or its header.
    lists: Vec<(Option<usize>, Option<usize>)>,
    quotes: usize,
    /// The text that has not been made a block yet.
    pending: Option<Range<usize>>,
}

impl<'a> Outline<'a> {
    fn read(&mut self, event: Event<'a>, range: Range<usize>) {
        match event {
            Event::End(TagEnd::Heading(level)) => {
                self.headings.retain(|(above, _)| *above < level as usize);
                let at = self.blocks.len();
                self.flush(Kind::Heading);
                self.headings.extend((at < self.blocks.len()).then_some((level as usize, at)));
            }
            Event::Start(Tag::List(_) | Tag::Table(_)) => {
                self.flush(Kind::Prose);
                let last = self.blocks.iter().rposition(|b| !matches!(b.kind, Kind::Code { .. }));
                let lead_in = last.filter(|&at| self.blocks[at].kind == Kind::Prose);
                self.lists.push((lead_in.or(self.parent()), None));
            }
            Event::End(TagEnd::List(_) | TagEnd::Table) => drop(self.lists.pop()),
            Event::End(TagEnd::Item) => {
                self.flush(Kind::Prose);
                self.lists.last_mut().into_iter().for_each(|list| list.1 = None);
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                self.pending = Some(range);
                self.flush(Kind::Row);
            }
            Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::Heading { .. })
            | Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock)
            | Event::Rule => {
                self.flush(Kind::Prose);
                self.quotes += usize::from(matches!(event, Event::Start(Tag::BlockQuote(_))));
                if let Event::Start(Tag::CodeBlock(style)) = event {
                    self.add_code(&style, range);
                }
            }
            Event::End(TagEnd::CodeBlock) => self.pending = None,
            Event::End(TagEnd::BlockQuote(_)) => self.quotes -= 1,
            Event::Start(Tag::Paragraph | Tag::Item | Tag::HtmlBlock) => self.flush(Kind::Prose),
            _ => {
                let pending = self.pending.get_or_insert(range.clone());
                pending.end = pending.end.max(range.end);
            }
        }
    }

    fn parent(&self) -> Option<usize> {
        let in_list = self.lists.last().and_then(|(lead_in, item)| item.or(*lead_in));
        in_list.or(self.headings.last().map(|(_, at)| *at))
    }

    fn add_code(&mut self, style: &CodeBlockKind<'_>, range: Range<usize>) {
        let whole = self.report[range].trim();
        let (fence, text) = match style {
            CodeBlockKind::Fenced(_) => whole.split_once('\n').unwrap_or((whole, "")),
            CodeBlockKind::Indented => ("", whole),
        };
        let language = fence.trim_start_matches(['`', '~']).trim();
        let text = text.trim_end_matches(['`', '~']).trim();
        self.blocks.push(Block { kind: Kind::Code { language }, text, parent: self.parent() });
    }

    fn flush(&mut self, kind: Kind<'a>) {
        let text = self.pending.take().map_or("", |range| &self.report[range]);
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let starts_item = self.lists.last().is_some_and(|(_, item)| item.is_none());
            let kind = match kind {
                Kind::Prose if self.quotes > 0 => Kind::Quote,
                Kind::Prose if starts_item => Kind::Item,
                kind => kind,
            };
            self.blocks.push(Block { kind, text: line, parent: self.parent() });
            if let Some((_, item)) = self.lists.last_mut() {
                item.get_or_insert(self.blocks.len() - 1);
            }
        }
    }
}

pub(crate) fn sentences(line: &str) -> Vec<&str> {
    let (mut found, mut start, mut in_code) = (Vec::new(), 0, false);
    for (at, c) in line.char_indices() {
        let end = at + c.len_utf8();
        in_code ^= c == '`';
        let is_abbreviation =
            || ["e.g", "i.e", "vs", "cf", ".."].iter().any(|short| line[..at].ends_with(short));
        let before_space = || line[end..].starts_with(' ') || line[end..].starts_with("** ");
        let is_stop = matches!(c, '。' | '！' | '？')
            || matches!(c, '.' | '!' | '?') && before_space() && !is_abbreviation();
        if is_stop && !in_code || end == line.len() || end - start >= MAX_SENTENCE_BYTES {
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found
}

/// Returns the range of each code span, without its backticks.
pub(crate) fn code_spans(text: &str) -> Vec<Range<usize>> {
    if !text.contains('`') {
        return Vec::new();
    }
    let spans =
        Parser::new(text).into_offset_iter().filter(|(event, _)| matches!(event, Event::Code(_)));
    let inside = |(_, span): (_, Range<usize>)| {
        let ticks = text[span.clone()].bytes().take_while(|byte| *byte == b'`').count();
        span.start + ticks..span.end - ticks
    };
    spans.map(inside).collect()
}
