//! Finds agent files in depute's, Claude Code's, OpenCode's and Codex's folders.

mod definition;
mod error;
mod permission;
mod tools;

use super::loader::Loader;
use super::scan::Wanted;
use crate::agents::{AgentType, BUILT_IN};
use crate::trust::{Owner, Source};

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

const BUILT_IN_FILES: [&str; 4] = [
    include_str!("../../../agents/code.md"),
    include_str!("../../../agents/explore.md"),
    include_str!("../../../agents/plan.md"),
    include_str!("../../../agents/review.md"),
];

impl Loader<'_> {
    pub fn read_agent_types(&mut self) {
        for text in BUILT_IN_FILES {
            let file = Source { owner: Owner::User, path: BUILT_IN.as_ref() };
            let agent = self.read_agent(file, text, "");
            self.add_agent("", agent);
        }
        for found in self.find(FOLDERS, Wanted::Extensions(&["md", "toml"])) {
            let text = crate::file::read(&found.path).map(Option::unwrap_or_default);
            let (file, name) = (Source { owner: found.owner, path: &found.path }, found.name("/"));
            let agent = text.and_then(|text| self.read_agent(file, &text, &name));
            self.add_agent(&name, agent);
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
