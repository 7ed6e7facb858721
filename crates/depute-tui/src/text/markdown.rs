//! Draws Markdown, which may be incomplete while it streams.

use std::mem::take;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::table::table;
use super::{Row, code, span, wrap};
use crate::theme::{ACCENT, CHOSEN, FAINT, PLAIN, STRONG};

/// Lists and quotes below this depth are not indented further.
const MAX_INDENTS: usize = 8;

pub fn markdown(text: &str, width: usize) -> Vec<Row> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer { width, ..Writer::default() };
    Parser::new_ext(text, options).for_each(|event| writer.write(event));
    writer.end_line();
    writer.rows
}

#[derive(Default)]
struct Writer {
    width: usize,
    rows: Vec<Row>,
    line: Row,
    styles: Vec<Style>,
    /// Each enclosing item or quote has one prefix for its next row, and another for the rows after that.
    indents: Vec<(Span<'static>, Span<'static>)>,
    /// The next number of each enclosing list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    /// The language and text of the open code block.
    code: Option<(String, String)>,
    table: Vec<Vec<Row>>,
    needs_gap: bool,
}

impl Writer {
    fn write(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::InlineHtml(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.line.push_span(span(text, self.style())),
            },
            Event::Code(text) => self.line.push_span(span(text, self.style().patch(ACCENT))),
            Event::Html(text) => {
                self.line.push_span(span(text.trim_end(), PLAIN));
                self.end_line();
            }
            // Models break a line where they mean it to be broken.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.emit(vec![span("─".repeat(self.room()), FAINT).into()]);
                self.needs_gap = true;
            }
            Event::TaskListMarker(done) => self.line.push_span(if done { "[x] " } else { "[ ] " }),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Heading { .. } => self.push_style(CHOSEN),
            Tag::Strong => self.push_style(STRONG),
            Tag::Emphasis => self.push_style(PLAIN.italic()),
            Tag::Strikethrough => self.push_style(PLAIN.crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string());
                self.push_style(PLAIN.underlined());
            }
            Tag::BlockQuote(_) => self.indent(span("▎ ", FAINT), span("▎ ", FAINT)),
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', ',', ':']).next(),
                    CodeBlockKind::Indented => None,
                };
                self.code = Some((language.unwrap_or_default().to_owned(), String::new()));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let mark = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".to_owned(),
                };
                let space = " ".repeat(mark.chars().count());
                self.indent(span(mark, FAINT), space.into());
            }
            Tag::TableHead => {
                self.table.push(Vec::new());
                self.push_style(STRONG);
            }
            Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let shown = self.line.spans.last().map(|last| &*last.content);
                if let Some(url) = self.links.pop().filter(|url| Some(url.as_str()) != shown) {
                    self.line.push_span(span(format!(" ({url})"), FAINT));
                }
            }
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.indents.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.needs_gap |= self.lists.is_empty();
            }
            TagEnd::CodeBlock => {
                let (language, text) = self.code.take().unwrap_or_default();
                self.indent("  ".into(), "  ".into());
                self.emit(code(&text, &language, self.room()));
                self.indents.pop();
                self.end_block();
            }
            TagEnd::TableCell => {
                let cell = take(&mut self.line);
                if let Some(row) = self.table.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let cells = take(&mut self.table);
                self.emit(table(&cells, self.room()));
                self.end_block();
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or(PLAIN)
    }

    fn push_style(&mut self, style: Style) {
        self.styles.push(self.style().patch(style));
    }

    fn indent(&mut self, first: Span<'static>, later: Span<'static>) {
        self.end_line();
        self.gap();
        self.indents.push((first, later));
    }

    fn room(&self) -> usize {
        let indents = self.indents.iter().take(MAX_INDENTS);
        self.width.saturating_sub(indents.map(|(_, later)| later.width()).sum()).max(2)
    }

    fn end_line(&mut self) {
        if !self.line.spans.is_empty() {
            let line = take(&mut self.line);
            self.emit(wrap(&line, self.room()));
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.needs_gap = true;
    }

    fn gap(&mut self) {
        if take(&mut self.needs_gap) {
            self.rows.push(Row::default());
        }
    }

    fn emit(&mut self, rows: Vec<Row>) {
        self.gap();
        for row in rows {
            let indents = self.indents.iter_mut().take(MAX_INDENTS);
            let marks = indents.map(|(next, later)| std::mem::replace(next, later.clone()));
            self.rows.push(marks.chain(row.spans).collect());
        }
    }
}
