//! What a shell script would run, read and write, as far as its text tells.

mod folder_variables;
mod operands;
mod syntax;
mod word;
mod wrappers;

pub(crate) use word::Word;

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub parts: Vec<Part>,
    /// The targets of output redirections.
    pub redirections: Vec<Word>,
    /// Files that well-known commands such as `tee` and `rm` change.
    pub changed: Vec<Word>,
    /// Folders that are deleted with all that is in them.
    pub removed: Vec<Word>,
    /// Whether the script has a `git clean` that deletes nested repositories too.
    pub cleans_repositories: bool,
    /// The sources of input redirections, and the files that well-known commands such as `cat` read.
    pub read: Vec<Word>,
    /// The arguments of `cd`, in order.
    pub folders: Vec<Word>,
    /// Why the lists above may be incomplete.
    pub unclear: Option<&'static str>,
}

/// One simple command.
#[derive(Debug)]
pub(crate) struct Part {
    words: Vec<Word>,
    /// The words without their quoting.
    pub text: String,
    /// Whether an allow rule is needed. No-ops and other spellings of a part need none, but denials still see them.
    pub needs_allow: bool,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.add_source(source, Nesting { depth: 0, needs_allow: true });
        script.watch_separators(source);
        script
    }

    fn mark_unclear(&mut self, why: &'static str) {
        self.unclear.get_or_insert(why);
    }
}

/// Where a command stands among the wrappers around it.
#[derive(Clone, Copy)]
struct Nesting {
    depth: u8,
    needs_allow: bool,
}

impl Part {
    pub fn new(words: &[Word], needs_allow: bool) -> Self {
        let mut texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        // A program called `git x/../other` must not pass for git.
        if let Some(name) = words.first().filter(|name| name.text.contains(' ')) {
            texts[0] = &name.written;
        }
        Self { text: texts.join(" "), words: words.to_vec(), needs_allow }
    }

    pub fn words(&self) -> &[Word] {
        &self.words
    }

    pub fn written(&self) -> String {
        self.words.iter().map(|word| word.written.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// The text before the first piece that is only known at run time, if there is such a piece.
    pub fn known_start(&self) -> Option<&str> {
        let mut offset = 0;
        for word in &self.words {
            if let Some(at) = word.unknown_from {
                return Some(self.text.get(..offset + at).unwrap_or_default());
            }
            offset += word.text.len() + 1;
        }
        None
    }

    /// Whether the command only prints or filters its input, as in `| tail -n 20`.
    pub fn is_plain_filter(&self) -> bool {
        let Some((name, args)) = self.words.split_first() else { return false };
        let is_number =
            |arg: &&Word| arg.text.trim_start_matches(['-', '+']).parse::<u32>().is_ok();
        let is_switch = |arg: &&Word| {
            arg.text.strip_prefix('-').is_some_and(|s| {
                !s.is_empty() && s.chars().all(|c| "ABCEFcilnoqvw".contains(c) || c.is_numeric())
            })
        };
        let operands = args.iter().filter(|arg| !is_number(arg) && !is_switch(arg));
        let plain = |arg: &Word| arg.is_known() && !arg.has_glob;
        match name.text.as_str() {
            "echo" => true,
            "cat" | "head" | "tail" | "wc" => operands.count() == 0,
            "grep" => {
                let rest: Vec<_> = args.iter().filter(|arg| !is_switch(arg)).collect();
                matches!(rest[..], [pattern] if plain(pattern) && !pattern.text.starts_with('-'))
            }
            _ => false,
        }
    }
}
