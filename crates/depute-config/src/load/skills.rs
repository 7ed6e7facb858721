//! Finds skills and commands in the folders where each tool keeps them.

use std::path::Path;

use super::loader::Loader;
use super::scan::Wanted;
use crate::{ConfigError, Skill};

const SKILL_FOLDERS: &[&str] = &[
    ".depute/skills",
    ".claude/skills",
    ".agents/skills",
    ".opencode/skills",
    ".opencode/skill",
    ".codex/skills",
    ".goose/skills",
];
const COMMAND_FOLDERS: &[&str] = &[".depute/commands", ".claude/commands"];

impl Loader<'_> {
    pub fn read_skills(&mut self) {
        for found in self.find(SKILL_FOLDERS, Wanted::Skills) {
            let folder = found.path.parent().and_then(Path::file_name).unwrap_or_default();
            self.add_skill(Skill::read(&found.path, &folder.to_string_lossy(), false, self.root));
        }
        for found in self.find(COMMAND_FOLDERS, Wanted::Extensions(&["md"])) {
            self.add_skill(Skill::read(&found.path, &found.name(":"), true, self.root));
        }
    }

    fn add_skill(&mut self, skill: Result<Skill, ConfigError>) {
        match skill {
            Ok(skill) => self.config.skills.add(skill),
            Err(error) => self.warn(error),
        }
    }
}
