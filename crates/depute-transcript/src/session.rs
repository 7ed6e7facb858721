//! Reads one agent's transcript, an entry at a time.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::formats::{self, Reader};
use crate::source::{Entry, Source};
use crate::step::Step;
use crate::timeline::Timeline;
use crate::{Audited, Error};

/// A file is given up on if none of this many entries shows its format.
const MAX_UNKNOWN_ENTRIES: usize = 200;

/// The reports of a transcript, in order. It is read only as far as each needs.
pub struct Session {
    path: PathBuf,
    source: Source,
    reader: Box<dyn Reader>,
    pub(crate) timeline: Timeline,
    next: Option<Entry>,
    is_cut: bool,
    first_damage: Option<u64>,
}

impl Session {
    pub(crate) fn open(path: &Path, timeline: Timeline) -> Result<Self, Error> {
        let file = File::open(path).map_err(|source| unreadable(path, source))?;
        Self::of_stream(Box::new(file), path, timeline)
    }

    pub(crate) fn of_stream(
        stream: Box<dyn Read>,
        path: &Path,
        timeline: Timeline,
    ) -> Result<Self, Error> {
        let unknown = || Error::UnknownFormat(path.to_owned());
        let source = Source::new(stream).map_err(|source| unreadable(path, source))?;
        let mut source = source.ok_or_else(unknown)?;
        let mut first_damage = None;
        for _ in 0..MAX_UNKNOWN_ENTRIES {
            let entry = source.next_entry().map_err(|source| unreadable(path, source))?;
            let entry = entry.ok_or_else(unknown)?;
            let Some(json) = &entry.json else {
                first_damage.get_or_insert(entry.line);
                continue;
            };
            if let Some(reader) = formats::reader_for(json, source.is_document, path) {
                let (path, next) = (path.to_owned(), Some(entry));
                return Ok(Self {
                    path,
                    source,
                    reader,
                    timeline,
                    next,
                    is_cut: false,
                    first_damage,
                });
            }
        }
        Err(unknown())
    }

    /// Reads one entry, and says whether more follow. After the last, it judges what is left.
    pub(crate) fn advance(&mut self) -> Result<bool, Error> {
        let Some(Entry { line, json }) = self.next.take() else { return Ok(false) };
        self.next = self.source.next_entry().map_err(|source| unreadable(&self.path, source))?;
        self.timeline.line = line;
        if json.is_none() {
            self.first_damage.get_or_insert(line);
        }
        match json {
            Some(json) => self.reader.read(&json, &mut self.timeline),
            None if self.next.is_some() => self.timeline.add(Step::Unseen),
            // The agent may still be writing its last entry.
            None => self.is_cut = true,
        }
        if self.next.is_none() {
            self.timeline.add(Step::Answered);
            self.timeline.give_up_calls();
            self.reader.finish(&mut self.timeline);
            self.timeline.judge_held();
        }
        Ok(self.next.is_some())
    }

    /// The time of the next entry, which is empty if it has none, or `None` at the end.
    pub(crate) fn next_time(&self) -> Option<&str> {
        let json = self.next.as_ref()?.json.as_ref();
        Some(json.and_then(|json| json["timestamp"].as_str()).unwrap_or_default())
    }

    /// The line of the first entry so far that could not be read.
    pub fn first_damage(&self) -> Option<u64> {
        self.first_damage
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(crate) fn into_timeline(self) -> Timeline {
        self.timeline
    }
}

impl Iterator for Session {
    type Item = Result<Audited, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.timeline.judged.is_empty() && self.next.is_some() {
            if let Err(error) = self.advance() {
                return Some(Err(error));
            }
        }
        self.timeline.judged.pop_front().map(Ok)
    }
}

fn unreadable(path: &Path, source: io::Error) -> Error {
    Error::Unreadable { path: path.to_owned(), source }
}
