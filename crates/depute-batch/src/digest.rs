//! Hashes content to a short name, by which earlier work is found again.

use sha2::{Digest, Sha256};

const HEX_DIGITS: usize = 16;

pub(crate) fn digest(content: impl AsRef<[u8]>) -> String {
    let mut hex = format!("{:x}", Sha256::digest(content));
    hex.truncate(HEX_DIGITS);
    hex
}
