use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use depute_hooks::HookSet;
use depute_model::ProvidersConfig;
use depute_policy::Rule;
use indexmap::IndexMap;

use crate::dirs::resolved;
use crate::document::Document;
use crate::trust::{Owner, Trust};
use crate::{AgentTypes, ConfigError, Dirs, Instructions, McpServer, Settings, Skills, save};

/// Everything read from the user's and the project's files. Not `Debug`, because `env` holds keys.
#[derive(Clone, Default)]
pub struct Config {
    pub settings: Settings,
    /// The process's environment, and what `.env` files add to it.
    pub env: BTreeMap<String, String>,
    /// What Claude Code's settings add for commands and hooks. depute's own choices never depend on it.
    pub command_env: BTreeMap<String, String>,
    pub rules: Vec<Rule>,
    pub hooks: HookSet,
    pub mcp_servers: IndexMap<String, McpServer>,
    pub providers: ProvidersConfig,
    pub instructions: Instructions,
    pub agent_types: AgentTypes,
    pub skills: Skills,
    /// What the project's files asked for and did not get, one line each.
    pub untrusted: Vec<String>,
    pub warnings: Vec<String>,
    /// The `.env` files that hold provider keys.
    pub key_files: Vec<PathBuf>,
}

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
        let is_repository = |folder: &&Path| folder.join(".git").exists();
        // A home folder kept in git does not make all that it holds a part of the project.
        let project = root
            .ancestors()
            .take_while(|folder| *folder != home)
            .find(is_repository)
            .unwrap_or(root);
        let trust = Trust::open(dirs, root, project, trust_now)?;
        let mut loader = Loader {
            dirs,
            home,
            root,
            project,
            level: root,
            trust,
            config: Self { env, ..Self::default() },
        };

        loader.read_settings()?;
        loader.config.rules.extend(save::saved_rules(dirs, root)?);
        loader.read_agent_types();
        loader.match_servers_to_types();
        loader.expand_mcp_servers();
        loader.read_skills();
        loader.read_instructions();
        Ok(Self { untrusted: loader.trust.finish()?, ..loader.config })
    }
}

/// A [`Config`] being filled in. The module of each format adds the method that reads it.
pub(crate) struct Loader<'a> {
    pub dirs: &'a Dirs,
    /// The home folder with links resolved, as `root` and `project` are.
    pub home: PathBuf,
    pub root: &'a Path,
    /// The top of the repository that holds `root`, or `root` itself.
    pub project: &'a Path,
    /// The folder whose settings are being read, which their relative paths start from.
    pub level: &'a Path,
    pub trust: Trust,
    pub config: Config,
}

impl<'a> Loader<'a> {
    /// The folders from the top of the repository down to the workspace.
    pub fn levels(&self) -> Vec<&'a Path> {
        let mut levels: Vec<_> =
            self.root.ancestors().take_while(|level| level.starts_with(self.project)).collect();
        levels.reverse();
        levels
    }

    /// Weakest first: each layer overwrites the ones before it.
    fn read_settings(&mut self) -> Result<(), ConfigError> {
        let mut hooks_off = false;
        self.read_claude_settings(
            Owner::User,
            &[self.dirs.home.join(".claude/settings.json")],
            &mut hooks_off,
        )?;
        if let Some(document) = Document::toml(self.dirs.config.join("config.toml"))? {
            self.read_config_toml(Owner::User, &document)?;
        }
        let mut disabled_servers = Vec::new();
        for level in self.levels() {
            self.level = level;
            let files =
                [level.join(".claude/settings.json"), level.join(".claude/settings.local.json")];
            let files = &files[usize::from(level == self.home)..];
            disabled_servers.extend(self.read_claude_settings(
                Owner::Project,
                files,
                &mut hooks_off,
            )?);
            let own_folder = level.join(".depute");
            if resolved(&own_folder) != resolved(&self.dirs.config)
                && let Some(document) = Document::toml(own_folder.join("config.toml"))?
            {
                self.read_config_toml(Owner::Project, &document)?;
            }
        }
        self.read_env_files()?;
        self.read_environment()?;
        if let Err(error) = self.read_mcp_json(&disabled_servers) {
            self.warn(error);
        }
        Ok(())
    }

    pub fn warn(&mut self, warning: impl ToString) {
        self.config.warnings.push(warning.to_string());
    }
}
