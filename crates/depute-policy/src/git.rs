//! Git commands that sweep away other agents' uncommitted work.

use crate::script::{Part, Word};

/// Git's arguments from the subcommand on.
pub(crate) fn without_global_options(args: &[Word]) -> &[Word] {
    const VALUED: [&str; 6] =
        ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
    let mut at = 0;
    while let Some(option) = args.get(at).filter(|arg| arg.text.starts_with('-')) {
        at += 1 + usize::from(VALUED.contains(&option.text.as_str()));
    }
    args.get(at..).unwrap_or_default()
}

/// Why a child may not run this command. A worktree has its own files, but shares the stash.
pub(crate) fn objection(
    part: &Part,
    in_worktree: bool,
    is_folder: impl Fn(&Word) -> bool,
) -> Option<&'static str> {
    let (_, args) = part.words().split_first().filter(|(name, _)| name.program() == "git")?;
    let (command, args) = without_global_options(args).split_first()?;
    // Before `--`, the first operand of a checkout may be a branch that is called like a folder.
    let paths = match args.iter().position(|arg| arg.text == "--") {
        Some(at) => &args[at + 1..],
        None if args.iter().any(|arg| matches!(arg.text.as_str(), "-b" | "-B")) => &[],
        None => args,
    };
    let is_many =
        |word: &Word| word.text.contains('*') || word.text.starts_with(':') || is_folder(word);
    let is_unknown =
        |word: &Word| !word.is_known() && (paths.len() < args.len() || command.text == "restore");
    let names_many =
        paths.iter().any(|word| !word.text.starts_with('-') && (is_many(word) || is_unknown(word)));
    let has_source = args.len() - paths.len() > 1 && args[0].text != "HEAD"
        || args.iter().any(|arg| arg.text.starts_with("--source") || arg.text == "-s");
    let args: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    let has = |short: Option<char>, long: &str| {
        args.iter().any(|arg| match arg.strip_prefix("--") {
            // Git accepts any unambiguous start of a long option.
            Some(name) => name.len() > 1 && long.starts_with(name),
            None => arg.starts_with('-') && short.is_some_and(|short| arg.contains(short)),
        })
    };
    let many = names_many
        || args.iter().any(|arg| {
            matches!(*arg, ":(top)" | "$PWD")
                || (!arg.is_empty() && arg.chars().all(|c| "./:*".contains(c)))
        });
    let sweeps = match command.text.as_str() {
        _ if args.contains(&"--help") => false,
        "stash" if !matches!(args.first(), Some(&("list" | "show" | "create"))) => {
            return Some(
                "all agents share one stash, so they would swap or lose each other's work. \
                 To see an older version of a file, use `git show HEAD:path`",
            );
        }
        // A worktree's first commit holds the user's uncommitted work, and an older commit does not.
        "checkout" | "restore" if in_worktree => many && has_source,
        _ if in_worktree => false,
        "rm" => many && has(Some('f'), "force") && !has(None, "cached"),
        "checkout-index" => has(Some('f'), "force"),
        "read-tree" => has(None, "reset") && has(Some('u'), ""),
        "reset" => has(None, "hard") || has(None, "merge"),
        "clean" => !has(Some('n'), "dry-run"),
        "checkout" => many || has(Some('f'), "force"),
        "switch" => has(Some('f'), "force") || has(None, "discard-changes"),
        "restore" => many && (has(Some('W'), "worktree") || !has(Some('S'), "staged")),
        _ => false,
    };
    sweeps.then_some(
        "it would discard the uncommitted work of the user and of other agents. \
         Undo your own changes file by file",
    )
}
