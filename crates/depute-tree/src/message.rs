//! A message from the user.

use depute_agent::frame;
use depute_log::{Attached, Event, Redactor, Span};
use depute_model::Content;

#[derive(Debug, Default)]
pub struct UserMessage {
    pub content: Content,
    attached: Option<Attached>,
}

impl UserMessage {
    /// Adds a file after the user's words, which name it. Children get those words without the file.
    pub fn attach(&mut self, name: &str, text: &str, span: Option<Span>) {
        let typed = || Attached { typed: self.content.text.clone(), spans: Vec::new() };
        self.attached.get_or_insert_with(typed).spans.extend(span);
        self.content.text +=
            &format!("\n\n{}", frame::wrap("attached_file", &format!("path={name:?}"), text));
    }

    /// An attached file may hold a provider's key.
    pub(crate) fn into_event(self, keys: &Redactor) -> Event {
        let text = keys.redact(self.content.text).into_owned();
        let attached = self.attached.map(|attached| Attached {
            typed: keys.redact(attached.typed).into_owned(),
            ..attached
        });
        Event::Said { content: Content { text, ..self.content }, attached }
    }
}

impl<T: Into<Content>> From<T> for UserMessage {
    fn from(words: T) -> Self {
        Self { content: words.into(), attached: None }
    }
}
