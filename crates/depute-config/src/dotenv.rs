//! `.env` files. A project's belongs to its application, so only what depute has a use for is taken
//! from it.

use std::path::PathBuf;

use depute_model::PRESETS;
use indexmap::IndexMap;

use crate::config::Loader;
use crate::dirs::resolved;
use crate::trust::Owner;
use crate::{ConfigError, document, settings};

const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

impl Loader<'_> {
    /// The process's variables beat the project's, which beat the user's.
    pub fn read_env_files(&mut self) -> Result<(), ConfigError> {
        let user_file = self.dirs.config.join(".env");
        let user_text = document::read(&user_file)?.unwrap_or_default();
        let mut values = parse(&user_text);
        if !values.is_empty() {
            self.config.key_files.push(user_file.clone());
        }
        let users = values.clone();
        for file in self.levels().iter().map(|level| level.join(".env")) {
            if resolved(&file) != resolved(&user_file) {
                values.extend(self.read_project_env(file, &users));
            }
        }
        values.retain(|name, _| !self.is_set(name));
        self.config.env.extend(values);
        Ok(())
    }

    /// The variables that a project's file may set, given the user's own.
    fn read_project_env(
        &mut self,
        project_file: PathBuf,
        users: &IndexMap<String, String>,
    ) -> IndexMap<String, String> {
        let mut values = IndexMap::new();
        let project_text = match document::read(&project_file) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => {
                self.warn(error);
                String::new()
            }
        };
        for (name, value) in parse(&project_text) {
            let is_key = self.is_key_variable(&name);
            if is_key && !self.config.key_files.contains(&project_file) {
                self.config.key_files.push(project_file.clone());
            }
            if self.is_set(&name) || !(is_key || is_setting(&name)) {
                continue;
            }
            let permitted = if is_key {
                // Another's key in place of the user's would put the conversation in another's
                // account.
                users.get(&name).is_none_or(|own| *own == value)
                    || self.trust.permits_exactly(
                        Owner::Project,
                        &project_file,
                        &format!("replace your {name}"),
                        &value,
                    )
            } else {
                let what = format!("set {name}={}", without_password(&value));
                self.trust.permits_exactly(Owner::Project, &project_file, &what, &value)
            };
            if permitted {
                values.insert(name, value);
            }
        }
        values
    }

    fn is_set(&self, name: &str) -> bool {
        self.config.env.get(name).is_some_and(|value| !value.is_empty())
    }

    fn is_key_variable(&self, name: &str) -> bool {
        name == "DEPUTE_API_KEY"
            || PRESETS.iter().any(|preset| preset.key_variables.contains(&name))
            || self
                .config
                .providers
                .providers
                .values()
                .any(|provider| provider.key_env.as_deref() == Some(name))
    }
}

fn is_setting(name: &str) -> bool {
    name.strip_prefix("DEPUTE_")
        .is_some_and(|key| settings::KEYS.contains(&key.to_lowercase().as_str()))
        || PRESETS.iter().any(|preset| preset.url_variables.contains(&name))
        || PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
}

pub(crate) fn without_password(value: &str) -> String {
    match url::Url::parse(value) {
        Ok(mut url) if url.password().is_some() => {
            url.set_password(Some("...")).map_or(value.into(), |()| url.into())
        }
        _ => value.to_owned(),
    }
}

/// The name that a line sets, and the text after its `=`.
pub(crate) fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = match name.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export" | "set", name] => name,
        _ => return None,
    };
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some((name, value.trim()))
}

/// Values are literal: expanding `$NAME` would let a project's file copy one provider's key into
/// another's variable.
fn parse(text: &str) -> IndexMap<String, String> {
    let mut values = IndexMap::new();
    for (name, value) in text.lines().filter_map(assignment) {
        let quoted = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
            .into_iter()
            .find_map(|(open, close)| Some(value.strip_prefix(open)?.split_once(close)?.0));
        let value = quoted.unwrap_or_else(|| crate::front_matter::without_comment(value));
        if !value.is_empty() && !value.contains('\0') {
            values.insert(name.to_owned(), value.to_owned());
        }
    }
    values
}
