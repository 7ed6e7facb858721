//! A throw-away workspace and home in which to run the real binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Mock, Run, Running};

const PLAIN_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A workspace, a `HOME` and a `DEPUTE_HOME` side by side, all removed when this is dropped.
pub struct Project {
    binary: PathBuf,
    /// The temporary folder with links resolved, as the program under test will see it.
    base: PathBuf,
    _cleanup: TempDir,
}

impl Project {
    /// The made-up `DEPUTE_API_KEY` of every command that has a `--base-url`.
    pub const KEY: &str = "sk-made-up-0123456789abcdef";

    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let folder = TempDir::new().unwrap();
        let project = Self {
            binary: binary.into(),
            base: folder.path().canonicalize().unwrap(),
            _cleanup: folder,
        };
        for folder in [project.workspace(), project.home(), project.depute_home()] {
            fs::create_dir(folder).unwrap();
        }
        project
    }

    pub fn workspace(&self) -> PathBuf {
        self.base.join("workspace")
    }

    pub fn home(&self) -> PathBuf {
        self.base.join("home")
    }

    pub fn depute_home(&self) -> PathBuf {
        self.base.join("depute-home")
    }

    /// Joins `path` to the workspace. An absolute path stays as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace().join(path)
    }

    /// Writes a file and any folders that it needs.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    /// The text of a UTF-8 file.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Makes the workspace a repository on `main`, with all that is in it committed.
    pub fn git_init(&self) -> &Self {
        self.git(["init", "-q", "-b", "main"]);
        self.git(["config", "user.name", "test"]);
        self.git(["config", "user.email", "test@example.invalid"]);
        self.git(["add", "-A"]);
        self.git(["commit", "-q", "--allow-empty", "-m", "Start"]);
        self
    }

    /// Runs git, which must succeed, and returns its stdout.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<str>>) -> String {
        let run = Running::start(self.isolated(Path::new("git")).args(strings(args))).wait();
        run.assert_code(0);
        run.stdout
    }

    /// The binary with exactly `args`, in the workspace, with a cleared environment and no stdin.
    pub fn command(&self, args: impl IntoIterator<Item: AsRef<str>>) -> Command {
        let args = strings(args);
        let mut command = self.isolated(&self.binary);
        if has_flag(&args, "--base-url") {
            command.env("DEPUTE_API_KEY", Self::KEY);
        }
        command.args(args);
        command
    }

    /// Runs [`Project::command`] to its end.
    #[track_caller]
    pub fn depute(&self, args: impl IntoIterator<Item: AsRef<str>>) -> Run {
        Running::start(&mut self.command(args)).wait()
    }

    /// The flags that point any of depute's commands at `mock`.
    pub fn model_args(&self, mock: &Mock) -> Vec<String> {
        strings([
            "--api",
            "openai-chat",
            "--base-url",
            &mock.url(),
            "--model",
            "mock-model",
            "--context-window",
            "200000",
        ])
    }

    /// `depute run` with [`Project::model_args`] and `--output json`; a flag in `args` replaces its default.
    pub fn run_command(&self, mock: &Mock, args: impl IntoIterator<Item: AsRef<str>>) -> Command {
        let args = strings(args);
        let defaults = [self.model_args(mock), strings(["--output", "json"])].concat();
        let kept = defaults.chunks(2).filter(|option| !has_flag(&args, &option[0])).flatten();
        self.command(["run"].into_iter().chain(kept.chain(&args).map(String::as_str)))
    }

    /// Starts [`Project::run_command`].
    #[track_caller]
    pub fn spawn(&self, mock: &Mock, args: impl IntoIterator<Item: AsRef<str>>) -> Running {
        Running::start(&mut self.run_command(mock, args))
    }

    /// Runs [`Project::run_command`] to its end.
    #[track_caller]
    pub fn run(&self, mock: &Mock, args: impl IntoIterator<Item: AsRef<str>>) -> Run {
        self.spawn(mock, args).wait()
    }

    fn isolated(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", PLAIN_PATH)
            .env("HOME", self.home())
            .env("DEPUTE_HOME", self.depute_home());
        command.current_dir(self.workspace()).stdin(Stdio::null());
        command
    }
}

fn strings(args: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    args.into_iter().map(|arg| arg.as_ref().to_owned()).collect()
}

fn has_flag(args: &[String], flag: &str) -> bool {
    args.iter().any(|arg| arg.split('=').next() == Some(flag))
}
