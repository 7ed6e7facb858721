//! Pictures that a model can look at.

use std::path::Path;

use crate::FileError;
use crate::open::{open_regular, read_bytes};
use crate::stream::fill;

/// This many bytes make 5 MiB in base64, which is the most that every provider accepts.
const MAX_BYTES: u64 = (5 << 20) / 4 * 3;

#[derive(Clone, Debug)]
pub struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Picture {
    /// Returns the picture, if its format and size are ones that every provider accepts.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        let media_type = media_type(&bytes).filter(|_| bytes.len() as u64 <= MAX_BYTES)?;
        Some(Self { media_type, bytes })
    }
}

/// Reads the file if its first bytes are those of a PNG, JPEG, GIF or WebP picture.
pub fn read_image(path: &Path) -> Result<Option<Picture>, FileError> {
    let file = match open_regular(path) {
        Err(FileError::NotRegular { .. }) => return Ok(None),
        opened => opened?.0,
    };
    let mut magic = Vec::new();
    fill(&mut magic, &file, 12).map_err(FileError::at(path))?;
    let Some(media_type) = media_type(&magic) else { return Ok(None) };
    Ok(Some(Picture { media_type, bytes: read_bytes(path, MAX_BYTES)? }))
}

fn media_type(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P'] => "image/webp",
        _ => return None,
    })
}
