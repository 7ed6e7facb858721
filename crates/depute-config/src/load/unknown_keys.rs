//! Unknown keys in a settings file. Most only warn, but one that would drop a limit stops the run.

use serde_json::Value;

use super::loader::Loader;
use crate::ConfigError;
use crate::document::Node;
use crate::keys::{LIMITS, is_limit, nearest};

impl Loader<'_> {
    /// Deals with a key that is not among the `known` ones of its table.
    pub fn unknown_key(&mut self, node: &Node, known: &[&str]) -> Result<(), ConfigError> {
        let meant = nearest(&node.name(), known);
        if !is_limit(meant.unwrap_or(node.key())) && !holds_limit(node.value) {
            self.warn(node.unknown(known));
            return Ok(());
        }
        let advice = match meant {
            Some(name) => format!("did you mean `{name}`?"),
            None => "correct its name, or move it: in TOML a key belongs to the [table] above it"
                .to_owned(),
        };
        Err(node.error(format_args!(
            "this key means nothing here, so a limit would be dropped; {advice}"
        )))
    }

    /// Refuses a limit in a table that accepts any key. In TOML, a limit that is written at the end
    /// of the file lands in the last table.
    pub fn refuse_limits_in(&mut self, table: &Node) -> Result<(), ConfigError> {
        let misplaced =
            table.entries()?.into_iter().find(|node| LIMITS.contains(&node.name().as_str()));
        misplaced.map_or(Ok(()), |node| self.unknown_key(&node, &[]))
    }
}

fn holds_limit(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|table| table.iter().any(|(key, value)| is_limit(key) || holds_limit(value)))
}
