//! depute's own `config.toml`.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::ConfigError;
use crate::config::Loader;
use crate::document::{Document, Node};
use crate::permissions::Dialect;
use crate::trust::Owner;

/// The top-level keys that are not plain settings.
pub(crate) const TABLES: &[&str] = &[
    "permissions",
    "allow",
    "ask",
    "deny",
    "hooks",
    "mcp_servers",
    "providers",
    "models",
    "aliases",
    "worktree",
];

const PROVIDER_KEYS: &[&str] = &["api", "base_url", "key_env", "model", "max_concurrent"];
const MODEL_KEYS: &[&str] = &[
    "context_window",
    "max_output_tokens",
    "input_price",
    "output_price",
    "cache_read_price",
    "cache_write_price",
    "images",
];

impl Loader<'_> {
    pub fn read_config_toml(
        &mut self,
        owner: Owner,
        document: &Document,
    ) -> Result<(), ConfigError> {
        for node in document.root().entries()? {
            match node.name().as_str() {
                "permissions" => {
                    for list in node.entries()? {
                        self.read_rules(owner, &list, self.level, Dialect::Depute)?;
                    }
                }
                "allow" | "ask" | "deny" => {
                    self.read_rules(owner, &node, self.level, Dialect::Depute)?
                }
                "worktree" => self.read_worktree(owner, &node)?,
                "hooks" => self.read_hooks(owner, &node)?,
                "mcp_servers" => {
                    for entry in node.entries()? {
                        self.refuse_limits_in(&entry)?;
                        self.read_mcp_server(owner, &entry)?;
                    }
                }
                "providers" => {
                    let providers = self.permitted_tables(owner, &node, PROVIDER_KEYS)?;
                    self.config.providers.providers.extend(providers);
                }
                "models" => {
                    let models = self.permitted_tables(owner, &node, MODEL_KEYS)?;
                    self.config.providers.models.extend(models);
                }
                "aliases" => {
                    for alias in node.entries()? {
                        // Every other limit that can land here is no text, and fails below.
                        if alias.name() == "mode" {
                            self.unknown_key(&alias, &[])?;
                        }
                        let (name, model) = (alias.key(), alias.text()?);
                        if self.trust.permits(
                            owner,
                            &document.path,
                            &format!("let the model {name} mean {model}"),
                        ) {
                            self.config.providers.aliases.insert(name.to_owned(), model.to_owned());
                        }
                    }
                }
                _ => self.read_setting(owner, &node)?,
            }
        }
        Ok(())
    }

    /// Providers move keys, and a model's prices decide what a budget is worth: both take trust.
    fn permitted_tables<T: DeserializeOwned>(
        &mut self,
        owner: Owner,
        group: &Node,
        known: &[&str],
    ) -> Result<IndexMap<String, T>, ConfigError> {
        let mut tables = IndexMap::new();
        for table in group.entries()? {
            let mut fields = Map::new();
            for field in table.entries()? {
                let name = field.name();
                let value: Value = match name.as_str() {
                    _ if field.value.is_object() => {
                        return Err(field.error(format_args!(
                            "put a name with a dot in quotes: [{}.\"a.b\"]",
                            group.key()
                        )));
                    }
                    name if !known.contains(&name) => {
                        self.unknown_key(&field, known)?;
                        continue;
                    }
                    "api" => {
                        field.choice::<depute_model::Api>().and(field.text())?.to_lowercase().into()
                    }
                    "base_url" | "key_env" | "model" => field.text()?.into(),
                    "images" => field.switch()?.into(),
                    name if name.ends_with("_price") => field.number(0.0)?.into(),
                    _ => field.number(1_u64)?.into(),
                };
                fields.insert(name, value);
            }
            let fields = Value::Object(fields);
            if self.trust.permits(
                owner,
                &group.document.path,
                &format!("set {}.{} = {fields}", group.name(), table.key()),
            ) {
                tables.insert(
                    table.key().to_owned(),
                    T::deserialize(fields).map_err(|error| table.error(error))?,
                );
            }
        }
        Ok(tables)
    }
}
