//! The source files of a workspace, read and parsed only when needed.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, mpsc};

use ignore::WalkState;

use crate::language::{Family, Language, MAX_FILE_BYTES, is_unsupported_source};
use crate::outline::Outline;

/// Why a file that may matter was not searched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    TooLarge,
    Unreadable,
}

pub struct File {
    pub path: PathBuf,
    language: Option<Language>,
    text: OnceLock<Result<String, Skipped>>,
    outline: OnceLock<Option<Box<Outline>>>,
}

/// The visible source files below `root` that are not ignored, in no order.
pub fn source_files(root: &Path, visible: &(dyn Fn(&Path) -> bool + Sync)) -> Vec<File> {
    let (sender, found) = mpsc::channel();
    depute_files::walk(root).build_parallel().run(|| {
        Box::new(|entry| {
            if let Ok(entry) = entry
                && entry.file_type().is_some_and(|kind| kind.is_file())
                && let language = Language::of(entry.path())
                && (language.is_some() || is_unsupported_source(entry.path()))
                && visible(entry.path())
            {
                let path = entry.into_path();
                let file = File { path, language, text: OnceLock::new(), outline: OnceLock::new() };
                sender.send(file).ok();
            }
            WalkState::Continue
        })
    });
    found.try_iter().collect()
}

impl File {
    pub fn family(&self) -> Option<Family> {
        self.language.map(|language| language.family)
    }

    /// Whether the file's text passes `test`. Only a text that passes stays in memory.
    pub fn scan(&self, test: impl Fn(&str) -> bool) -> bool {
        if let Some(known) = self.text.get() {
            return known.as_deref().is_ok_and(test);
        }
        let text = read(&self.path);
        let passes = text.as_deref().is_ok_and(test);
        if passes || text.is_err() {
            self.text.get_or_init(|| text);
        }
        passes
    }

    /// The file's text, which is empty if the file cannot be read.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| read(&self.path)).as_deref().unwrap_or_default()
    }

    pub fn skipped(&self) -> Option<Skipped> {
        self.text.get()?.as_ref().err().copied()
    }

    pub fn outline(&self) -> Option<&Outline> {
        self.outline
            .get_or_init(|| Outline::of(self.language?, self.text()).map(Box::new))
            .as_deref()
    }

    pub fn is_parsed(&self) -> bool {
        self.outline.get().is_some()
    }
}

fn read(path: &Path) -> Result<String, Skipped> {
    let file = fs::File::open(path).map_err(|_| Skipped::Unreadable)?;
    let size = file.metadata().map_err(|_| Skipped::Unreadable)?.len();
    if size > MAX_FILE_BYTES as u64 {
        return Err(Skipped::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes).map_err(|_| Skipped::Unreadable)?;
    depute_files::decode(&bytes).ok_or(Skipped::Unreadable)
}
