//! What the log stores about a file: its versions before and after a change.

use std::fmt;
use std::io::{self, BufReader, Read};

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::ParseError;

/// A change to one file. A version is `None` if the file does not exist on that side of the change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The path is relative to the workspace, or absolute outside it. A non-UTF-8 name is in git's quoted form.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Version>,
}

/// The content and permissions of a file or link, stored as `644:SIZE:ID` or `link:SIZE:ID`.
/// `ID` is the content's git blob id, or `~` and a hash of the metadata if the content was not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub kind: FileKind,
    pub size: u64,
    pub id: BlobId,
    pub kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileKind {
    File { permissions: u16 },
    Link,
}

/// A git blob id. Using git's hash means that content already in the repository need not be read or copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId(pub [u8; 20]);

impl Version {
    /// Returns the space that the content takes in the store.
    pub fn kept_bytes(self) -> u64 {
        if self.kept { self.size } else { 0 }
    }

    pub fn of(kind: FileKind, content: &[u8]) -> Self {
        Self { kind, size: content.len() as u64, id: BlobId::of(content), kept: true }
    }
}

impl FileKind {
    pub fn git_mode(self) -> &'static str {
        match self {
            Self::Link => "120000",
            Self::File { permissions } if permissions & 0o100 != 0 => "100755",
            Self::File { .. } => "100644",
        }
    }
}

impl BlobId {
    pub fn of(content: &[u8]) -> Self {
        let header = format!("blob {}\0", content.len());
        Self(Sha1::new().chain_update(header).chain_update(content).finalize().into())
    }

    pub fn of_stream(content: impl Read, size: u64) -> io::Result<Self> {
        let mut hash = Sha1::new_with_prefix(format!("blob {size}\0"));
        io::copy(&mut BufReader::with_capacity(1 << 16, content), &mut hash)?;
        Ok(Self(hash.finalize().into()))
    }

    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut bytes = [0; 20];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| ParseError::new(text, "a git object id"))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl From<Version> for String {
    fn from(Version { kind, size, id, kept }: Version) -> Self {
        let mark = if kept { "" } else { "~" };
        match kind {
            FileKind::File { permissions } => format!("{permissions:o}:{size}:{mark}{id}"),
            FileKind::Link => format!("link:{size}:{mark}{id}"),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        let parse = || {
            let (kind, rest) = text.split_once(':')?;
            let (size, id) = rest.split_once(':')?;
            let kind = match kind {
                "link" => FileKind::Link,
                octal => {
                    FileKind::File { permissions: u16::from_str_radix(octal, 8).ok()? & 0o777 }
                }
            };
            let unkept = id.strip_prefix('~');
            let id = BlobId::parse(unkept.unwrap_or(id)).ok()?;
            Some(Self { kind, size: size.parse().ok()?, id, kept: unkept.is_none() })
        };
        parse().ok_or_else(|| ParseError::new(&text, "a file version"))
    }
}
