//! A project on a developer's machine, under each sandbox in turn.

use std::path::{Path, PathBuf};
use std::process::Command;

use depute_testkit::{Mock, Project, Run, Running, linux_or_skip, skip_without};
use serde_json::json;

use crate::script::*;

pub struct Site {
    pub project: Project,
    pub backend: &'static str,
    pub path: String,
}

impl Site {
    /// Returns a site for each sandbox that works here. Skips the test if a program is missing.
    pub fn each(programs: &[&str]) -> impl Iterator<Item = Self> {
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let tools = cache.or(std::env::home_dir().map(|home| home.join(".cache"))).unwrap();
        let mut folders = vec![Path::new(env!("CARGO")).parent().unwrap().to_owned()];
        folders.extend(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        folders.push(tools.join("depute-test-tools/package-managers/bin"));
        let missing = programs.iter().find(|name| !folders.iter().any(|it| it.join(name).exists()));
        let can_run = linux_or_skip() && missing.inspect(|name| skip_without(name)).is_none();
        let path = std::env::join_paths(folders).unwrap().into_string().unwrap();
        let backends = if can_run { &["namespaces", "landlock"][..] } else { &[] };
        backends.iter().filter(|backend| has_sandbox(backend)).map(move |backend| {
            println!("under {backend}");
            Self { project: project(), backend, path: path.clone() }
        })
    }

    /// Runs a script of the user's own in the workspace. It must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("/bin/bash");
        command.args(["-ec", script]).current_dir(self.project.workspace()).env_clear();
        let run = Running::start(command.env("PATH", &self.path).env("HOME", self.project.home()));
        run.wait().assert_code(0).stdout.clone()
    }

    #[track_caller]
    pub fn run(&self, mock: &Mock, flags: &[&str]) -> Run {
        let mut command = self.project.run_command(mock, flags.iter().chain(&["go"]));
        Running::start(command.env("PATH", &self.path).env("DEPUTE_SANDBOX", self.backend)).wait()
    }

    /// What the root is told after each of these commands.
    #[track_caller]
    pub fn results<const N: usize>(&self, flags: &[&str], commands: [&str; N]) -> [String; N] {
        let commands = commands.map(str::to_owned);
        let mock = Mock::start(move |request| {
            step(request, commands.iter().map(|it| bash(it)).chain([say("Finished.")]))
        });
        self.run(&mock, flags).assert_code(0);
        root_results(&mock).try_into().unwrap()
    }

    /// The same for a child in a worktree.
    #[track_caller]
    pub fn results_in_worktree<const N: usize>(
        &self,
        flags: &[&str],
        commands: [&str; N],
    ) -> [String; N] {
        let commands = commands.map(str::to_owned);
        let mock = delegating(json!({"prompt": "p", "isolation": "worktree"}), move |request| {
            step(request, commands.iter().map(|it| bash(it)).chain([say("Finished.")]))
        });
        self.run(&mock, flags).assert_code(0);
        results_of(&mock, "p").try_into().unwrap()
    }
}

/// All the tool results of the child with this task.
pub fn results_of(mock: &Mock, task: &str) -> Vec<String> {
    let requests = mock.requests();
    let last = requests.iter().rfind(|request| request.task() == task).unwrap();
    last.results().into_iter().map(str::to_owned).collect()
}
