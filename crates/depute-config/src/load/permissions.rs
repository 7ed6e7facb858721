//! Rule lists and hooks, which depute's and Claude Code's settings write alike.

use std::path::Path;

use depute_hooks::HookSet;
use depute_policy::{Effect, Rule};
use serde_json::Value;

use super::loader::Loader;
use crate::ConfigError;
use crate::document::Node;
use crate::keys::nearest;
use crate::trust::Source;

/// Tools that rules can tell apart by name alone, though Claude Code can also match their arguments.
const MATCHED_BY_NAME: [&str; 4] = ["Agent", "Task", "TodoWrite", "SendMessage"];
const OFTEN_MISSPELT: &[&str] =
    &["bash", "read", "edit", "write", "webfetch", "network", "agent", "skill"];

/// The program whose settings file holds a list of rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Depute,
    ClaudeCode,
}

/// The tool of a well-formed rule that may be right for Claude Code, though depute cannot parse it.
fn foreign_tool(text: &str) -> Option<&str> {
    let name = match text.trim().split_once('(') {
        Some((name, rest)) => rest.ends_with(')').then_some(name)?,
        None => text.trim(),
    };
    let is_unknown = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric())
        && Rule::parse(Effect::Deny, name, Path::new("/")).is_err()
        && nearest(&name.to_lowercase(), OFTEN_MISSPELT).is_none();
    (is_unknown || MATCHED_BY_NAME.contains(&name) || name.starts_with("mcp__")).then_some(name)
}

impl Loader<'_> {
    /// Reads an `allow`, `ask` or `deny` list, in which `/path` starts at `base`.
    pub fn read_rules(
        &mut self,

        list: &Node,
        base: &Path,
        dialect: Dialect,
    ) -> Result<(), ConfigError> {
        let effect = match list.name().as_str() {
            "allow" => Effect::Allow,
            "ask" => Effect::Ask,
            "deny" => Effect::Deny,
            _ => return self.unknown_key(list, &["allow", "ask", "deny"]),
        };
        for item in list.items() {
            let rule = item.text().and_then(|text| {
                let rule = Rule::parse(effect, text, base);
                let rule =
                    if self.level == self.root { rule } else { rule.and_then(Rule::anchored) };
                rule.map_err(|error| item.error(error))
            });
            match (effect, rule) {
                // Without an allow rule the user is only asked more often.
                (Effect::Allow, Err(error)) => self.warn(error),
                (Effect::Allow, Ok(rule)) => {
                    let what = format!("allow {}", item.text()?);
                    if self.trust.permits(list.source(), &what) {
                        self.config.rules.push(rule);
                    }
                }
                (_, Ok(rule)) => self.config.rules.push(rule),
                (_, Err(error)) => {
                    let text = item.text()?;
                    let tool = foreign_tool(text)
                        .filter(|_| dialect == Dialect::ClaudeCode)
                        .ok_or(error)?;
                    let outcome = if tool.starts_with("mcp__") {
                        self.config.rules.extend(Rule::parse(Effect::Ask, tool, base));
                        "every call of that tool asks first"
                    } else {
                        "it is ignored"
                    };
                    self.warn(item.error(format_args!(
                        "depute has no such tool or argument as in `{text}`, so {outcome}"
                    )));
                }
            }
        }
        Ok(())
    }

    pub fn read_hooks(&mut self, node: &Node) -> Result<(), ConfigError> {
        // `PreToolUse` hooks can block a call, so a misspelling of that event is an error.
        for event in node.entries().unwrap_or_default() {
            if event.key() != "PreToolUse"
                && nearest(&event.name(), &["pre_tool_use", "post_tool_use"])
                    == Some("pre_tool_use")
            {
                return Err(event.error("there is no such event, so its hooks would not run; did you mean `PreToolUse`?"));
            }
        }
        if node.value.is_object() {
            self.refuse_limits_in(node)?;
        }
        let (mut hooks, warnings) = self.permitted_hooks(node.source(), node.value);
        if self.level != self.root {
            hooks.move_to(self.level);
        }
        self.config.hooks.extend(hooks);
        self.config.warnings.extend(warnings.iter().map(|warning| node.error(warning).to_string()));
        Ok(())
    }

    /// The hooks in `value`, or none if they are not trusted, and what is wrong with them.
    pub fn permitted_hooks(&mut self, file: Source, value: &Value) -> (HookSet, Vec<String>) {
        let (hooks, warnings) = HookSet::parse(value);
        let what = format!("run hooks: `{}`", hooks.commands().join("`, `"));
        let permitted =
            !hooks.is_empty() && self.trust.permits_exactly(file, &what, &value.to_string());
        (if permitted { hooks } else { HookSet::default() }, warnings)
    }
}
