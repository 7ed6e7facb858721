//! Hides keys. A transcript may be anyone's, so its keys are mostly known only by their looks.

use std::sync::Arc;

use crate::pattern;

/// The mark is one word, so that a command with a hidden key still has the same words.
const HIDDEN: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Keys(Arc<[String]>);

impl Keys {
    /// The `known` keys are hidden whatever they look like.
    pub fn new(known: Arc<[String]>) -> Self {
        Self(known)
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        let by_shape = pattern!(
            r"(?-u:\b)(([sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|gsk_|hf_|npm_|pypi-|AIza)[A-Za-z0-9_-]{16,}",
            r"|(AKIA|ASIA)[A-Z0-9]{16}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{16,})",
            r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*",
        );
        let by_place = pattern!(
            r#"(?<lead>(?i-u:(key|token|secret|passw(or)?d|credentials?)["']?\s*[=:]\s*["']?"#,
            r#"|--(api-key|token|secret|password) +["']?|bearer +|authorization: *(basic|token) +))"#,
            r"(?<value>[A-Za-z0-9_+/~!@#%^*=.-]{8,})",
            r#"|(?<user>://[^\s/:@]+:|\s(-u|--user) +["']?[^\s:]+:)[^\s/@"']+"#,
        );
        let text = self.0.iter().fold(text.to_owned(), |text, key| text.replace(key, HIDDEN));
        let text = by_shape.replace_all(&text, HIDDEN);
        let hide = |found: &regex::Captures<'_>| match found.name("user") {
            Some(user) => format!("{}{HIDDEN}", user.as_str()),
            None if is_ordinary(&found["lead"], &found["value"]) => found[0].to_owned(),
            None => format!("{}{HIDDEN}", &found["lead"]),
        };
        by_place.replace_all(&text, hide).into_owned()
    }
}

/// Whether a labelled value is only prose or code, as in "the key: ordering" or `token=self.token`.
fn is_ordinary(lead: &str, value: &str) -> bool {
    let is_word =
        lead.ends_with(' ') && !lead.starts_with('-') && !lead.to_lowercase().starts_with("pass");
    pattern!("^[A-Za-z_.*-]+$").is_match(value)
        && (is_word || value.trim_end_matches('.').contains('.'))
}
