//! What the log stores about a file: its versions before and after.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use crate::{Error, Result};

/// One file's change. `None` means that the file does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Relative to the root, or absolute outside it. A name that is not UTF-8 is in git's quoted form.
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
    pub(crate) kind: Kind,
    pub(crate) size: u64,
    pub(crate) id: Id,
    pub(crate) kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    File { permissions: u16 },
    Link,
}

/// A SHA-1 in git's sense, so that content already in the repository need not be read or copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub [u8; 20]);

impl Version {
    /// The room that its content takes in the store.
    pub fn kept_bytes(self) -> u64 {
        if self.kept { self.size } else { 0 }
    }

    pub fn size(self) -> u64 {
        self.size
    }

    pub(crate) fn of(kind: Kind, content: &[u8]) -> Self {
        Self { kind, size: content.len() as u64, id: Id::of(content), kept: true }
    }
}

impl Kind {
    pub fn git_mode(self) -> &'static str {
        match self {
            Self::Link => "120000",
            Self::File { permissions } if permissions & 0o100 != 0 => "100755",
            Self::File { .. } => "100644",
        }
    }
}

impl Id {
    pub fn of(content: &[u8]) -> Self {
        let header = format!("blob {}\0", content.len());
        Self(Sha1::new().chain_update(header).chain_update(content).finalize().into())
    }

    pub fn of_stream(mut content: impl Read, size: u64) -> io::Result<Self> {
        let (mut hash, mut buffer) =
            (Sha1::new().chain_update(format!("blob {size}\0")), vec![0; 1 << 16]);
        loop {
            match content.read(&mut buffer)? {
                0 => return Ok(Self(hash.finalize().into())),
                length => hash.update(&buffer[..length]),
            }
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut bytes = [0; 20];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| Error::invalid(text, "a git object id"))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl From<Version> for String {
    fn from(Version { kind, size, id, kept }: Version) -> Self {
        let mark = if kept { "" } else { "~" };
        match kind {
            Kind::File { permissions } => format!("{permissions:o}:{size}:{mark}{id}"),
            Kind::Link => format!("link:{size}:{mark}{id}"),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let parse = || {
            let (kind, rest) = text.split_once(':')?;
            let (size, id) = rest.split_once(':')?;
            let kind = match kind {
                "link" => Kind::Link,
                octal => Kind::File { permissions: u16::from_str_radix(octal, 8).ok()? & 0o777 },
            };
            let unkept = id.strip_prefix('~');
            let id = Id::parse(unkept.unwrap_or(id)).ok()?;
            Some(Self { kind, size: size.parse().ok()?, id, kept: unkept.is_none() })
        };
        parse().ok_or_else(|| Error::invalid(&text, "a file version"))
    }
}

/// The sum of all changes to one file.
pub(crate) struct Net {
    pub change: Change,
    /// Somebody else changed the file between two of the changes.
    pub interrupted: bool,
}

/// One change for each file that did not end as it began.
pub fn net_changes(changes: &[Change]) -> Vec<Change> {
    net_effect(changes).into_iter().map(|net| net.change).collect()
}

/// Sums a chronological list by path, leaving out files that ended as they began.
pub(crate) fn net_effect(changes: &[Change]) -> Vec<Net> {
    let mut by_path = BTreeMap::<&str, (Net, Vec<Option<Version>>)>::new();
    for change in changes {
        let (net, seen) = by_path.entry(&change.path).or_insert_with(|| {
            (Net { change: change.clone(), interrupted: false }, vec![change.before])
        });
        // Overlapping commands of two agents report the same change twice, so any version that is
        // already accounted for is a fair starting point.
        net.interrupted |= !seen.contains(&change.before);
        net.change.after = change.after;
        seen.push(change.after);
    }
    by_path
        .into_values()
        .map(|(net, _)| net)
        .filter(|net| net.change.before != net.change.after)
        .collect()
}
