//! depute's tools, and other agents' names for them.

pub(crate) const OWN: &[&str] = &[
    "read_file",
    "write_file",
    "edit_file",
    "bash",
    "grep",
    "glob",
    "refs",
    "web_fetch",
    "web_search",
    "remember",
    "todo",
    "ask",
    "skill",
    "task",
    "send",
    "agents",
    "board",
];

/// depute's tool for a name used by Claude Code, OpenCode, Codex, Pi, Gemini or Copilot.
pub fn own_name(name: &str) -> Option<&'static str> {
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
        "websearch" | "googlewebsearch" => "web_search",
        "remember" => "remember",
        "todo" | "todos" | "todowrite" | "todoread" => "todo",
        "ask" | "askuser" | "askuserquestion" | "question" | "requestuserinput" => "ask",
        "skill" => "skill",
        "task" | "agent" | "subagent" => "task",
        "send" | "sendmessage" => "send",
        "agents" | "listagents" | "taskoutput" | "taskstop" => "agents",
        "board" | "taskcreate" | "taskget" | "tasklist" | "taskupdate" => "board",
        _ => return None,
    })
}

/// The name under which rules know one of depute's tools.
pub(crate) fn rule_name(tool: &str) -> &str {
    match tool {
        "read_file" => "Read",
        "write_file" | "edit_file" => "Edit",
        "bash" => "Bash",
        "web_fetch" => "WebFetch",
        "web_search" => "WebSearch",
        "task" => "Agent",
        other => other,
    }
}

/// Whether a name or pattern covers `tool`. `mcp__server` stands for all of that server's tools.
pub(crate) fn matches(pattern: &str, tool: &str) -> bool {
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
