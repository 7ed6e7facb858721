//! Files that are shown as other text than they hold: notebooks and PDFs.
//!
//! Reading, searching, editing and citing all use that text, so its line numbers mean the same everywhere.

use std::path::Path;

use crate::notebook::{self, Notebook};
use crate::open::open_regular;
use crate::pdf::MAGIC_BYTES;
use crate::stream::fill;
use crate::{FileError, decode, encode_like, is_pdf, pdf_text, read_bytes};

pub(crate) const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Notebook,
    Pdf,
}

/// Why a change to the text of a document cannot be stored.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DocumentError {
    #[error("this is a PDF. Its text can be read but not written: change what it was made from.")]
    Pdf,
    #[error(
        "nothing was written. A notebook must be its whole JSON, or cells that each start with a line such as `# %% [code]` or `# %% [markdown]`, without line numbers."
    )]
    NotCells,
    #[error(
        "no cell's source would change. Outputs (`#>`) and cell numbers cannot be edited: run the notebook to renew its outputs."
    )]
    Unchanged,
    #[error(
        "nothing was written. `{0}` stands for text that you were not shown, and is not in this notebook. Change only the other text."
    )]
    Placeholder(&'static str),
}

impl Kind {
    /// What a file seems to be, by its name and its first bytes.
    pub fn of(path: &Path, head: &[u8]) -> Option<Self> {
        let is_named = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("ipynb"));
        is_pdf(head).then_some(Self::Pdf).or(is_named.then_some(Self::Notebook))
    }

    /// The text to show. A broken notebook has none, and is treated as a plain file so that it can be mended.
    pub fn text(self, path: &Path, file: &[u8]) -> Result<Option<String>, FileError> {
        match self {
            Self::Notebook => {
                Ok(decode(file).and_then(|json| Some(Notebook::parse(&json)?.view())))
            }
            Self::Pdf => pdf_text(file)
                .map(Some)
                .map_err(|cause| FileError::Pdf { path: path.to_owned(), cause }),
        }
    }

    pub fn guide(self) -> &'static str {
        match self {
            Self::Notebook => {
                "[A notebook, as cells. Edit it as this text. A line `# %% [code]` or `# %% [markdown]` adds a cell, and removing a cell's lines deletes it. `#>` marks outputs, which edits leave alone.]"
            }
            Self::Pdf => "[A PDF, as text. Choose pages as in pages=\"3-5\".]",
        }
    }
}

/// The whole text of a notebook or a PDF, with LF endings. Any other file gives `None`.
pub fn read_as_shown(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    fill(&mut head, &open_regular(path).ok()?.0, MAGIC_BYTES).ok()?;
    let kind = Kind::of(path, &head)?;
    let text = kind.text(path, &read_bytes(path, MAX_DOCUMENT_BYTES).ok()?).ok()??;
    Some(text.replace("\r\n", "\n"))
}

/// A file as a change must see it. For a notebook that is its cells, and for any other file its own bytes.
pub struct Editable<'a> {
    kind: Option<Kind>,
    present: Option<&'a [u8]>,
    /// The JSON and the text of a sound notebook.
    notebook: Option<(String, String)>,
}

impl<'a> Editable<'a> {
    /// `present` is `None` for a new file.
    pub fn new(path: &Path, present: Option<&'a [u8]>) -> Self {
        let kind = Kind::of(path, present.unwrap_or_default());
        let json = present.filter(|_| kind == Some(Kind::Notebook)).and_then(decode);
        let view = json.as_deref().and_then(Notebook::parse).map(|notebook| notebook.view());
        Self { kind, present, notebook: json.zip(view) }
    }

    /// What to change.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.notebook.as_ref().map(|(_, view)| view.as_bytes()).or(self.present)
    }

    /// What to store for the changed [`Self::bytes`].
    pub fn stored(&self, changed: Vec<u8>) -> Result<Vec<u8>, DocumentError> {
        let text = match self.kind {
            // A NUL makes a text look binary, but a cell may hold one.
            Some(Kind::Notebook) => {
                decode(&changed).unwrap_or_else(|| String::from_utf8_lossy(&changed).into_owned())
            }
            Some(Kind::Pdf) => return Err(DocumentError::Pdf),
            _ => return Ok(changed),
        };
        match &self.notebook {
            Some(_) if Notebook::parse(&text).is_some() => Ok(encode_like(self.present, &text)),
            Some((old, _)) => {
                let new = notebook::with_view(old, &text)?;
                // In UTF-8 each line keeps its own ending, and the file its byte order mark.
                Ok(match self.present.and_then(|file| file.strip_suffix(old.as_bytes())) {
                    Some(mark) => [mark, new.as_bytes()].concat(),
                    None => encode_like(self.present, &new),
                })
            }
            None if notebook::starts_with_cell(&text) => {
                notebook::with_view(notebook::EMPTY, &text).map(String::into_bytes)
            }
            None => Ok(changed),
        }
    }
}
