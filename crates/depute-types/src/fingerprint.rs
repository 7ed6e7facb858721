//! Detects that a file has changed since it was read.

use std::fs::File;
use std::io;
use std::num::ParseIntError;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

// Fingerprints are stored, so these three constants must never change.
const WHOLE_BYTES: u64 = 16 << 20;
const SAMPLES: u64 = 64;
const SAMPLE_BYTES: u64 = 64 << 10;

/// A hash of a file's length and content. Above 16 MiB it covers 64 evenly spread samples, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let size = bytes.len() as u64;
        let mut hash = Sha256::new_with_prefix(size.to_le_bytes());
        for span in spans(size) {
            hash.update(&bytes[span.start as usize..span.end as usize]);
        }
        Self::finish(hash)
    }

    pub fn of_file(file: &File, size: u64) -> io::Result<Self> {
        let mut hash = Sha256::new_with_prefix(size.to_le_bytes());
        let mut buffer = Vec::new();
        for span in spans(size) {
            buffer.resize((span.end - span.start) as usize, 0);
            file.read_exact_at(&mut buffer, span.start)?;
            hash.update(&buffer);
        }
        Ok(Self::finish(hash))
    }

    fn finish(hash: Sha256) -> Self {
        Self(hash.finalize()[..8].iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

fn spans(size: u64) -> impl Iterator<Item = Range<u64>> {
    let (count, length) = if size <= WHOLE_BYTES { (1, size) } else { (SAMPLES, SAMPLE_BYTES) };
    (0..count).map(move |index| {
        let start =
            (u128::from(size - length) * u128::from(index) / u128::from(SAMPLES - 1)) as u64;
        start..start + length
    })
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        format!("{:016x}", fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&hex, 16).map(Self)
    }
}
