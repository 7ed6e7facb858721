//! The variables that last from one of an agent's commands to the next.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// With a larger environment, the kernel would soon refuse to start any command.
const MAX_BYTES: usize = 100_000;
/// The variables that bash sets itself, or that would change how it runs the code around a script.
const BASH_INTERNAL: [&str; 10] =
    ["_", "PWD", "OLDPWD", "IFS", "PS1", "PS2", "SHLVL", "SHELLOPTS", "BASHOPTS", "BASH_ENV"];
/// A virtualenv's own `deactivate` is a function, which ends with the command that defined it.
const DEACTIVATE: &str =
    r#"deactivate() { PATH=${PATH//"$VIRTUAL_ENV/bin:"}; unset VIRTUAL_ENV VIRTUAL_ENV_PROMPT; }"#;

/// The changes that an agent's commands have made to the shell's environment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variables {
    /// Each changed variable's value, or `None` if the variable was unset.
    changes: BTreeMap<String, Option<String>>,
    /// Whether a confined command changed them. Through `PATH` it could choose what an unconfined command runs.
    pub from_sandbox: bool,
    /// A hash of the scripts that have been sourced.
    sourced: Option<u64>,
}

impl Variables {
    /// Returns an `export` or `unset` statement for each change.
    pub fn statements(&self) -> impl Iterator<Item = String> {
        self.changes.iter().map(|(name, value)| match value {
            Some(value) => format!("export {name}='{}'", value.replace('\'', r"'\''")),
            None => format!("unset {name}"),
        })
    }

    /// Returns the variables that a child agent starts with: those of an activated Python environment, if any.
    pub fn for_child(mut self) -> Self {
        let marks = |name: &str| name.starts_with("VIRTUAL_ENV") || name.starts_with("CONDA_");
        let is_activated = self.changes.iter().any(|(name, value)| marks(name) && value.is_some());
        self.changes.retain(|name, _| is_activated && (marks(name) || name == "PATH"));
        Self { from_sandbox: self.from_sandbox && is_activated, sourced: None, ..self }
    }

    pub(crate) fn apply(&self, env: &mut BTreeMap<String, String>, adapt: impl Fn(&str) -> String) {
        for (name, value) in &self.changes {
            match value {
                Some(value) => env.insert(name.clone(), adapt(value)),
                None => env.remove(name),
            };
        }
    }

    /// Returns the code to run before the next command. From now on, `env_files` count as sourced.
    pub(crate) fn take_prelude(&mut self, env_files: &[PathBuf]) -> String {
        let texts = env_files.iter().filter_map(|file| fs::read_to_string(file).ok());
        let scripts = texts.map(|text| text.replace('\0', "") + "\n").collect::<String>();
        let mut hasher = DefaultHasher::new();
        scripts.hash(&mut hasher);
        let is_new = !scripts.is_empty() && self.sourced.replace(hasher.finish()) != self.sourced;
        let is_activated = self.changes.get("VIRTUAL_ENV").is_some_and(Option::is_some);
        format!(
            "{}{}",
            if is_new { &scripts } else { "" },
            if is_activated { DEACTIVATE } else { "" }
        )
    }

    /// Records what a command changed. Returns false, and records nothing, if that is too much to keep.
    pub(crate) fn record_changes(
        &mut self,
        [before, after]: [&BTreeMap<String, String>; 2],
        is_confined: bool,
    ) -> bool {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let changed = before.keys().chain(after.keys()).filter(|name| {
            before.get(*name) != after.get(*name)
                && is_name(name)
                && !BASH_INTERNAL.contains(&name.as_str())
        });
        let mut changes = self.changes.clone();
        changes.extend(changed.map(|name| (name.clone(), after.get(name).cloned())));
        let size = |(name, value): (&String, &Option<String>)| {
            name.len() + value.as_ref().map_or(0, String::len)
        };
        let fits = changes.iter().map(size).sum::<usize>() <= MAX_BYTES;
        if fits && changes != self.changes {
            self.changes = changes;
            self.from_sandbox |= is_confined;
        }
        fits
    }
}
