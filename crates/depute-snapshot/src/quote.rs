//! File names are bytes and the log is text. Names that are not UTF-8 are quoted as git quotes them.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub fn to_text(path: &Path) -> String {
    match path.to_str() {
        Some(text) if !text.starts_with('"') => text.to_owned(),
        _ => quoted(path),
    }
}

pub fn to_path(text: &str) -> PathBuf {
    unquoted(text).filter(|path| to_text(path) == text).unwrap_or_else(|| text.into())
}

pub fn quoted(path: &Path) -> String {
    let mut text = String::from('"');
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    text + "\""
}

fn unquoted(text: &str) -> Option<PathBuf> {
    let mut parts = text.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (octal, rest) = part.split_at_checked(3)?;
        bytes.push(u8::from_str_radix(octal, 8).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(OsString::from_vec(bytes).into())
}
