//! Keeps provider keys out of the store and out of every context.

use std::borrow::Cow;

const REPLACEMENT: &str = "[redacted key]";

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    /// Local servers take stand-in keys such as `ollama`. Replacing those would only damage ordinary text.
    pub fn new(mut secrets: Vec<String>) -> Self {
        secrets.retain(|key| {
            key.len() >= 12 || (key.len() >= 8 && key.contains(|c: char| c.is_ascii_digit()))
        });
        secrets.sort_by_key(|key| std::cmp::Reverse(key.len()));
        Self { secrets }
    }

    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    pub fn redact<'a>(&self, text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        self.secrets.iter().fold(text.into(), |text, secret| {
            if text.contains(secret.as_str()) {
                text.replace(secret, REPLACEMENT).into()
            } else {
                text
            }
        })
    }
}
