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

/// Why a child may not run this. A worktree has files of its own, but shares the stash.
pub(crate) fn objection(part: &Part, in_worktree: bool) -> Option<&'static str> {
    let (_, args) = part.words().split_first().filter(|(name, _)| name.program() == "git")?;
    let (command, args) = without_global_options(args).split_first()?;
    let args: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
    let has = |short: Option<char>, long: &str| {
        args.iter().any(|arg| match arg.strip_prefix("--") {
            // Git accepts any unambiguous start of a long option.
            Some(name) => name.len() > 1 && long.starts_with(name),
            None => arg.starts_with('-') && short.is_some_and(|short| arg.contains(short)),
        })
    };
    let whole_tree = args.iter().any(|arg| {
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
        _ if in_worktree => false,
        "reset" => has(None, "hard") || has(None, "merge"),
        "clean" => !has(Some('n'), "dry-run"),
        "checkout" => whole_tree || has(Some('f'), "force"),
        "switch" => has(Some('f'), "force") || has(None, "discard-changes"),
        "restore" => whole_tree && (has(Some('W'), "worktree") || !has(Some('S'), "staged")),
        _ => false,
    };
    sweeps.then_some(
        "it would discard the uncommitted work of the user and of other agents. \
         Undo your own changes file by file",
    )
}
