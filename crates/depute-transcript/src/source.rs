//! Splits a file of any size into JSON entries: its lines, or the messages of one large document.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use crate::pattern;

const MAX_ENTRY_BYTES: usize = 32 << 20;
const HEAD_BYTES: u64 = 1_024;
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Source {
    reader: Box<dyn BufRead>,
    /// Whether the file is `{"info": {...}, "messages": [{...}, ...]}`.
    pub is_document: bool,
    line_ends: u64,
}

pub(crate) struct Entry {
    pub line: u64,
    /// The entry's JSON, or `None` if it is damaged or too large.
    pub json: Option<Value>,
}

impl Source {
    /// Returns `None` for binary data.
    pub fn new(stream: Box<dyn Read>) -> io::Result<Option<Self>> {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if head.contains(&0) {
            return Ok(None);
        }
        let opening = pattern!(r#"^[^{]*\{\s*"info"\s*:"#);
        let is_document = opening.is_match(&String::from_utf8_lossy(&head));
        let reader = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(text));
        let mut source = Self { reader: Box::new(reader), is_document, line_ends: 0 };
        if is_document {
            source.pass_brace()?;
        }
        Ok(Some(source))
    }

    pub fn next_entry(&mut self) -> io::Result<Option<Entry>> {
        if self.is_document { self.next_object() } else { self.next_line() }
    }

    fn next_line(&mut self) -> io::Result<Option<Entry>> {
        let mut bytes = Vec::new();
        while bytes.trim_ascii().is_empty() {
            bytes.clear();
            let mut line = self.reader.by_ref().take(MAX_ENTRY_BYTES as u64);
            if line.read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.line_ends += 1;
        }
        if bytes.len() == MAX_ENTRY_BYTES && !bytes.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(Some(Entry { line: self.line_ends, json: parse_json(&bytes) }))
    }

    /// Goes past the next `{`, and says whether there was one.
    fn pass_brace(&mut self) -> io::Result<bool> {
        loop {
            let buffer = self.reader.fill_buf()?;
            let brace = memchr::memchr(b'{', buffer);
            let used = brace.map_or(buffer.len(), |at| at + 1);
            self.line_ends += memchr::memchr_iter(b'\n', &buffer[..used]).count() as u64;
            self.reader.consume(used);
            if brace.is_some() || used == 0 {
                return Ok(brace.is_some());
            }
        }
    }

    /// Finds the object's end by its braces, so that one damaged message or a cut file does not lose the others.
    fn next_object(&mut self) -> io::Result<Option<Entry>> {
        if !self.pass_brace()? {
            return Ok(None);
        }
        let (line, mut bytes) = (self.line_ends + 1, vec![b'{']);
        let mut nesting = Nesting { depth: 1, is_in_string: false, is_escaped: false };
        while nesting.depth > 0 {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let used = nesting.follow(buffer);
            if bytes.len() < MAX_ENTRY_BYTES {
                bytes.extend_from_slice(&buffer[..used]);
            }
            self.line_ends += memchr::memchr_iter(b'\n', &buffer[..used]).count() as u64;
            self.reader.consume(used);
        }
        Ok(Some(Entry { line, json: parse_json(&bytes) }))
    }
}

struct Nesting {
    depth: u64,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Returns how many of the bytes belong to the object.
    fn follow(&mut self, bytes: &[u8]) -> usize {
        for (at, byte) in bytes.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.is_escaped = true,
                _ if self.is_in_string => {}
                b'{' => self.depth += 1,
                b'}' => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 {
                return at + 1;
            }
        }
        bytes.len()
    }
}

/// Parses JSON as these agents write it.
pub fn parse_json(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok().or_else(|| {
        // JavaScript writes half of a surrogate pair when it cuts a text inside a character.
        let surrogate = pattern!(r"(?i)\\ud[89a-f][0-9a-f]{2}");
        serde_json::from_str(&surrogate.replace_all(&String::from_utf8_lossy(bytes), r"\uFFFD"))
            .ok()
    })
}
