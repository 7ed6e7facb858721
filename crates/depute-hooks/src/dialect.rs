//! Tool and argument names as Claude Code spells them, which is what existing scripts read.

use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::ToolUse;

/// Pairs of depute's name for an argument and Claude Code's name.
type Renames = &'static [(&'static str, &'static str)];

const FILE: Renames = &[("path", "file_path")];

/// Returns Claude Code's names for a tool, the current name first, and the arguments that it names differently.
fn translation(tool: &str) -> (&'static [&'static str], Renames) {
    match tool {
        "read_file" => (&["Read"], FILE),
        "write_file" => (&["Write"], FILE),
        "edit_file" => (&["Edit"], FILE),
        "bash" => (
            &["Bash"],
            &[("background", "run_in_background"), ("unsandboxed", "dangerouslyDisableSandbox")],
        ),
        "grep" => (&["Grep"], &[]),
        "glob" => (&["Glob"], &[]),
        "web_fetch" => (&["WebFetch"], &[]),
        "todo" => (&["TodoWrite"], &[("items", "todos")]),
        "skill" => (&["Skill"], &[("name", "skill")]),
        "send" => (&["SendMessage"], &[]),
        "task" => (
            &["Agent", "Task"],
            &[("agent_type", "subagent_type"), ("background", "run_in_background")],
        ),
        _ => (&[], &[]),
    }
}

pub(crate) fn export_name(tool: &str) -> &str {
    translation(tool).0.first().copied().unwrap_or(tool)
}

pub(crate) fn all_names(tool: &str) -> Vec<&str> {
    [translation(tool).0, &[tool]].concat()
}

pub(crate) fn export_input(tool: ToolUse<'_>, cwd: &Path) -> Value {
    let (names, renames) = translation(tool.name);
    let Some(mut input) = tool.input.as_object().filter(|_| !names.is_empty()).cloned() else {
        return tool.input.clone();
    };
    for (ours, theirs) in renames {
        rename(&mut input, ours, theirs);
    }
    for key in ["file_path", "path"] {
        if let Some(Value::String(path)) = input.get_mut(key) {
            *path = absolute(cwd, path).to_string_lossy().into_owned();
        }
    }
    convert_timeout(tool.name, &mut input, |seconds| seconds.saturating_mul(1000));
    input.into()
}

pub(crate) fn import_input(tool: &str, mut input: Map<String, Value>) -> Value {
    for (ours, theirs) in translation(tool).1 {
        rename(&mut input, theirs, ours);
    }
    convert_timeout(tool, &mut input, |milliseconds| milliseconds.div_ceil(1000));
    input.into()
}

pub(crate) fn export_result(tool: &str, input: &Value, result: &str) -> Value {
    match tool {
        "bash" => json!({"stdout": result, "stderr": "", "interrupted": false}),
        "read_file" | "write_file" | "edit_file" => {
            json!({"filePath": input["file_path"], "output": result})
        }
        _ => result.into(),
    }
}

/// Returns the argument of an exported input that a permission rule's pattern is matched against.
pub(crate) fn main_argument(tool: &str, input: &Value) -> String {
    let text = |key: &str| input[key].as_str();
    let argument = match tool {
        "bash" => text("command"),
        "task" => text("subagent_type").or(Some("code")),
        "web_fetch" => {
            let url = text("url").and_then(|url| url::Url::parse(url).ok());
            return url.as_ref().and_then(url::Url::host_str).unwrap_or_default().to_owned();
        }
        _ => text("file_path").or_else(|| text("path")),
    };
    argument.unwrap_or_default().to_owned()
}

fn rename(input: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = input.remove(from) {
        input.insert(to.to_owned(), value);
    }
}

fn convert_timeout(tool: &str, input: &mut Map<String, Value>, convert: fn(u64) -> u64) {
    if let Some(timeout) = input.get("timeout").and_then(Value::as_u64).filter(|_| tool == "bash") {
        input.insert("timeout".to_owned(), convert(timeout).into());
    }
}

/// Makes a path absolute and resolves `..`, so that a script can rely on a test of the path's prefix.
fn absolute(cwd: &Path, path: &str) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in cwd.join(path).components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}
