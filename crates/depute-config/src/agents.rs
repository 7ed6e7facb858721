//! Agent types: the built-in ones, and those in depute's, Claude Code's, OpenCode's and Codex's
//! files.

mod definition;
mod permission;
mod tools;

use std::path::Path;

use depute_hooks::HookSet;
use depute_policy::Restriction;
use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::config::Loader;
use crate::listing::{self, Entry};
use crate::scan::Wanted;
use crate::trust::Owner;

const FOLDERS: &[&str] = &[
    ".depute/agents",
    ".claude/agents",
    ".opencode/agents",
    ".opencode/agent",
    ".opencode/modes",
    ".opencode/mode",
    ".codex/agents",
    ".agents/agents",
];

const BUILT_IN: [&str; 4] = [
    include_str!("../agents/code.md"),
    include_str!("../agents/explore.md"),
    include_str!("../agents/plan.md"),
    include_str!("../agents/review.md"),
];

#[derive(Clone, Debug, Default)]
pub struct AgentType {
    pub name: String,
    pub description: String,
    /// The file that it was read from, or `built-in`.
    pub source: String,
    pub prompt: String,
    /// depute's tool names and `mcp__` patterns; `None` for all. Ask [`Self::allows_tool`] about
    /// one tool.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    pub read_only: bool,
    pub restriction: Restriction,
    /// An alias such as `sonnet`, or `[PROVIDER/]NAME`, as written; `None` for the parent's.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub max_turns: Option<u32>,
    /// The default acceptance command, to be judged like any other command.
    pub check: Option<String>,
    pub worktree: bool,
    pub background: bool,
    /// False when the type opts out of the instruction files.
    pub instructions: bool,
    /// Skills whose bodies it starts with.
    pub skills: Vec<String>,
    /// Servers whose tools it gets even if `tools` leaves them out.
    pub mcp_servers: Vec<String>,
    /// Run for this agent besides the session's hooks.
    pub hooks: HookSet,
    /// Why it must not be started.
    pub unusable: Option<String>,
    pub warnings: Vec<String>,
    /// Left out of listings, but usable by name.
    hidden: bool,
}

impl AgentType {
    /// Whether the type's lists let it have this tool. Whether a tool is read-only is for the
    /// caller to check.
    pub fn allows_tool(&self, name: &str) -> bool {
        self.allows_tool_called(&[name])
    }

    /// As [`Self::allows_tool`], for a tool that the lists may know by any of several names.
    pub fn allows_tool_called(&self, names: &[&str]) -> bool {
        let covers = |pattern: &str| names.iter().any(|name| tools::matches(pattern, name));
        let listed = |patterns: &[String]| patterns.iter().any(|pattern| covers(pattern));
        let from_own_server =
            || self.mcp_servers.iter().any(|server| covers(&format!("mcp__{server}")));
        !listed(&self.denied_tools)
            && (self.tools.as_deref().is_none_or(listed) || from_own_server())
    }

    /// Whether the type's lists could let it have some tool of this MCP server.
    pub fn may_use_server(&self, server: &str) -> bool {
        let prefix = format!("mcp__{server}__");
        let names_one = |pattern: &String| {
            let fixed = pattern.split_once('*').map(|(fixed, _)| fixed);
            pattern.starts_with(&prefix) || fixed.is_some_and(|fixed| prefix.starts_with(fixed))
        };
        self.allows_tool(&prefix) || self.tools.iter().flatten().any(names_one)
    }
}

impl Serialize for AgentType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Null says "all", which is not true once some are denied.
        let all_but_denied = || {
            tools::OWN
                .iter()
                .filter(|tool| self.allows_tool(tool))
                .map(|&tool| tool.to_owned())
                .collect()
        };
        let tools: Option<Vec<String>> =
            self.tools.clone().or_else(|| (!self.denied_tools.is_empty()).then(all_but_denied));
        let mut row = serializer.serialize_struct("AgentType", 7)?;
        row.serialize_field("name", &self.name)?;
        row.serialize_field("description", &self.description)?;
        row.serialize_field("source", &self.source)?;
        row.serialize_field("tools", &tools)?;
        row.serialize_field("model", &self.model)?;
        row.serialize_field("read_only", &self.read_only)?;
        row.serialize_field("warnings", &self.warnings)?;
        row.end()
    }
}

/// The built-in types first, then the project's, then the user's.
#[derive(Clone, Debug, Default)]
pub struct AgentTypes {
    by_name: IndexMap<String, AgentType>,
    /// Why the file of each of these names was not loaded.
    refused: IndexMap<String, String>,
}

impl AgentTypes {
    /// Finds a type by its name in any case.
    pub fn get(&self, name: &str) -> Option<&AgentType> {
        let name = name.trim().to_lowercase();
        let is_general = matches!(name.as_str(), "general" | "general-purpose");
        self.by_name.get(&name).or_else(|| self.by_name.get("code").filter(|_| is_general))
    }

    pub fn iter(&self) -> impl Iterator<Item = &AgentType> {
        self.by_name.values()
    }

    /// The types that can be started, in as much detail as fits.
    pub fn listing(&self, max_chars: usize) -> String {
        listing::listing(&self.entries(), max_chars)
    }

    /// The types that best match `query`, or the listing when none does.
    pub fn search(&self, query: &str, max_chars: usize) -> String {
        listing::search(&self.entries(), query, max_chars)
    }

    /// Why the file that would define this type was not loaded, with its line.
    pub fn refusal(&self, name: &str) -> Option<&str> {
        self.refused.get(&name.trim().to_lowercase()).map(String::as_str)
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let offered = self.iter().filter(|agent| !agent.hidden && agent.unusable.is_none());
        offered.map(|agent| (agent.name.as_str(), agent.description.as_str())).collect()
    }

    /// The name then means nothing, since a type further down may lack the file's limits.
    fn refuse(&mut self, name: &str, error: String) {
        if !self.is_taken(name) {
            self.by_name.shift_remove(&name.to_lowercase());
            self.refused.entry(name.to_lowercase()).or_insert(error);
        }
    }

    fn add(&mut self, mut agent: AgentType) {
        if self.refusal(&agent.name).is_some() {
            return;
        }
        match self.by_name.get_mut(&agent.name.to_lowercase()) {
            Some(built_in) if built_in.source == definition::BUILT_IN => {
                // Callers and users rely on these names being read-only, whoever words the prompt.
                if built_in.read_only && !agent.read_only {
                    agent.read_only = true;
                    agent.warnings.push(format!(
                        "stays read-only, like the built-in `{}`; rename it to let it write",
                        built_in.name
                    ));
                }
                agent.max_turns = agent.max_turns.or(built_in.max_turns);
                *built_in = agent;
            }
            Some(first) => {
                first.warnings.push(format!("hides {}, which has the same name", agent.source))
            }
            None => drop(self.by_name.insert(agent.name.to_lowercase(), agent)),
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.by_name
            .get(&name.to_lowercase())
            .is_some_and(|agent| agent.source != definition::BUILT_IN)
    }
}

impl Loader<'_> {
    pub fn read_agent_types(&mut self) {
        for text in BUILT_IN {
            let agent = self.read_agent(Owner::User, Path::new(definition::BUILT_IN), text, "");
            self.add_agent("", agent);
        }
        for found in self.find(FOLDERS, Wanted::Extensions(&["md", "toml"])) {
            let text = crate::document::read(&found.path).map(Option::unwrap_or_default);
            let agent = text.and_then(|text| {
                self.read_agent(found.owner, &found.path, &text, &found.name("/"))
            });
            self.add_agent(&found.name("/"), agent);
        }
    }

    fn add_agent(&mut self, name: &str, agent: Result<Option<AgentType>, crate::ConfigError>) {
        let types = &mut self.config.agent_types;
        match agent {
            Ok(Some(agent)) => types.add(agent),
            Ok(None) => {}
            Err(error) => {
                self.config.warnings.push(format!("{error}. The file is not loaded"));
                types.refuse(name, error.to_string());
            }
        }
    }
}
