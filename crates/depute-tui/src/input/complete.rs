//! Suggestions for `/command` and `@file`.

const MAX_SUGGESTIONS: usize = 50;

#[derive(Clone)]
pub struct Suggestion {
    /// The text that replaces the word at the cursor.
    pub text: String,
    pub about: String,
}

pub fn commands(known: &[Suggestion], word: &str) -> Vec<Suggestion> {
    let name = word.trim_start_matches('/');
    let mut found: Vec<_> =
        known.iter().filter(|known| known.text.contains(name)).cloned().collect();
    found.sort_by_key(|found| (found.text != word, !found.text.starts_with(word)));
    found
}

/// Ranks the files that match: by the start of the name, a part of the name, a part of the path, then letters in order.
pub fn files(known: &[String], typed: &str) -> Vec<Suggestion> {
    let typed = typed.to_lowercase();
    let rank = |path: &str| {
        let path = path.to_lowercase();
        let (name, mut letters) = (path.rsplit('/').next()?, path.chars());
        let in_order = typed.chars().all(|wanted| letters.any(|letter| letter == wanted));
        let tests =
            || [name.starts_with(&typed), name.contains(&typed), path.contains(&typed), true];
        in_order.then(tests)?.iter().position(|passed| *passed)
    };
    let mut found: Vec<_> =
        known.iter().filter_map(|path| Some((rank(path)?, path.len(), path))).collect();
    found.sort_unstable();
    let suggest = |(_, _, path): (_, _, &String)| Suggestion {
        text: if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") },
        about: String::new(),
    };
    found.into_iter().take(MAX_SUGGESTIONS).map(suggest).collect()
}
