//! Reads the user's and the project's files into a [`Config`]. Each format has a module here.

mod agents;
mod claude_settings;
mod command_env;
mod config_toml;
mod env_files;
mod instructions;
mod loader;
mod mcp;
mod other_keys;
mod permissions;
mod provider_headers;
mod scan;
mod settings;
mod setups;
mod skills;
mod unknown_keys;
mod unmet;
mod web_search;

use std::collections::BTreeMap;
use std::path::Path;

use self::loader::Loader;
pub(crate) use self::unmet::how_to_waive;
use crate::file::resolved;
use crate::guards::Tier;
use crate::trust::{Owner, Trust};
use crate::{Config, ConfigError, Dirs, save};

impl Config {
    /// Reads every file. `trust_now` grants all that the project asks for, and remembers it.
    pub fn load(
        dirs: &Dirs,
        workspace_root: &Path,
        env: BTreeMap<String, String>,
        trust_now: bool,
    ) -> Result<Self, ConfigError> {
        let root = &resolved(workspace_root);
        let home = resolved(&dirs.home);
        // A home folder kept in git does not make all that it holds a part of the project.
        let project = root
            .ancestors()
            .take_while(|folder| *folder != home)
            .find(|folder| depute_files::is_repository(folder))
            .unwrap_or(root);
        let trust = Trust::open(dirs, root, project, trust_now)?;
        let config = Self { env, ..Self::default() };
        let (claude, unmet) = Default::default();
        let mut loader =
            Loader { dirs, home, root, project, level: root, trust, config, claude, unmet };

        loader.config.providers.state = Some(dirs.state.clone());
        loader.read_settings()?;
        loader.expand_provider_headers();
        loader.config.rules.extend(save::saved_rules(dirs, root)?);
        let extras = loader.read_other_setups()?;
        loader.read_agent_types(&extras);
        loader.match_servers_to_types();
        loader.expand_mcp_servers();
        loader.note_servers_keys();
        loader.config.drop_forbidden_servers();
        loader.read_skills(&extras);
        loader.read_instructions(extras.instructions);
        loader.unmet.finish()?;
        Ok(Self { untrusted: loader.trust.finish()?, ..loader.config })
    }
}

impl Loader<'_> {
    /// Reads the layers of settings, each of which overrides the ones before it.
    fn read_settings(&mut self) -> Result<(), ConfigError> {
        let claude = self.open_claude_settings()?;
        self.read_claude_settings(Tier::User, &claude.user)?;
        self.read_config_toml(Owner::User, &self.dirs.config)?;
        for (level, layer) in &claude.levels {
            self.level = level;
            self.read_claude_settings(Tier::Project, layer)?;
            let own_folder = level.join(".depute");
            if resolved(&own_folder) != resolved(&self.dirs.config) {
                self.read_config_toml(Owner::Project, &own_folder)?;
            }
        }
        self.read_claude_settings(Tier::Managed, &claude.managed)?;
        self.read_env_files()?;
        self.read_environment()?;
        self.warn_of_missing_search_key();
        self.finish_claude_settings();
        let disabled = self.claude.disabled_servers.clone();
        if let Err(error) = self.read_mcp_json(&disabled) {
            self.warn(error);
        }
        Ok(())
    }
}
