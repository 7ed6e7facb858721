//! Tool lists, and other agents' names for depute's tools.

use std::path::Path;

use depute_policy::{Effect, Rule};

use super::AgentType;

pub(super) const OWN: &[&str] = &[
    "read_file",
    "write_file",
    "edit_file",
    "bash",
    "grep",
    "glob",
    "refs",
    "web_fetch",
    "todo",
    "skill",
    "task",
    "send",
    "agents",
    "board",
];

/// depute's tool for a name used by Claude Code, OpenCode, Codex, Pi, Gemini or Copilot.
pub(super) fn own_name(name: &str) -> Option<&'static str> {
    let name = name.rsplit('/').next()?.to_lowercase().replace(['_', '-'], "");
    Some(match name.as_str() {
        "read" | "readfile" | "view" | "notebookread" => "read_file",
        "write" | "writefile" | "createfile" => "write_file",
        "edit" | "editfile" | "editfiles" | "multiedit" | "patch" | "applypatch" | "replace" => {
            "edit_file"
        }
        "bash" | "shell" | "runcommands" | "runinterminal" | "runshellcommand" | "execcommand" => {
            "bash"
        }
        "grep" | "search" | "textsearch" | "codebase" => "grep",
        "glob" | "ls" | "list" | "find" | "filesearch" | "listdirectory" => "glob",
        "refs" | "lsp" | "usages" => "refs",
        "webfetch" | "fetch" => "web_fetch",
        "todo" | "todos" | "todowrite" | "todoread" => "todo",
        "skill" => "skill",
        "task" | "agent" | "subagent" => "task",
        "send" | "sendmessage" => "send",
        "agents" | "listagents" | "taskoutput" | "taskstop" => "agents",
        "board" | "taskcreate" | "taskget" | "tasklist" | "taskupdate" => "board",
        _ => return None,
    })
}

/// The name under which rules know one of depute's tools.
pub(super) fn rule_name(tool: &str) -> &str {
    match tool {
        "read_file" => "Read",
        "write_file" | "edit_file" => "Edit",
        "bash" => "Bash",
        "web_fetch" => "WebFetch",
        "task" => "Agent",
        other => other,
    }
}

/// Whether a name or pattern covers `tool`. `mcp__server` stands for all of that server's tools.
pub(super) fn matches(pattern: &str, tool: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return tool
            .strip_prefix(pattern)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with("__"));
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = tool.strip_prefix(first).and_then(|tool| tool.strip_suffix(last));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |inner, part| Some(inner.split_once(part)?.1))
        })
        .is_some()
}

pub(super) fn rule(effect: Effect, text: &str, root: &Path) -> Result<Rule, String> {
    Rule::parse(effect, &crate::document::unpasted(text), root)
        .map_err(|error| format!("cannot be kept ({error}); correct or remove it"))
}

/// An entry such as `Bash(git *)`, as the tool (if depute has it) and the text in brackets.
fn entry(word: &str) -> Result<(Option<&str>, Option<&str>), String> {
    let (name, limit) = match word.split_once('(') {
        Some((name, rest)) => (
            name,
            Some(
                rest.strip_suffix(')')
                    .ok_or(format!("has no closing bracket in `{word}`; add it"))?,
            ),
        ),
        None => (word, None),
    };
    let tool = if name.starts_with("mcp__") { Some(name) } else { own_name(name) };
    Ok((tool, limit.map(str::trim).filter(|limit| *limit != "*")))
}

fn limited_rules(
    effect: Effect,
    tool: &str,
    limit: &str,
    root: &Path,
) -> Result<Vec<Rule>, String> {
    let limits = if tool == "task" { limit.split(',').collect() } else { vec![limit] };
    limits
        .iter()
        .map(|limit| rule(effect, &format!("{}({})", rule_name(tool), limit.trim()), root))
        .collect()
}

/// Applies a list of the only tools that the agent gets. Returns the names that depute does not
/// have.
pub(super) fn allow_only(
    agent: &mut AgentType,
    words: &[String],
    root: &Path,
) -> Result<Vec<String>, String> {
    if matches!(words.join(" ").to_lowercase().as_str(), "*" | "all" | "all tools" | "inherit") {
        return Ok(Vec::new());
    }
    let entries = words.iter().map(|word| entry(word)).collect::<Result<Vec<_>, _>>()?;
    let (mut tools, mut unknown, mut closed) = (Vec::<String>::new(), Vec::new(), Vec::new());
    for (word, &(tool, limit)) in words.iter().zip(&entries) {
        let Some(tool) = tool else {
            unknown.push(word.clone());
            continue;
        };
        if !tools.iter().any(|known| known == tool) {
            tools.push(tool.to_owned());
        }
        // Writing and editing share their rules, so a limit on either holds for both.
        if let Some(limit) = limit.filter(|_| !entries.contains(&(Some(tool), None))) {
            if !closed.contains(&rule_name(tool)) {
                closed.push(rule_name(tool));
                agent.restriction.0.push(rule(Effect::Deny, rule_name(tool), root)?);
            }
            agent.restriction.0.extend(limited_rules(Effect::Allow, tool, limit, root)?);
        }
    }
    if tools.is_empty() && !unknown.is_empty() {
        agent.unusable = Some(format!(
            "{} lists only tools that depute does not have; choose from {}",
            agent.source,
            OWN.join(", ")
        ));
    }
    agent.tools = Some(tools);
    Ok(unknown)
}

/// Applies a list of tools that the agent must not have. Returns the names that depute does not
/// have.
pub(super) fn deny(
    agent: &mut AgentType,
    words: &[String],
    root: &Path,
) -> Result<Vec<String>, String> {
    let mut unknown = Vec::new();
    for word in words {
        match entry(word)? {
            _ if word == "*" => agent.denied_tools.push(word.clone()),
            (Some(tool), None) => agent.denied_tools.push(tool.to_owned()),
            (Some(tool), Some(limit)) => {
                agent.restriction.0.extend(limited_rules(Effect::Deny, tool, limit, root)?)
            }
            (None, _) => match crate::error::nearest(
                &word.to_lowercase(),
                &["read", "write", "edit", "bash", "webfetch"],
            ) {
                Some(meant) => {
                    return Err(format!(
                        "names `{word}`, which is no tool; did you mean `{meant}`?"
                    ));
                }
                None => unknown.push(word.clone()),
            },
        }
    }
    Ok(unknown)
}
