//! The rules that the answer "always" saves: wide enough to end the question, and no wider.

use std::path::Path;

use depute_files::Located;

use crate::script::Part;
use crate::{Effect, Rule};

const MAX_RULES: usize = 8;
/// Programs whose first argument decides what they do.
const TWO_WORDS: &str = ". apt apt-get aws bash brew bun bundle bunx cargo composer conda deno \
    docker dotnet gcloud gem gh git go gradle helm kubectl mvn node npm npx perl php pip pip3 pipx \
    pnpm podman poetry python python3 ruby rustup sh source systemctl terraform uv uvx yarn zsh";
/// Programs that no prefix makes safe, so the rule names the exact command.
const EXACT: &str = "awk chmod chown cp curl dd doas env export find kill ln mv nc rm rsync scp \
    sed ssh su sudo tee wget";

pub(crate) fn allow(text: &str) -> Option<Rule> {
    Rule::parse(Effect::Allow, text, Path::new("/")).ok()
}

/// Returns `rule`, unless `name` would act as a wildcard in it.
pub(crate) fn named(name: &str, rule: &str) -> Vec<Rule> {
    allow(rule).filter(|_| !name.is_empty() && !name.contains('*')).into_iter().collect()
}

/// Rules for the file's folder, or for the file alone where the folder holds the user's home.
pub(crate) fn around(tool: &str, file: &Located, home: &Path) -> Vec<Rule> {
    let scope = match file.real.parent() {
        Some(folder) if !file.real.is_dir() && !home.starts_with(folder) => folder,
        _ => &file.real,
    };
    // An allow rule must match both a link and its target, so no single rule is sure to cover a link.
    let scope = scope.to_str().filter(|_| file.spelled.starts_with(scope));
    scope.and_then(|path| allow(&format!("{tool}(/{})", literal(path)))).into_iter().collect()
}

/// The pattern for this path and no other. `globset` leaves backslashes unescaped, and a rule's pattern is trimmed.
fn literal(path: &str) -> String {
    let end = if path.ends_with(char::is_whitespace) { "/" } else { "" };
    globset::escape(path).replace('\\', r"\\") + end
}

/// One rule for each part, or none if a part cannot have one.
pub(crate) fn commands<'a>(tool: &str, parts: impl Iterator<Item = &'a Part>) -> Vec<Rule> {
    let mut rules = Vec::new();
    for part in parts {
        match pattern(part).and_then(|pattern| allow(&format!("{tool}({pattern})"))) {
            Some(rule) if rules.contains(&rule) => {}
            Some(rule) if rules.len() < MAX_RULES => rules.push(rule),
            _ => return Vec::new(),
        }
    }
    rules
}

fn pattern(part: &Part) -> Option<String> {
    let words = part.words();
    let name = words.first()?;
    let listed = |list: &str| list.split(' ').any(|program| program == name.program());
    let length = match words.get(1).map(|word| word.text.as_str()) {
        _ if listed(EXACT) || name.text.contains('=') => None,
        _ if !listed(TWO_WORDS) && !name.program().starts_with("python") => Some(1),
        Some("-m") if words.len() > 2 => Some(3),
        Some(second) if !second.starts_with('-') => Some(2),
        _ => None,
    };
    let kept = &words[..length.unwrap_or(words.len())];
    let text = kept.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    let plain = kept.iter().all(|word| word.is_known()) && !name.text.contains(' ');
    (plain && !text.is_empty() && !text.contains(['*', '\n']) && !text.contains("  "))
        .then(|| if length.is_some() { format!("{text} *") } else { text })
}

/// A sentence, with its leading space, that names the rules which would end a question.
pub(crate) fn allow_hint(rules: &[Rule]) -> String {
    let names: Vec<_> = rules.iter().map(|rule| format!("`{rule}`")).collect();
    match names.is_empty() {
        true => String::new(),
        false => format!(" Allowing {} would permit it.", names.join(" and ")),
    }
}
