//! Rule lists and hooks, which depute's and Claude Code's settings write alike.

use std::path::Path;

use depute_hooks::HookSet;
use depute_policy::{Effect, Rule};
use serde_json::Value;

use crate::ConfigError;
use crate::config::Loader;
use crate::document::Node;
use crate::trust::Owner;

impl Loader<'_> {
    /// Reads an `allow`, `ask` or `deny` list, in which `/path` starts at `base`.
    pub fn read_rules(
        &mut self,
        owner: Owner,
        list: &Node,
        base: &Path,
    ) -> Result<(), ConfigError> {
        let effect = match list.name().as_str() {
            "allow" => Effect::Allow,
            "ask" => Effect::Ask,
            "deny" => Effect::Deny,
            _ => {
                self.warn(list.unknown(&["allow", "ask", "deny"]));
                return Ok(());
            }
        };
        for item in list.items() {
            let rule = item.text().and_then(|text| {
                Rule::parse(effect, text, base).map_err(|error| item.error(error))
            });
            match (effect, rule) {
                // Without an allow rule the user is only asked more often.
                (Effect::Allow, Err(error)) => self.warn(error),
                (Effect::Allow, Ok(rule)) => {
                    if self.trust.permits(
                        owner,
                        &list.document.path,
                        &format!("allow {}", item.text()?),
                    ) {
                        self.config.rules.push(rule);
                    }
                }
                (_, rule) => self.config.rules.push(rule?),
            }
        }
        Ok(())
    }

    pub fn read_hooks(&mut self, owner: Owner, node: &Node) {
        let (hooks, warnings) = self.permitted_hooks(owner, &node.document.path, node.value);
        self.config.hooks.extend(hooks);
        self.config.warnings.extend(warnings.iter().map(|warning| node.error(warning).to_string()));
    }

    /// The hooks in `value`, or none if they are not trusted, and what is wrong with them.
    pub fn permitted_hooks(
        &mut self,
        owner: Owner,
        file: &Path,
        value: &Value,
    ) -> (HookSet, Vec<String>) {
        let (hooks, warnings) = HookSet::parse(value);
        let what = format!("run hooks: `{}`", hooks.commands().join("`, `"));
        let permitted =
            !hooks.is_empty() && self.trust.permits_exactly(owner, file, &what, &value.to_string());
        (if permitted { hooks } else { HookSet::default() }, warnings)
    }
}
