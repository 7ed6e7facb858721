//! Reads Claude Code's `settings.json`. Most of its keys mean nothing to depute, so an unknown key
//! is reported only if it resembles one that depute reads.

use std::path::PathBuf;

use depute_policy::Mode;

use super::loader::Loader;
use super::permissions::Dialect;
use crate::ConfigError;
use crate::document::{Document, Node};
use crate::keys::nearest;
use crate::trust::Owner;

const KEYS: &[&str] = &["permissions", "hooks"];

impl Loader<'_> {
    /// Returns the servers of `.mcp.json` that these files turn off.
    ///
    /// `hooks_off` carries `disableAllHooks` to later files only, so a project cannot turn off the
    /// user's hooks.
    pub fn read_claude_settings(
        &mut self,
        owner: Owner,
        files: &[PathBuf],
        hooks_off: &mut bool,
    ) -> Result<Vec<String>, ConfigError> {
        let documents =
            files.iter().filter_map(|file| Document::json(owner, file.clone()).transpose());
        let documents = documents.collect::<Result<Vec<_>, _>>()?;
        let (mut hooks, mut disabled_servers) = (Vec::new(), Vec::new());
        for document in &documents {
            for node in document.root().entries()? {
                match node.name().as_str() {
                    "permissions" => self.read_claude_permissions(&node)?,
                    // A mistake in `env` cannot drop a limit, so it is only a warning.
                    "env" => self.read_command_env(&node).unwrap_or_else(|error| self.warn(error)),
                    "hooks" => hooks.push(node),
                    "disable_all_hooks" => *hooks_off |= node.switch()?,
                    "disabled_mcpjson_servers" => {
                        for item in node.items() {
                            disabled_servers.push(item.text()?.to_owned());
                        }
                    }
                    "allow" | "ask" | "deny" | "default_mode" => {
                        return Err(node.error("move this inside \"permissions\""));
                    }
                    name if nearest(name, KEYS).is_some() => self.unknown_key(&node, KEYS)?,
                    _ => {}
                }
            }
        }
        if !*hooks_off {
            hooks.iter().try_for_each(|node| self.read_hooks(node))?;
        }
        Ok(disabled_servers)
    }

    fn read_claude_permissions(&mut self, table: &Node) -> Result<(), ConfigError> {
        let base = if table.source().owner == Owner::User {
            self.dirs.home.join(".claude")
        } else {
            self.level.to_owned()
        };
        for node in table.entries()? {
            match node.name().as_str() {
                "additional_directories" => self.add_dirs(&node)?,
                "default_mode" => {
                    match node.value.as_str().unwrap_or_default().trim().to_lowercase().as_str() {
                        "plan" => self.config.settings.mode = Some(Mode::Plan),
                        "" | "default" | "manual" | "acceptedits" | "auto" | "dontask"
                        | "bypasspermissions" => {}
                        other => self.warn(node.error(format_args!(
                            "`{other}` is ignored; only `plan` is taken from here"
                        ))),
                    }
                }
                name if name.ends_with("_mode") => {}
                _ => self.read_rules(&node, &base, Dialect::ClaudeCode)?,
            }
        }
        Ok(())
    }
}
