//! Why a list of items cannot be read. Each message follows the file's name.

#[derive(Debug, thiserror::Error)]
pub(super) enum ItemsError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is over 256 MiB. Split it")]
    TooLarge,
    #[error("it is not text. Save a spreadsheet as CSV in UTF-8, and unpack an archive")]
    Binary,
    #[error("it holds no items")]
    Empty,
    #[error("it holds over 100,000 items. Split it")]
    TooManyItems,
    #[error("it is not valid JSON: {0}. Mend that, or pass --format lines")]
    Json(#[from] serde_json::Error),
    #[error(
        "a quote in the row at line {0} is never closed, or does not enclose its whole cell. Put quotes right next to the separators, and write a quote inside them twice"
    )]
    Quote(u64),
    #[error("the header at line {0} has over 2,000 columns")]
    TooManyColumns(u64),
    #[error("the header at line {line} has `{name}` twice. Rename one")]
    RepeatedColumn { line: u64, name: String },
    #[error(
        "line {line} has {cells} cells, but the header has {columns}. Put quotes around a value that holds the separator, or pass --format lines"
    )]
    TooManyCells { line: u64, cells: usize, columns: usize },
}
