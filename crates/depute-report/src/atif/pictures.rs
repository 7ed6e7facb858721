//! Text with pictures. ATIF has no place for a picture's bytes, so it names a file beside the trajectory.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use depute_model::{Content, Image};
use serde_json::{Value, json};

/// The kinds of picture that ATIF allows.
const FORMATS: [&str; 4] = ["png", "jpeg", "gif", "webp"];

pub(super) struct Pictures<'a> {
    pub session: &'a str,
    /// The files by their relative paths, or `None` if there is nowhere to write them.
    pub files: Option<BTreeMap<String, Vec<u8>>>,
}

impl Pictures<'_> {
    /// Returns the content of entry `seq` as a string, or as a list of parts if it has pictures.
    pub fn content(&mut self, seq: u64, content: &Content) -> Value {
        if content.images.is_empty() {
            return json!(content.text);
        }
        let pictures = content.images.iter().enumerate().map(|(index, image)| {
            self.part(seq, index, image).unwrap_or_else(|| {
                text_part(&format!("[A picture ({}) was left out here.]", image.media_type))
            })
        });
        std::iter::once(text_part(&content.text)).chain(pictures).collect()
    }

    fn part(&mut self, seq: u64, index: usize, image: &Image) -> Option<Value> {
        let format = image.media_type.strip_prefix("image/").filter(|it| FORMATS.contains(it))?;
        // The id comes from the store, and must not lead out of the folder.
        let session: String = self.session.chars().filter(char::is_ascii_alphanumeric).collect();
        let path = format!("images/{session}-{seq}-{index}.{format}");
        let files = self.files.as_mut()?;
        if !files.contains_key(&path) {
            files.insert(path.clone(), BASE64_STANDARD.decode(&image.base64).ok()?);
        }
        Some(json!({"type": "image", "source": {"media_type": image.media_type, "path": path}}))
    }
}

fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}
