mod agents;
mod claude_settings;
mod front_matter;
mod instructions;
mod settings;
mod skills;
mod trust;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::{Config, ConfigError, Dirs};

/// A home folder and a project. Paths are given as `home/...` and `project/...`; depute's own
/// folder is `home/depute`.
struct Machine {
    top: PathBuf,
    env: BTreeMap<String, String>,
    _guard: tempfile::TempDir,
}

impl Machine {
    fn new() -> Self {
        let guard = tempfile::tempdir().unwrap();
        let top = guard.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("project/.git")).unwrap();
        fs::write(top.join("project/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
        let env = [("HOME", "home"), ("DEPUTE_HOME", "home/depute")];
        let env = env
            .into_iter()
            .map(|(name, path)| (name.into(), top.join(path).display().to_string()))
            .collect();
        Self { top, env, _guard: guard }
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(path), content).unwrap();
        self
    }

    fn link(&self, path: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
        self
    }

    fn dirs(&self) -> Dirs {
        Dirs { claude_managed: self.top.join("managed"), ..Dirs::new(&self.env).unwrap() }
    }

    fn try_load(&self, trust: bool) -> Result<Config, ConfigError> {
        Config::load(&self.dirs(), &self.path("project"), self.env.clone(), trust)
    }

    fn load(&self) -> Config {
        self.try_load(false).unwrap()
    }

    fn trust(&self) -> Config {
        self.try_load(true).unwrap()
    }

    fn error(&self) -> String {
        self.try_load(false).err().unwrap().to_string()
    }
}

fn texts(rules: &[depute_policy::Rule]) -> Vec<String> {
    rules.iter().map(|rule| format!("{:?} {rule}", rule.effect())).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
