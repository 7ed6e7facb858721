//! Reads from a user's words whether they ask for work in the workspace. In doubt, they do not.

use depute_audit::named_files;
use depute_display::head_of;

/// What follows the opening of a long message is mostly pasted material.
const OPENING_BYTES: usize = 1_000;

/// These verbs need code to work on, so they are about the workspace unless the message brings its own.
const REPAIR: &str = "fix rename refactor debug";
const CHANGE: &str = "add append bump change convert correct create delete edit extract implement insert make migrate \
                      modify move patch remove replace rewrite set update write";
const FIND: &str =
    "check count find grep inspect list locate look read review search summarise summarize";
const QUESTION: &str = "where which what how";
/// These may stand before the verb, as in "Now could you please use a subtask to find".
const LEAD_IN: &str = "a agent also an and can could go help hi hello i just kindly let's me need now ok okay please sub \
                       subagent subtask then to use want will would you delegate";
const DETERMINERS: &str = "the this these our my";
const WORKSPACE_NOUNS: &str = "app bug changelog code codebase config directory file files folder module project readme repo \
                               repository server tests workspace";
/// A question that opens like this asks for knowledge or advice.
const GENERAL: [&str; 8] = [
    "how do i",
    "how do you",
    "how can i",
    "how should",
    "how would",
    "how to",
    "what should",
    "which should",
];
const CHANGE_IN_CHINESE: &str = "修复 修改 重命名 重构 添加 删除 创建";
const FIND_IN_CHINESE: &str = "查找 找出 找到 哪里 哪个";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wish {
    Find,
    Change,
}

impl Wish {
    pub fn of(message: &str) -> Option<Self> {
        let message = head_of(message.trim(), OPENING_BYTES);
        let (request, rest) = message.split_once("\n\n").unwrap_or((message, ""));
        let has_material = !rest.is_empty() || request.contains("```");
        // `Node.js` is a product and not a file.
        let is_product =
            |name: &String| name.ends_with(".js") && name.starts_with(char::is_uppercase);
        let names_file = !named_files(request).iter().all(is_product);
        let request = request.to_lowercase().replace('\n', " ");
        let names_place = !has_material && speaks_of_workspace(&request);
        let is_concrete = names_file || names_place;

        let in_sentence = |sentence: &str| {
            let words: Vec<_> = words(sentence).skip_while(|word| has(LEAD_IN, word)).collect();
            let (verb, opening) = (*words.first()?, words.join(" "));
            let is_repair = has(REPAIR, verb) && !has_material && !request.contains(": ");
            let is_lookup = match verb {
                _ if GENERAL.iter().any(|general| opening.starts_with(general)) => false,
                // "What is package.json?" names a file, but not one of this workspace.
                "what" | "how" if !names_place => names_file && words.contains(&"in"),
                "where" | "find" | "locate" => {
                    is_concrete || request.contains('`') && opening.contains(" defin")
                }
                _ => is_concrete && (has(FIND, verb) || has(QUESTION, verb)),
            };
            if is_repair || is_concrete && has(CHANGE, verb) {
                Some(Self::Change)
            } else {
                (is_lookup && !has_material).then_some(Self::Find)
            }
        };
        let in_chinese = [(CHANGE_IN_CHINESE, Self::Change), (FIND_IN_CHINESE, Self::Find)]
            .into_iter()
            .filter(|(verbs, _)| names_file && verbs.split(' ').any(|verb| request.contains(verb)))
            .map(|(_, wish)| wish);
        let sentences = request.split(". ").flat_map(|part| part.split(['?', '!', ';']));
        sentences.filter_map(in_sentence).chain(in_chinese).max()
    }
}

/// Whether the text has a phrase such as "this project" or "the failing tests".
fn speaks_of_workspace(text: &str) -> bool {
    let words: Vec<_> = words(text).collect();
    words.iter().enumerate().any(|(at, word)| {
        let is_determined = words[at.saturating_sub(2)..at].iter().any(|it| has(DETERMINERS, it));
        has(WORKSPACE_NOUNS, word) && is_determined
    }) || text.contains(" all .")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '\'' && c != '_').filter(|it| !it.is_empty())
}

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    use super::Wish;

    #[test]
    fn requests_for_work_are_told_from_talk() {
        let changes = [
            "write a.py",
            "The last page is missing. Fix it.",
            "Could you please add a `--quiet` flag to cli.py?",
            "Use a subtask to create the module `text/slug.py`.",
            "Rename calc to gross_price",
            "Make the failing tests pass",
            "Update src/a.rs like this:\n\n```\nfn a() {}\n```",
            "请修复 app.py 里的错误",
        ];
        let lookups = [
            "Which environment variables does the code read?",
            "Where is `send` defined?",
            "One function in `shapes.py` is never called. Which?",
            "Delegate: read all .py files and summarise each.",
            "What testing framework does this project use?",
            "How many lines are in notes.txt?",
        ];
        let talk = [
            "",
            "hi",
            "Thanks, that fixed it!",
            "What is Node.js?",
            "What is package.json for?",
            "Which is faster, `map` or `for`?",
            "Where is Paris?",
            "Find the derivative of x^2",
            "Write a function that reverses a string",
            "Write a haiku about autumn",
            "How do I add a dependency to the project?",
            "Fix the grammar: me and him goes",
            "Fix this code\n\nprint(1",
            "Summarise the file\n\nline one\nline two",
            "Do not change a.py, just say hello.",
        ];
        for (texts, wish) in
            [(&changes[..], Some(Wish::Change)), (&lookups, Some(Wish::Find)), (&talk, None)]
        {
            texts.iter().for_each(|text| assert_eq!(Wish::of(text), wish, "{text}"));
        }
    }
}
