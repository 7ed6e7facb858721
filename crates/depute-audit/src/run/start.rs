//! Tells a command that could not start from one that ran and failed.

use crate::vocabulary::pattern;

pub struct StartFailure<'a> {
    /// The line of output that reports the failure.
    pub complaint: &'a str,
    /// The file or task that was not found, which may have yet to be written.
    pub missing: Option<&'a str>,
}

/// Finds an error about the command's own words. An error inside a script that it runs is that script's failure.
pub fn start_failure<'a>(command: &str, output: &'a str) -> Option<StartFailure<'a>> {
    let by_shell = pattern!(
        r"^bash: (eval: )?line \d+: (cd: )?((?<name>[^ :]+): (No such file|Permission denied))?"
    );
    let by_launcher = pattern!(
        r#"^(\S*(sh|python[\d.]*): (\d+: )?(cannot open |can't open file '|No module named )?|make.*No rule to make target '"#,
        r#"|npm \S+ Missing script: "|ERROR: file or directory not found: )(?<name>[\w./:-]*\w)"#,
    );
    output.lines().find_map(|complaint| {
        if let Some(found) =
            by_shell.captures(complaint).filter(|_| !complaint.contains("Permission denied"))
        {
            let program = pattern!(
                r"([^ ]+): (command not found|too many arguments|No such file)|operator expected"
            )
            .captures(complaint);
            let is_own = |program: regex::Captures<'_>| {
                program.get(1).is_none_or(|name| command.contains(name.as_str()))
            };
            let is_own_fault = program.is_some_and(is_own)
                || pattern!("eval: .*(syntax error|unexpected)").is_match(complaint);
            return is_own_fault.then(|| StartFailure {
                complaint,
                missing: found.name("name").map(|name| name.as_str()),
            });
        }
        let name = by_launcher.captures(complaint)?.name("name")?.as_str();
        let own = command
            .split_whitespace()
            .find(|word| *word == name || name.ends_with(&format!("/{word}")))?;
        let missing = &name[name.len() - own.len()..];
        let is_runner = complaint.contains("No module named") && super::is_check(missing);
        Some(StartFailure { complaint, missing: Some(missing).filter(|_| !is_runner) })
    })
}
